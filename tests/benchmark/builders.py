"""Judged traces with a chosen R."""

from benchmark.models import rank_observations
from benchmark.observations import observe
from benchmark.records import BoardSettings
from judger.tokens import load_tokenizer
from schemas.provenance import Audit, JudgeInfo, Judging, Selection, Tier
from tests.support import labelled

LOCAL = JudgeInfo(backend="local", model="test")


def judged(model, question, r, sample=0, *, by="judge", info=LOCAL, trained=False, **fields):
    """Ten nodes. `r` is in tenths, or `wrong` or `undecided` for a trace without an SEP."""
    verdict = {"wrong": "incorrect", "undecided": "undecided"}.get(r, "correct")
    kept = round(10 * (1 - r)) if verdict == "correct" else 5
    trace, annotation = labelled(
        "I" * kept + "V" * (10 - kept),
        path=list(range(kept)),
        answers={kept - 1: verdict},
        id=f"{model}/{question}/{sample}",
        by=by,
        **{"model": model, "question_id": f"q{question}", "question": f"Question {question}?", **fields},
    )
    judging = Judging(judge=info, seen_in_training=trained) if info else None
    return trace, annotation.model_copy(update={"judging": judging})


def as_gold(annotation, probability=0.5, origin="blind", method="random"):
    selection = Selection(method=method, probability=probability)
    return annotation.model_copy(
        update={
            "annotator": "gold",
            "annotator_kind": "human",
            "judging": None,
            "audit": Audit(condition=origin, selection=selection),
            "tier": Tier(origin=origin, review="single"),
        }
    )


def own_families(pairs):
    return {trace.question_id: trace.question_id for trace, _ in pairs}


def board_of(pairs, families=None, min_questions=10, u_over=1, **options):
    settings = BoardSettings(min_questions=min_questions, u_over=u_over)
    families = families or own_families(pairs)
    count = load_tokenizer(settings.tokenizer) if settings.tokenizer else None
    observations = [observe(t, a, families[t.question_id], settings, count) for t, a in pairs]
    return rank_observations(observations, "judge", settings=settings, **options)


def rows_of(table):
    return {row.model + "*" * row.summarised: row for row in table.rows}


def fill(store, pairs):
    store.add_traces([trace for trace, _ in pairs])
    outcomes = store.add_annotations([annotation for _, annotation in pairs])
    assert {outcome.status for outcome in outcomes} == {"stored"}, outcomes


def two_models(questions=12, **fields):
    return [
        judged(model, q, base + (q * step % 3) / 10, **fields)
        for model, base, step in (("lean", 0.1, 1), ("wordy", 0.6, 2))
        for q in range(questions)
    ]
