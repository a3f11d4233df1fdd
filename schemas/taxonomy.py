"""The labels, links and verdicts of the labelling guide."""

from enum import StrEnum
from typing import Literal, NamedTuple, get_args


class Label(StrEnum):
    """What a node does in the whole trace. The names are CoTJudger's."""

    DECONSTRUCTION = "Problem-Deconstruction"
    INFERENCE = "Intermediate-Inference"
    VERIFICATION = "Reflection-or-Verification"
    CORRECTION = "Correction-or-Refinement"
    EXPLORATION = "Additional-Exploration"
    REPETITION = "Repetition-or-Reclarification"
    IRRELEVANT = "Irrelevant-or-Redundant"
    SUMMARY = "Summary-or-Synthesis"
    FINAL_ANSWER = "Final-Answer"


class Sublabel(StrEnum):
    """The second tier, for inference nodes. A verification may also be a test-case analysis."""

    PLANNING = "Planning"
    PRINCIPLE = "Principle-Application"
    FORMULA = "Formula-Setup"
    SIMPLIFICATION = "Simplification"
    COMPUTATION = "Numerical-Computation"
    DEDUCTION = "Logical-Deduction"
    CASES = "Case-Analysis"
    ALGORITHM = "Algorithm-Design"
    CODE = "Code-Implementation"
    TEST_CASE = "Test-Case-Analysis"


class LinkKind(StrEnum):
    REPEATS = "repeats"
    CONFIRMS = "confirms"
    REFUTES = "refutes"
    CORRECTS = "corrects"
    BRANCHES = "branches"


Domain = Literal["math", "general", "programming", "pcb"]
Verdict = Literal["correct", "incorrect", "undecided"]
PathEnd = Literal["correct_answer", "own_answer", "reply"]
RaterKind = Literal["judge", "human", "model"]
SepMode = Literal["default", "strict"]
Layer = Literal["boundaries", "labels", "sublabels", "links", "answers", "path"]
Condition = Literal["blind", "assisted"]
Split = Literal["dev", "test"]

ALL_LAYERS: tuple[Layer, ...] = get_args(Layer)
DEFAULT_LAYERS: tuple[Layer, ...] = ("boundaries", "labels", "sublabels", "links", "answers", "path")
"""What an annotation that names no layers has. A new layer must not join: old files would then claim it."""


class LabelFacts(NamedTuple):
    short_name: str
    """Its name in Label Studio. Submitted work is read by it, so it never changes."""
    colour: str
    meaning: str
    link_kinds: tuple[LinkKind, ...] = ()


LABELS: dict[str, LabelFacts] = {
    Label.DECONSTRUCTION: LabelFacts("Deconstruction", "#4e79a7", "reads the task for the first time"),
    Label.INFERENCE: LabelFacts(
        "Inference", "#59a14f", "moves the solution forward; its `sublabel` says how"
    ),
    Label.VERIFICATION: LabelFacts(
        "Verification",
        "#f28e2b",
        "checks or doubts something already produced",
        (LinkKind.CONFIRMS, LinkKind.REFUTES),
    ),
    Label.CORRECTION: LabelFacts(
        "Correction", "#e15759", "replaces an earlier statement with a better one", (LinkKind.CORRECTS,)
    ),
    Label.EXPLORATION: LabelFacts(
        "Exploration", "#b07aa1", "turns to another approach or reading", (LinkKind.BRANCHES,)
    ),
    Label.REPETITION: LabelFacts(
        "Repetition", "#9c755f", "repeats something said earlier, and adds nothing new", (LinkKind.REPEATS,)
    ),
    Label.IRRELEVANT: LabelFacts("Irrelevant", "#8c8c8c", "has nothing to do with the solution"),
    Label.SUMMARY: LabelFacts("Summary", "#17becf", "gathers earlier results"),
    Label.FINAL_ANSWER: LabelFacts("Final", "#c9a800", "states an answer as final"),
}
LINK_KINDS_OF = {label: facts.link_kinds for label, facts in LABELS.items() if facts.link_kinds}
LABEL_COLOURS = {label: facts.colour for label, facts in LABELS.items()}
