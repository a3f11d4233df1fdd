"""The application layer. Each method does what the command of its name does, and prints nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import NonNegativeInt, PositiveInt

import agreement
import benchmark
import release
from benchmark.records import Format, JudgeBoard, ModelBoard
from cotgold.board_options import board_settings, board_writer
from cotgold.calls import entered, giving_folder, public_methods
from cotgold.collecting import CollectMethod
from cotgold.comparing import CompareMethod
from cotgold.pool.run import JudgeRun, Runner
from cotgold.readers.report import ImportReport
from cotgold.run_result import RunResult
from cotgold.store import Store
from cotgold.workspace_folder import workspace_folder
from schemas.annotation import GOLD, Annotation
from schemas.errors import InputError, log
from schemas.files.atomic import write_file
from schemas.files.home import user_path
from schemas.protocols import Judge, Progress, no_progress
from schemas.taxonomy import Condition, SepMode
from schemas.trace import Trace

if TYPE_CHECKING:
    from agreement.records import Agreement, Panel, Validation
    from agreement.splits import Family
    from agreement.validation_cost import ValidationCost
    from annotate.studio.server import Studio
    from cotgold.audit import WorkspaceAudit
    from cotgold.status import Status
    from cotgold.trace_view import TraceView
    from cotgold.training import Training
    from release.importing import ImportedRelease
    from release.versions import BuiltRelease


@public_methods
class Workspace(CollectMethod, CompareMethod):
    """The folder that stores your traces, annotations and results. It is created if it does not exist.

    Each method does what the command of the same name does, and takes the command's options as keywords.
    `progress` is an optional function that is called with (what, done, total) during long work.
    """

    def __init__(self, folder: str | Path | None = None, *, progress: Progress = no_progress) -> None:
        self._store = Store(workspace_folder(folder))
        self._progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"

    def close(self) -> None:
        """Close the database. A `with` block does this for you."""
        self._store.close()

    @property
    def folder(self) -> Path:
        return self._store.folder

    def run(
        self,
        *sources: str | Path,
        judge: str | Judge = "local",
        name: str | None = None,
        sep_mode: SepMode | None = None,
        redo: bool = False,
        max_cost: float | None = None,
        workers: int | None = None,
        columns: Mapping[str, str] | None = None,
        model: str | None = None,
        domain: str | None = None,
        license: str | None = None,
        use_reply: bool = False,
        encoding: str | None = None,
        after_step: Callable[[ImportReport | JudgeRun], object] = lambda _: None,
        grades: str | None = None,
    ) -> RunResult:
        """Import traces, judge them, rank the models, and write a report and a draft dataset."""
        imported = self.import_traces(
            *sources,
            columns=columns,
            model=model,
            domain=domain,
            license=license,
            use_reply=use_reply,
            encoding=encoding,
            grades=grades,
        )
        after_step(imported)
        if not self._store.trace_ids():
            raise InputError("No trace was stored, so there is nothing to judge. Fix the skipped records.")
        judged = self.judge(
            judge, name=name, sep_mode=sep_mode, redo=redo, max_cost=max_cost, workers=workers
        )
        after_step(judged)
        result = RunResult(imported, judged)
        if judged.judged + judged.already:
            from release.versions import write_draft

            result.report, result.leaderboard = benchmark.build_report(
                self._store, judged.name, None, self._progress
            )
            try:
                result.draft = write_draft(self._store, judged.name, self._progress)
            except InputError as error:
                log.warning("No draft dataset was written. %s", error)
        return result

    def import_traces(
        self,
        *sources: str | Path,
        columns: Mapping[str, str] | None = None,
        model: str | None = None,
        domain: str | None = None,
        license: str | None = None,
        use_reply: bool = False,
        encoding: str | None = None,
        preview: bool = False,
        grades: str | None = None,
    ) -> ImportReport:
        """Store traces from files, folders, `hf:` or `open:` names. The result lists skipped records.

        `columns` maps fields to your column names, as in {"question": "prompt"}. `model`, `domain` and
        `license` are used for records that have none. `use_reply` judges the reply if there is no reasoning.
        `preview` stores nothing, and puts the first traces in the result's `preview`. `grades` names a
        column of your own grades, which are used as the final verdicts.
        """
        from cotgold.importing.open_set import import_sources
        from cotgold.readers.drafts import Options

        options = Options(columns or {}, model, domain, license, use_reply, grades=grades)
        return import_sources(self._store, sources, options, encoding, self._progress, preview)

    def add_traces(self, traces: Iterable[Trace]) -> None:
        """Store traces made in Python. If some conflict with stored ones, it stores the rest, then raises."""
        outcomes = self._store.add_traces(list(traces))
        if refused := [outcome.reason for outcome in outcomes if outcome.status == "refused"]:
            raise InputError("\n".join(refused))

    def import_labels(
        self, *sources: str | Path, name: str | None = None, condition: Condition | None = None
    ) -> ImportReport:
        """Store annotations from JSON Lines or Parquet files. The result lists skipped lines."""
        from cotgold.importing.labels import import_labels

        return import_labels(self._store, sources, name=name, condition=condition, progress=self._progress)

    def import_release(self, source: str | Path) -> ImportedRelease:
        """Fill an empty workspace from a release's folder, or from `owner/name@version` on the Hub."""
        return release.import_release(self._store, source, self._progress)

    def judge(
        self,
        judge: str | Judge = "local",
        *,
        name: str | None = None,
        ids: Iterable[str] | None = None,
        sep_mode: SepMode | None = None,
        max_cost: float | None = None,
        redo: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        limit: PositiveInt | None = None,
        dry_run: bool = False,
        batch_out: str | Path | None = None,
        batch_in: Sequence[str | Path] | None = None,
        retry_failed: bool = False,
    ) -> JudgeRun:
        """Judge the traces that are not yet judged. `judge` is a name as for `load_judge`, or a `Judge`."""
        from cotgold.judging import JudgeOptions, judge_traces

        replies, out = [*map(user_path, batch_in or ())], None if batch_out is None else user_path(batch_out)
        options = JudgeOptions(
            name, sep_mode, max_cost, redo, workers, scheduler, dry_run, replies, out, retry_failed
        )
        return judge_traces(self._store, judge, self._store.known_ids(ids), limit, options, self._progress)

    def train(self, name: str, source: str = GOLD, *, base: str = "local", replace: bool = False) -> Training:
        """Train the embedded judge `base` on the dev split of the rater `source`, and save it as `name`."""
        from cotgold.training import train_judge

        return train_judge(self._store, name, source, base=base, replace=replace, progress=self._progress)

    def traces(self, ids: Iterable[str] | None = None) -> Iterator[Trace]:
        """The stored traces, or only those in `ids`, in the order of their ids."""
        return self._store.traces(self._store.known_ids(ids))

    def raters(self) -> list[str]:
        """The names of the judges, people and models in the workspace."""
        return [rater.name for rater in self._store.raters()]

    def annotations(self, rater: str, ids: Iterable[str] | None = None) -> Iterator[tuple[Trace, Annotation]]:
        """A rater's latest valid annotations, as (trace, annotation) pairs. The rater may be `gold`."""
        return self._store.pairs(rater, self._store.known_ids(ids))

    def status(self, *, traces: bool = False, failures: str | None = None) -> Status:
        """Count traces and annotations. `traces` adds the trace ids, and `failures` one judge's failures."""
        from cotgold.status import status

        return status(self._store, traces, failures)

    def show(self, trace_id: str, *, by: str | None = None, sep: bool = False) -> TraceView:
        """One trace with a rater's labels. `sep` shows only the nodes on the path."""
        from cotgold.trace_view import show

        return show(self._store, trace_id, by, sep)

    def export(
        self,
        output: str | Path,
        *,
        traces: bool = False,
        by: str | None = None,
        invalid: bool = False,
        share: str | None = None,
        compressed: bool = False,
        pairs: bool = False,
        reasoning_field: Literal["content", "reasoning_content", "thinking"] = "content",
        include_unvalidated: bool = False,
        skip_held_out: bool = False,
    ) -> int:
        """Write the traces, or one rater's annotations, as JSON Lines. Returns how many.

        `share` is your lab's name: it writes your annotators' labels of open-set traces under pseudonyms.
        `compressed` writes the SEPs as chat rows to train on, or with `pairs` as preference pairs.
        """
        from benchmark.compressed import CompressionOptions
        from cotgold.exporting import export

        options = CompressionOptions(pairs, reasoning_field, include_unvalidated, skip_held_out)
        return export(self._store, user_path(output), traces, by or None, invalid, share, compressed, options)

    def families(
        self, *question_ids: str, join: bool = False, separate: bool = False, everything: bool = False
    ) -> list[Family]:
        """List the families of these questions, or else those with copies. `everything` lists all."""
        from agreement import splits
        from annotate.audit.provenance import update_after_families

        if (join and separate) or ((join or separate) and not question_ids):
            raise InputError("Give one of --join and --separate, with the question ids that it is for.")
        if join or separate:
            (splits.join_questions if join else splits.separate_questions)(self._store, question_ids)
            update_after_families(self._store)
        found = splits.list_families(self._store, question_ids)
        return [family for family in found if everything or question_ids or len(family.questions) > 1]

    @property
    def audit(self) -> WorkspaceAudit:
        """The `annotate` commands: `plan`, `push`, `pull`, `status` and `adjudicate`."""
        from cotgold.audit import WorkspaceAudit

        return WorkspaceAudit(self._store, self._progress)

    def studio(self, *, port: NonNegativeInt | None = None) -> AbstractContextManager[Studio]:
        """Run a private Label Studio for the length of a `with` block. Port 0 means any free port."""
        from annotate.studio.server import run_studio

        return entered(run_studio(self.folder / "studio", port, log.warning))

    def agree(
        self,
        a: str,
        b: str,
        *more: str,
        resamples: NonNegativeInt = 2000,
        seed: NonNegativeInt = 0,
        include_trained: bool = False,
        all_pairs: bool = False,
        html: str | Path | None = None,
        licensed_only: bool = False,
    ) -> Agreement | Panel:
        """Measure the agreement of two or more raters. With two, `a` is the reference."""
        from agreement.intervals import Resampling
        from benchmark.page_file import check_replaceable

        resampling = Resampling(resamples=resamples, seed=seed)
        if more and html:
            raise InputError("--html compares two raters. Name two.")
        if licensed_only and not html:
            raise InputError(
                "--licensed-only applies only to the HTML page. Add --html FILE, or leave it out."
            )
        if html:
            check_replaceable(user_path(html))
        if more:
            return agreement.agree_many(
                self._store, [a, b, *more], include_trained, resampling, self._progress, all_pairs
            )
        result = agreement.agree(self._store, a, b, include_trained, resampling, self._progress)
        if html:
            write_file(user_path(html), benchmark.render_agreement(self._store, result, licensed_only))
        return result

    def validate(
        self,
        judge: str | Judge,
        *,
        baseline: str | None = None,
        gold: str | Path = GOLD,
        split: Literal["dev", "test", "all"] = "dev",
        assisted: bool = False,
        primary: str = "mean_kappa",
        margin: float = 0.03,
        thresholds: Mapping[str, float] | None = None,
        repeats: NonNegativeInt = 0,
        resamples: NonNegativeInt = 2000,
        seed: NonNegativeInt = 0,
        limit: PositiveInt | None = None,
        dry_run: bool = False,
    ) -> Validation | ValidationCost:
        """Score a judge against gold. The result's `outcome` is `pass`, `fail` or `undecided`.

        `gold="open:eval"` uses the open set's silver labels. `dry_run` returns an estimate of the cost.
        """
        from agreement.gate import checked_gate
        from agreement.intervals import Resampling
        from cotgold.gold_sources import find_gold_source

        gate = checked_gate(primary, margin, thresholds or {})
        return agreement.validate(
            self._store,
            judge,
            Runner(self._store, self._progress),
            gate,
            baseline=baseline,
            gold=find_gold_source(self._store, gold, split, self._progress, dry_run),
            split=split,
            assisted=assisted,
            repeats=repeats,
            resampling=Resampling(resamples=resamples, seed=seed),
            limit=limit,
            dry_run=dry_run,
        )

    def leaderboard(
        self,
        judge: str | None = None,
        *,
        min_questions: PositiveInt = 10,
        domain: str | None = None,
        u_over: NonNegativeInt = 1,
        tokenizer: str | None = None,
        out: str | Path | None = None,
        format: Format | None = None,
        full: bool = False,
    ) -> ModelBoard:
        """Rank the reasoning models, using one rater's annotations. `out` also writes it to a file."""
        write, settings = board_writer(out, format, full), board_settings(min_questions, u_over, tokenizer)
        write(board := benchmark.model_leaderboard(self._store, judge, domain, settings, self._progress))
        return board

    def judge_leaderboard(
        self,
        gold: str = GOLD,
        *,
        split: Literal["dev", "test", "all"] = "all",
        assisted: bool = False,
        domain: str | None = None,
        out: str | Path | None = None,
        format: Format | None = None,
        full: bool = False,
    ) -> JudgeBoard:
        """Rank the judges by their agreement with `gold`, which is gold, a rater's name or `open:eval`."""
        from cotgold.gold_sources import score_judges

        write = board_writer(out, format, full)
        write(board := score_judges(self._store, gold, split, domain, assisted, self._progress))
        return board

    def report(
        self,
        judge: str | None = None,
        *,
        out: str | Path | None = None,
        licensed_only: bool = False,
        gold: str | None = None,
        min_questions: PositiveInt = 10,
        u_over: NonNegativeInt = 1,
        tokenizer: str | None = None,
        compare: tuple[str, str] | None = None,
    ) -> Path:
        """Write the HTML report, and return the page to open. `compare` adds a view of two models."""
        settings = board_settings(min_questions, u_over, tokenizer)
        build = partial(benchmark.build_report, self._store, judge, out, self._progress)
        return build(gold=gold, licensed_only=licensed_only, settings=settings, compare=compare).path

    def build_release(
        self,
        version: str,
        *,
        out: str | Path | None = None,
        judge: str | None = None,
        include_unlicensed: bool = False,
        silver: Sequence[str] | None = None,
        skip_problems: bool = False,
        min_questions: PositiveInt = 10,
        u_over: NonNegativeInt = 1,
        title: str | None = None,
        authors: Sequence[str] | None = None,
        labels_license: str | None = None,
        about: str | Path | None = None,
        push: str | None = None,
        public: bool = False,
    ) -> BuiltRelease:
        """Build a version of the dataset, and publish it if `push` names a Hub dataset.

        `release` returns the folder. `build_release` also returns the manifest, digest and Hub address.
        """
        from release.material import ReleaseChoice
        from release.versions import ReleaseOptions, card_fields

        if push is not None:
            release.check_push(push, version)
        elif public:
            raise InputError("--public applies only to a push. Add --push OWNER/NAME, or leave it out.")
        options = ReleaseOptions(
            ReleaseChoice(judge, silver or (), include_unlicensed, skip_problems),
            card_fields(title, authors, labels_license, _path(about)),
            board_settings(min_questions, u_over, None),
        )
        built = release.build_release(
            self._store, version, _path(out), options, reuse=bool(push), progress=self._progress
        )
        pushed = release.push(release.open_release(built.folder), push, public) if push else None
        return built.replace(pushed=pushed)

    release = giving_folder(build_release)


def _path(given: str | Path | None) -> Path | None:
    return user_path(given) if given else None
