"""Writes the tables and charts of docs/benchmark.md and of the README from the committed results.

python scripts/write_benchmark.py                      only write them
python scripts/write_benchmark.py --measure            first measure every result again, entries included
python scripts/write_benchmark.py --enter ENTRY.toml   first check one entry, and score its leaderboard
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmark import wording
from benchmark.analyses import Profiles
from benchmark.charts import draw_charts
from benchmark.columns import COLUMNS, Heading
from benchmark.known_error import SHIPPED
from benchmark.markdown import to_markdown
from benchmark.open_set.index import SECOND
from benchmark.records import ErrorOfR, Figure, KnownError, ModelBoard
from judger.names import LOCAL
from schemas.errors import InputError
from schemas.files.atomic import write_file
from schemas.markdown import bullets, markdown_table
from schemas.record import Record
from schemas.taxonomy import LABELS
from scripts import write_known_error
from scripts.benchmark_entries import (
    BOARDS,
    JudgeEntry,
    ModelEntry,
    annotations_file,
    compressed,
    read_annotations,
    read_entry,
)
from scripts.benchmark_results import (
    FLOOR,
    JudgeResults,
    ModelResults,
    ScoredJudge,
    labelled_eval,
    measure_judges,
    measure_models,
)
from scripts.doc_sections import filled
from scripts.measuring_data import plain_errors

ROOT = Path(__file__).parent.parent
JUDGES = "judges"

_CHARTS = ("r-by-model", "accuracy-against-r")
_TITLES = {
    "mean_kappa": "Score",
    "label_kappa": "Label kappa",
    "path_kappa": "Path kappa",
    "boundary_f1": "Boundary F1",
    "link_f1": "Link F1",
    "answer_f1": "Answer node F1",
    "r_mean_error": "R, mean error",
    "r_bias": "R bias",
    "r_concordance": "R concordance",
}
_WITH_INTERVAL = ("mean_kappa", "r_mean_error")
_ROLES = {SECOND: f"{SECOND} (ceiling)", FLOOR: "length-only baseline"}


class BenchmarkFiles:
    """The page, and the results, entries and charts beside it."""

    def __init__(self, root: Path = ROOT) -> None:
        self.page, self.readme = root / "docs" / "benchmark.md", root / "README.md"
        self.folder = root / "docs" / "benchmark"
        self.errors = root / "benchmark" / SHIPPED.name

    def entries(self) -> dict[Path, ModelEntry | JudgeEntry]:
        return {path: read_entry(path) for path in sorted((self.folder / "entries").glob("*.toml"))}

    def models(self, source: str) -> ModelResults:
        return ModelResults.model_validate_json(self._result(source).read_bytes())

    def judges(self) -> JudgeResults:
        return JudgeResults.model_validate_json(self._result(JUDGES).read_bytes())

    def known_errors(self) -> list[KnownError]:
        records = (KnownError.model_validate_json(path.read_bytes()) for path in self.errors.glob("*.json"))
        return sorted(records, key=lambda known: (known.judge != LOCAL, known.judge))

    def save(self, name: str, results: Record) -> None:
        write_file(self._result(name), results.model_dump_json(indent=1) + "\n")

    def _result(self, name: str) -> Path:
        return self.folder / "results" / f"{name}.json"


def measure(files: BenchmarkFiles, board: str, given: Mapping[Path, Path] | None = None) -> None:
    """`given` has the file of an entry's annotations or traces, where that is not yet in its place."""
    entries, given = files.entries(), given or {}
    if board != JUDGES:
        own = [
            (e, given.get(p)) for p, e in entries.items() if isinstance(e, ModelEntry) and e.board == board
        ]
        files.save(board, measure_models(board, own))
        return
    pairs = labelled_eval("test")
    traces = {trace.id: trace for trace, _ in pairs}
    works = {
        path: (entry, read_annotations(entry, given.get(path, annotations_file(path)), traces))
        for path, entry in entries.items()
        if isinstance(entry, JudgeEntry)
    }
    files.save(JUDGES, measure_judges(pairs, list(works.values())))
    for path in given:
        write_file(annotations_file(path), compressed(works[path][1].values()))


def enter(files: BenchmarkFiles, path: Path, data: Path | None) -> str:
    """Returns the leaderboard that the entry is on."""
    entry, home = read_entry(path), files.folder / "entries"
    if not (home / path.name).exists() or not path.samefile(home / path.name) or path.suffix != ".toml":
        raise InputError(f"An entry is a .toml file in {home}. Move {path} there.")
    board = entry.board if isinstance(entry, ModelEntry) else JUDGES
    measure(files, board, {home / path.name: data} if data else None)
    if board != JUDGES:
        return to_markdown(files.models(board).board)
    return _judge_table(files.judges().judges, list(_TITLES), ranked=True)


def render(files: BenchmarkFiles) -> dict[Path, str]:
    """The page and the README, each with its generated parts written again."""
    judges, models = files.judges(), {source: files.models(source) for source in BOARDS}
    on_page = {source: "\n\n".join(_model_section(source, results)) for source, results in models.items()}
    on_page[JUDGES] = "\n\n".join(_judge_section(judges, files))
    on_page["errors"] = "\n\n".join(_error_section(files.known_errors()))
    own = [row for row in judges.judges if row.name in (LOCAL, FLOOR)]
    keys = ["label_kappa", "path_kappa", "boundary_f1", "link_f1", "answer_f1", "r_mean_error"]
    in_readme = {
        "gsm8k": _short_table(models["gsm8k"].board),
        JUDGES: _judge_table(own, keys, ranked=False, counts=False),
    }
    return {files.page: filled(files.page, on_page), files.readme: filled(files.readme, in_readme)}


def write(files: BenchmarkFiles) -> None:
    for path, text in render(files).items():
        write_file(path, text)
    for source in BOARDS:
        for chart in draw_charts(files.models(source).board, [], Profiles(), ["svg"], _CHARTS):
            if chart.images:
                write_file(files.folder / "charts" / f"{source}-{chart.name}.svg", chart.images["svg"])


def _model_section(source: str, results: ModelResults) -> Iterator[str]:
    yield f"![R by model on {source}](benchmark/charts/{source}-r-by-model.svg)"
    yield to_markdown(results.board).rstrip()
    if results.entries:
        yield "The people who entered these models describe them as follows:"
        yield bullets(
            f"{e.name}: {e.about} Traces from {e.repository} ({e.license})." for e in results.entries
        )
    yield f"![Accuracy against R on {source}](benchmark/charts/{source}-accuracy-against-r.svg)"


def _short_table(board: ModelBoard) -> str:
    headings = [COLUMNS[key] for key in (*wording.LEAD, "accuracy")]
    rows = [
        [
            wording.rank_text(row.rank),
            row.model,
            wording.figure_text(row.figures["r"], headings[0]),
            *(wording.cell_text(row, heading) for heading in headings[1:]),
        ]
        for row in board.overall.ranked
    ]
    return markdown_table(["Rank", "Model", *(heading.title for heading in headings)], rows, left=2)


def _judge_section(results: JudgeResults, files: BenchmarkFiles) -> Iterator[str]:
    yield f"**All {results.traces} traces, of {results.questions} questions**"
    yield _judge_table(results.judges, list(_TITLES), ranked=True)
    yield f"**The {results.twice_traces} traces that were labelled twice**"
    yield _judge_table(results.twice, list(_TITLES), ranked=False)
    entered = [entry for entry in files.entries().values() if isinstance(entry, JudgeEntry)]
    yield bullets(
        [
            f"{LOCAL}: the embedded judge, fingerprint {results.fingerprint}. Trained on: open:train.",
            *(f"{entry.name}: {entry.about} Trained on: {entry.trained_on}" for entry in entered),
        ]
    )


def _error_section(records: Sequence[KnownError]) -> Iterator[str]:
    """A column for each judge."""
    bias, error = (Heading("", "", form, "") for form in ("+z.3f", ".3f"))
    lines: dict[str, dict[str, str]] = defaultdict(dict)
    for known in records:
        cells = {"R, mean error": wording.figure_text(known.overall.mean_error, error)}
        for own in (known.overall, *known.by_domain, *known.by_length):
            cells[_bias_title(own)] = f"{wording.figure_text(own.bias, bias)} n={own.bias.traces}"
        cells["Difference in bias between two models, at 95%"] = f"{known.between_models:.3f}"
        found = {f"{LABELS[name].short_name} label": own for name, own in known.labels.items()}
        found |= {f"{name} link": own for name, own in known.links.items()}
        cells |= {f"F1, {name}": f"{own.f1.value:.2f} n={own.traces}" for name, own in found.items()}
        for title, text in cells.items():
            lines[title][known.judge] = text
    names = [known.judge for known in records]
    rows = [[title, *(own.get(name, wording.ABSENT) for name in names)] for title, own in lines.items()]
    yield markdown_table(["", *names], rows)
    yield bullets(
        f"{k.judge}, fingerprint {k.fingerprint}: {k.traces} traces, compared with {k.against}. "
        f"{k.note or ''}"
        for k in records
    )


def _bias_title(error: ErrorOfR) -> str:
    if error.domain:
        return f"R bias, {wording.domain_title(error.domain).lower()}"
    return f"R bias, {error.length} characters" if error.length else "R bias"


def _judge_table(rows: Sequence[ScoredJudge], keys: Sequence[str], ranked: bool, counts: bool = True) -> str:
    def cell(row: ScoredJudge, key: str) -> str:
        form = {"r_bias": "+z.3f", "r_mean_error": ".3f"}.get(key, "z.2f")
        text = wording.figure_text if counts and key in _WITH_INTERVAL else wording.value_text
        return text(row.figures.get(key, Figure()), Heading(key, _TITLES[key], form, ""))

    lines = [
        [
            *[wording.rank_text(row.rank)] * ranked,
            _ROLES.get(row.name, row.name),
            *(cell(row, key) for key in keys),
            *[f"{row.figures['r_bias'].traces:,}", f"{row.missed:,}"] * counts,
        ]
        for row in rows
    ]
    header = [*["Rank"] * ranked, "Judge", *map(_TITLES.__getitem__, keys), *["With R", "Missed"] * counts]
    return markdown_table(header, lines, left=1 + ranked)


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--measure", action="store_true")
    action.add_argument("--enter", type=Path, metavar="ENTRY.toml")
    parser.add_argument(
        "--file", type=Path, metavar="FILE", help="with --enter: a judge's annotations, or a model's traces"
    )
    options, files = parser.parse_args(arguments), BenchmarkFiles(root)
    if options.file and not options.enter:
        parser.error("--file goes with --enter")
    with plain_errors():
        if options.measure:
            write_known_error.refresh(files.errors)  # First, because the models' ranks use it.
        for board in (JUDGES, *BOARDS) if options.measure else ():
            measure(files, board)
        if options.enter:
            print(enter(files, options.enter, options.file))
        write(files)


if __name__ == "__main__":
    main()
