"""Stage 6: one annotation's metrics (CoTJudger, arXiv 2603.07078). docs/reference/method.md defines each."""

from collections import Counter
from itertools import pairwise

from judger.graph import build_edges, has_graph, isolated_nodes
from judger.node_rules import too_coarse
from judger.tokens import estimate_tokens, non_space
from schemas.annotation import Annotation
from schemas.metrics import UNCUT, UNRELATED, Answers, Metrics, Topology
from schemas.taxonomy import SepMode, Verdict
from schemas.trace import Trace

RULE_VERSION = 2


def node_redundancy(annotation: Annotation) -> float:
    """R: the share of the nodes that are off the path."""
    return 1 - len(annotation.path) / len(annotation.nodes)


def text_redundancy(text: str, annotation: Annotation) -> float:
    """R by text: the share of the non-space characters that are off the path."""
    on_path = (annotation.nodes[i] for i in annotation.path)
    return 1 - sum(non_space(text[node.start : node.end]) for node in on_path) / non_space(text)


def is_uncut(text: str, annotation: Annotation) -> bool:
    """True if the rater was asked to split the trace, and the nodes are too large for R to mean anything."""
    return "boundaries" in annotation.layers and too_coarse(text, annotation.nodes)


def has_measurable_sep(text: str, annotation: Annotation) -> bool:
    """True if the annotation has an SEP, and its nodes are small enough to report R."""
    return annotation.has_sep and not is_uncut(text, annotation)


def measure(
    trace: Trace,
    annotation: Annotation,
    tokens: tuple[int, str] | None = None,
    reply_tokens: int | None = None,
) -> Metrics:
    """The metrics of a valid annotation.

    `tokens` is the reasoning's count and the name of its tokenizer, and `reply_tokens` the reply's count.
    """
    if trace.user_verdict and annotation.annotator_kind != "human":  # The grade may be newer.
        annotation = annotation.replace(final_verdict=trace.user_verdict)
    text, nodes = trace.reasoning, annotation.nodes
    count, source = tokens or default_tokens(trace)
    characters = non_space(text)
    path_asked = "path" in annotation.layers
    path = annotation.path if path_asked else ()
    uncut = bool(path) and is_uncut(text, annotation)
    has_sep = path_asked and annotation.has_sep and not uncut
    counted = "boundaries" in annotation.layers
    r_path = node_redundancy(annotation) if path and counted and not uncut else None
    r_text = text_redundancy(text, annotation) if has_sep else None
    reason = None if has_sep else UNCUT if uncut and annotation.has_sep else _no_sep_reason(annotation)
    verdict = annotation.final_verdict
    wasted = verdict == "incorrect" or reason == UNCUT or (reason == UNRELATED and verdict == "correct")
    return Metrics(
        rule_version=RULE_VERSION,
        sep_mode=annotation.judging.judge.sep_mode if annotation.judging else "default",
        tokens=count,
        token_source=source,
        reply_tokens=_reply_tokens(trace) if reply_tokens is None else reply_tokens,
        characters=characters,
        final_verdict=verdict or "undecided",
        user_graded=verdict is not None and verdict == trace.user_verdict,
        cut_off=trace.cut_off,
        nodes=len(nodes) if counted else None,
        topology=_topology(annotation) if has_graph(annotation) else None,
        answers=_answers(text, characters, annotation) if "answers" in annotation.layers else None,
        has_sep=has_sep,
        no_sep_reason=reason,
        l_eff=len(path) if has_sep and counted else None,
        r=r_path if has_sep else None,
        r_text=r_text,
        redundant_tokens=None if r_text is None else count * r_text,
        r_all=r_path if has_sep else 1.0 if wasted and path_asked and counted else None,
        r_other_path=None if has_sep else r_path,
    )


def without_reasoning(trace: Trace, verdict: Verdict, sep_mode: SepMode, reason: str) -> Metrics:
    """The metrics of a reply that has no reasoning to measure."""
    unmeasured = ("topology", "answers", "l_eff", "r", "r_text", "redundant_tokens", "r_other_path")
    return Metrics(
        rule_version=RULE_VERSION,
        sep_mode=sep_mode,
        tokens=0,
        token_source="estimate",
        reply_tokens=_reply_tokens(trace),
        characters=0,
        final_verdict=verdict,
        cut_off=trace.cut_off,
        nodes=0,
        has_sep=False,
        no_sep_reason=reason,
        r_all=1.0 if verdict == "incorrect" else None,
        **dict.fromkeys(unmeasured),
    )


def default_tokens(trace: Trace) -> tuple[int, str]:
    # Providers send 0 when they do not count, and a summary's count is that of the hidden reasoning.
    if trace.reasoning_tokens and not trace.summarised:
        return trace.reasoning_tokens, "source"
    return estimate_tokens(trace.reasoning), "estimate"


def _reply_tokens(trace: Trace) -> int:
    return estimate_tokens(trace.response.strip())


def _no_sep_reason(annotation: Annotation) -> str:
    if "path" not in annotation.layers:
        return "the path was not asked for"
    if not annotation.path:
        return (annotation.judging and annotation.judging.no_path_reason) or "no path was marked"
    own = annotation.path_ends_at == "own_answer"
    verdict = annotation.nodes[annotation.path[-1]].answer if own else annotation.final_verdict
    return f"the path ends at {'a wrong' if verdict == 'incorrect' else 'an unchecked'} answer"


def _topology(annotation: Annotation) -> Topology:
    edges = [edge for edge in build_edges(annotation) if edge.kind != "bypass"]
    kinds = Counter(edge.kind for edge in edges)
    return Topology(
        edges=len(edges),
        average_degree=len(edges) / len(annotation.nodes),
        max_in_degree=max(Counter(edge.target for edge in edges).values(), default=0),
        max_out_degree=max(Counter(edge.source for edge in edges).values(), default=0),
        forward_edges=kinds["forward"],
        backward_edges=kinds["backward"],
        shortcut_edges=kinds["shortcut"],
        self_loop_edges=kinds["self_loop"],
        isolated_nodes=len(isolated_nodes(annotation)),
    )


def _answers(text: str, characters: int, annotation: Annotation) -> Answers:
    answers = [node for node in annotation.nodes if node.answer]
    steps = Counter((a.answer, b.answer) for a, b in pairwise(answers))
    return Answers(
        answer_nodes=len(answers),
        destructive_revision=steps["correct", "incorrect"],
        superfluous_verification=steps["correct", "correct"],
        error_entrenchment=steps["incorrect", "incorrect"],
        effective_backwards=steps["incorrect", "correct"],
        external_redundancy=non_space(text[answers[0].end :]) / characters if answers else None,
    )
