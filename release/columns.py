"""The columns of a release, with their types and meaning. A released column never changes either."""

from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa

_TEXT, _INT, _REAL, _BOOL = pa.string(), pa.int64(), pa.float64(), pa.bool_()
_SCALARS = {str: _TEXT, int: _INT, float: _REAL, bool: _BOOL}


class ParquetColumn(NamedTuple):
    type: pa.DataType
    meaning: str


def _struct(**fields: pa.DataType) -> pa.DataType:
    return pa.struct(list(fields.items()))


def _counts(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, _INT)


_NODE = _struct(start=_INT, end=_INT, text=_TEXT, label=_TEXT, sublabel=_TEXT, answer=_TEXT, confidence=_REAL)
_ARROW = _struct(source=_INT, target=_INT, kind=_TEXT)
_USAGE = _struct(**_counts("calls", "prompt_tokens", "completion_tokens"), cost=_REAL, seconds=_REAL)
_JUDGING = _struct(
    judge=_struct(backend=_TEXT, model=_TEXT, sep_mode=_TEXT, settings=_TEXT),
    fingerprint=_TEXT,
    validated_by=_TEXT,
    validations=_INT,
    no_path_reason=_TEXT,
    verdict_reason=_TEXT,
    seen_in_training=_BOOL,
    usage=_USAGE,
)
_AUDIT = _struct(
    condition=_TEXT,
    seeded_by=_TEXT,
    seed_fingerprint=_TEXT,
    role=_TEXT,
    selection=_struct(method=_TEXT, probability=_REAL, question_traces=_INT),
    core=_BOOL,
    length_cap=_INT,
    guide_version=_TEXT,
    seconds=_REAL,
    flags=pa.list_(_TEXT),
)
_METRICS = _struct(
    rule_version=_INT,
    sep_mode=_TEXT,
    tokens=_INT,
    token_source=_TEXT,
    characters=_INT,
    final_verdict=_TEXT,
    cut_off=_BOOL,
    nodes=_INT,
    topology=_struct(
        edges=_INT,
        average_degree=_REAL,
        **_counts("max_in_degree", "max_out_degree", "forward_edges", "backward_edges", "shortcut_edges"),
        **_counts("self_loop_edges", "isolated_nodes"),
    ),
    answers=_struct(
        **_counts("answer_nodes", "destructive_revision", "superfluous_verification", "error_entrenchment"),
        effective_backwards=_INT,
        external_redundancy=_REAL,
    ),
    has_sep=_BOOL,
    no_sep_reason=_TEXT,
    l_eff=_INT,
    **dict.fromkeys(("r", "r_text", "redundant_tokens", "r_all", "r_other_path"), _REAL),
    reply_tokens=_INT,
    user_graded=_BOOL,
)

_WHOSE = {
    "trace_id": ParquetColumn(_TEXT, "the trace; the same id in every subset"),
    "annotator": ParquetColumn(_TEXT, "the name of a judge or model, a person's pseudonym, or `gold`"),
}
_TRACE = {
    "model": ParquetColumn(_TEXT, "the model that wrote the trace"),
    "domain": ParquetColumn(_TEXT, "`math`, `general`, `programming` or `pcb` (physics, chemistry, biology)"),
    "question": ParquetColumn(_TEXT, "what the model was asked"),
    "reasoning": ParquetColumn(_TEXT, "the model's chain of thought, unchanged"),
    "response": ParquetColumn(_TEXT, "the reply after the reasoning; empty where there is none"),
    "reference": ParquetColumn(_TEXT, "the right answer, where the source gives one"),
}
_LABELS = {
    "sep_text": ParquetColumn(
        _TEXT, "the compressed trace: the text of the SEP's nodes. Null where there is no SEP"
    ),
    "sep": ParquetColumn(pa.list_(_INT), "the indices of the SEP's nodes. Null where there is no SEP"),
    "final_verdict": ParquetColumn(_TEXT, "the trace's last answer is `correct`, `incorrect` or `undecided`"),
    "nodes": ParquetColumn(
        pa.list_(_NODE),
        "the steps. `start` and `end` count code points of `reasoning`, end exclusive; `answer` is the "
        "verdict on a node that states an answer; `confidence` is a judge's confidence in its label",
    ),
    "links": ParquetColumn(
        pa.list_(_ARROW),
        "each link goes from a node to an earlier one, by index; -1 is the question. `kind` is `repeats`, "
        "`confirms`, `refutes`, `corrects` or `branches`",
    ),
    "edges": ParquetColumn(
        pa.list_(_ARROW),
        "the graph derived from nodes and links. `kind` is `forward`, `backward`, `shortcut`, `self_loop` "
        "or `bypass`. Null where links were not asked for",
    ),
    "path": ParquetColumn(
        pa.list_(_INT), "the marked path: the SEP, or else the path to a wrong or unchecked answer"
    ),
    "path_ends_at": ParquetColumn(
        _TEXT, "`correct_answer`, `own_answer` or `reply`. Null where there is no path"
    ),
    "metrics": ParquetColumn(
        _METRICS,
        "`r`, `l_eff` (nodes on the SEP), `tokens`, `topology`, `answers` and more; see "
        "`schema/metrics.json`. `r` is null without an SEP, and `no_sep_reason` says why",
    ),
    "layers": ParquetColumn(
        pa.list_(_TEXT),
        "the parts of the annotation that the annotator was asked for. Ignore the other parts",
    ),
    "annotator_kind": ParquetColumn(_TEXT, "`human`, `judge` or `model`"),
    "tier": ParquetColumn(_TEXT, "`gold`, `silver`, or `individual` for one person's own labels"),
    "gold_origin": ParquetColumn(_TEXT, "`blind` (no pre-label was shown), `assisted` or `unstated`"),
    "gold_review": ParquetColumn(
        _TEXT, "`single` (one person), `double` (several who agreed) or `adjudicated`"
    ),
    "lineage": ParquetColumn(
        pa.list_(_struct(annotator=_TEXT, digest=_TEXT)), "whose annotations a gold row came from"
    ),
    "provenance": ParquetColumn(
        _struct(judging=_JUDGING, audit=_AUDIT),
        "`judging`: the judge, its settings as JSON, and its usage. `audit`: how a person worked, such as "
        "blind or assisted, and the trace's chance of being drawn",
    ),
}
_DETAILS = {
    "license": ParquetColumn(_TEXT, "the trace's licence, as its source gives it"),
    "question_id": ParquetColumn(_TEXT, "shared by all traces of one question"),
    "family": ParquetColumn(_TEXT, "shared by a question, its copies and its near copies"),
    "tests": ParquetColumn(_TEXT, "Python that defines `check(candidate)`, for programming questions"),
    "entry_point": ParquetColumn(_TEXT, "the function that `tests` checks"),
    "finish_reason": ParquetColumn(_TEXT, "why generation stopped; `length` means cut off"),
    "summarised": ParquetColumn(_BOOL, "the provider gave a summary in place of the raw reasoning"),
    "difficulty": ParquetColumn(_REAL, "the source's difficulty, where it is a number"),
    "difficulty_name": ParquetColumn(_TEXT, "the source's difficulty, where it is a word"),
    "model_group": ParquetColumn(_TEXT, "such as proprietary, open or distilled"),
    "reasoning_tokens": ParquetColumn(_INT, "the number of reasoning tokens, as the source gives it"),
    "metadata": ParquetColumn(_TEXT, "the source's other fields, as JSON"),
}
_FAILURE = {
    "stage": ParquetColumn(_TEXT, "the stage at which the judge failed"),
    "usage": ParquetColumn(_USAGE, "the calls, tokens, cost and time of the failed attempt"),
}

LABEL_COLUMNS = _WHOSE | _TRACE | _LABELS | _DETAILS
FAILURE_COLUMNS = _WHOSE | _FAILURE | _TRACE | _DETAILS


def arrow_schema(columns: Mapping[str, ParquetColumn]) -> pa.Schema:
    return pa.schema([(name, column.type) for name, column in columns.items()])


def flat_schema(types: Mapping[str, type]) -> pa.Schema:
    """The schema of a leaderboard, whose columns are all scalars."""
    return pa.schema([(name, _SCALARS[kind]) for name, kind in types.items()])
