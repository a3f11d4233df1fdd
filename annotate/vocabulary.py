"""The names in the labelling config. Submitted work is read by them, so they never change."""

from schemas import taxonomy
from schemas.provenance import BAD_REFERENCE, BAD_TRACE

TEXT = "cot"
LABELS = "label"
SUBLABEL = "sublabel"
CHECK_SUBLABEL = "check_sublabel"
ANSWER = "answer"
TO_QUESTION = "to_question"
FINAL_VERDICT = "final_verdict"
PATH_END = "path_end"
FLAGS = "flags"
COMMENT = "comment"
SCREEN = "screen"
"""A hidden control, which the live screen sets to LIVE. It is also the key in an annotation's metadata."""
LIVE, PLAIN = "live", "plain"

SEP = "+SEP"
"""Ends a second version of each label, for nodes on the path. Nothing else can show the path in the text."""

# The guide's names are too long to show in the text next to every node.
SHORT_NAMES = {label: facts.short_name for label, facts in taxonomy.LABELS.items()}
UNLABELLED = "?"
"""A piece that still needs its label."""
NODE = "Node"
"""A node of a task that asks for no labels."""
JOIN = "Join"
"""A piece that belongs to the node before it. It merges with one key, where Label Studio needs four steps."""

IN_REPLY = "reply"
FLAG_NAMES = {BAD_TRACE: "The trace is unusable", BAD_REFERENCE: "The reference is wrong"}

UNTYPED = "untyped"
"""The kind of a link whose type is neither given nor implied. It makes the annotation invalid."""

MODEL_VERSION = "cotgold"
"""Only predictions with the project's own version are pre-filled, so every task has this one."""
