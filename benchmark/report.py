"""The HTML report of a workspace."""

from pathlib import Path
from typing import NamedTuple

from agreement.two_raters import agree
from benchmark.analyses import Profiles
from benchmark.boards import judge_leaderboard, rank_traces
from benchmark.comparison.compare import compare_models
from benchmark.comparison.view import ComparisonView
from benchmark.explorer import Explorer
from benchmark.judges import check_of
from benchmark.observations import Observation
from benchmark.records import BoardSettings, ModelBoard
from benchmark.report_folder import DEFAULT_FOLDER
from benchmark.site import Site
from judger.names import default_judge
from schemas.annotation import Annotation
from schemas.corpus import WritableCorpus
from schemas.errors import log
from schemas.files.home import user_path
from schemas.protocols import Progress, no_progress
from schemas.trace import Trace
from schemas.wording import counted


class Report(NamedTuple):
    path: Path
    """The page to open."""
    board: ModelBoard


def build_report(
    corpus: WritableCorpus,
    judge: str | None = None,
    out: Path | str | None = None,
    progress: Progress = no_progress,
    *,
    gold: str | None = None,
    licensed_only: bool = False,
    settings: BoardSettings | None = None,
    compare: tuple[str, str] | None = None,
) -> Report:
    """The report and its leaderboard, from one pass over the traces.

    `out` is a folder, or a file that ends in .html. The default is `report/` in the workspace.
    `gold` names a rater that replaces gold in the explorer and the judges' leaderboard.
    `compare` names two models, A and B, whose comparison becomes a tab.
    """
    name, heads = default_judge(corpus, judge), corpus.heads()
    target = user_path(out).absolute() if out else corpus.folder / DEFAULT_FOLDER
    judges = judge_leaderboard(corpus, gold)
    check = check_of(judge_leaderboard(corpus) if gold else judges, name)
    beside = (
        {} if name == judges.gold else {a.trace_id: a for a in corpus.labels(judges.gold) if not a.scheme}
    )
    settings, comparison = settings or BoardSettings(), None
    if compare:
        compared = compare_models(corpus, *compare, name, tokenizer=settings.tokenizer, progress=progress)
        comparison = ComparisonView.of(compared)
    with corpus.lock("the report"):
        site = Site(target, sum(head.characters for head in heads))
        explorer, profiles = Explorer(site.keep, beside, licensed_only), Profiles()

        def visit(trace: Trace, annotation: Annotation, observation: Observation) -> None:
            explorer.add(trace, annotation, observation)
            profiles.add(trace, annotation)

        board, observations = rank_traces(corpus, name, settings, check, progress, visit=visit)
        paired = any(observation.trace_id in beside for observation in observations)
        agreement = agree(corpus, judges.gold, name, progress=progress) if paired else None
        page = site.finish(board, judges, observations, profiles, explorer, comparison, agreement)
    if explorer.unlicensed and not licensed_only:
        log.warning(
            "The report contains the text of %s without a licence. Before you publish it, run "
            "`cotgold report --licensed-only`.",
            counted(explorer.unlicensed, "trace"),
        )
    return Report(page, board)
