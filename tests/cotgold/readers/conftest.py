from typing import NamedTuple

import pytest

import cotgold
from cotgold.readers.report import ImportReport, UnusableSource
from tests.support import write_lines


class Imported(NamedTuple):
    traces: list
    report: ImportReport

    @property
    def trace(self):
        assert (len(self.traces), self.problems) == (1, [])
        return self.traces[0]

    @property
    def problems(self):
        return [problem for source in self.report.sources for problem in source.problems]

    @property
    def error(self):
        return "\n".join(source.error for source in self.report.sources if source.error)

    @property
    def warnings(self):
        return "\n".join(self.report.warnings)

    def values(self, *names):
        rows = [tuple(getattr(trace, name) for name in names) for trace in self.traces]
        return rows if len(names) > 1 else [row[0] for row in rows]


@pytest.fixture
def load(store, tmp_path):
    """Imports paths, or records as one JSON Lines file. The traces come in the order read."""

    def run(*given, **options):
        if not all(hasattr(item, "suffix") for item in given):
            given = [write_lines(tmp_path / "records.jsonl", given)]
        try:
            report = cotgold.Workspace(store.folder).import_traces(*given, **options)
        except UnusableSource as error:
            report = error.report
        return Imported([store.trace(name) for name in report.trace_ids], report)

    return run


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
