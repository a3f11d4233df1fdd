"""`Workspace.collect`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import NonNegativeInt, PositiveInt

from cotgold.calls import public_methods
from schemas.errors import InputError

if TYPE_CHECKING:
    from cotgold.store import Store
    from judger.collecting.results import CollectRun
    from schemas.protocols import Progress


@public_methods
class CollectMethod:
    _store: Store
    _progress: Progress

    def collect(
        self,
        *sources: str | Path,
        model: str,
        name: str | None = None,
        samples: PositiveInt = 1,
        limit: PositiveInt | None = None,
        system: str | None = None,
        append: str | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        reasoning_effort: str | None = None,
        max_tokens: PositiveInt | None = None,
        extra_body: Mapping[str, Any] | str | None = None,
        base_url: str | None = None,
        api_key_env: str = "OPENAI_API_KEY",
        workers: PositiveInt = 8,
        timeout: float = 3600,
        retries: NonNegativeInt = 6,
        input_price: float | None = None,
        output_price: float | None = None,
        max_cost: float | None = None,
        dry_run: bool = False,
        batch_out: str | Path | None = None,
        batch_in: Sequence[str | Path] | None = None,
        columns: Mapping[str, str] | None = None,
        domain: str | None = None,
        license: str | None = None,
        use_reply: bool = False,
        encoding: str | None = None,
    ) -> CollectRun:
        """Ask `model` the questions in files or `open:` names, and store its traces under `name`.

        It asks only for the samples that are missing. Failed requests are in the result's `failures`.
        The keywords are the options of `cotgold collect`.
        """
        given = dict(locals())
        from benchmark.open_set.index import names_open_set
        from benchmark.open_set.questions import add_open_questions
        from cotgold.importing.traces import checked_options
        from cotgold.readers.drafts import Options
        from cotgold.readers.questions import add_questions, read_completion_body
        from cotgold.readers.sources import open_sources
        from judger.collecting.operation import CollectOptions, collect
        from judger.collecting.questions import QuestionSet

        options, found = CollectOptions.of(given), QuestionSet()
        reading = checked_options(Options(columns or {}, domain=domain), encoding)
        names = [source for source in sources if not names_open_set(source)]
        with open_sources(names, self._store.folder, self._progress, encoding) as files:
            add_questions(found, files, reading, self._progress)
        for source in filter(names_open_set, sources):
            add_open_questions(found, source, options.name, None if dry_run else self._store, self._progress)
        if not found.ids:
            raise InputError("\n".join([*found.warnings, "No question was found. Name a file of questions."]))
        return collect(self._store, found, options, read_completion_body, self._progress)

    collect.__qualname__ = "Workspace.collect"
