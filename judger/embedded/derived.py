"""Makes concise, pruned, padded and looping traces from labelled ones, with matching labels.

Nearly every labelled trace wastes most of its nodes, and few waste them on purpose. A judge that learns only
from those predicts about the same R for every trace.
"""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from judger.segment import cut
from schemas.annotation import Annotation, Link, Node
from schemas.corpus import Pair
from schemas.taxonomy import Label, LinkKind, Verdict
from schemas.trace import Trace

SHARES = {"lean": 0.4, "pruned": 0.5, "padded": 0.12, "rederived": 0.16, "looping": 0.05}
"""The share of the labelled traces from which one of each kind is derived."""

# A shorter trace is already concise. A pruned copy would look similar but have another R, which would confuse
# training.
_FEWEST_NODES = 10
_NEEDED_LAYERS = {"boundaries", "labels", "links", "answers", "path"}
_KEPT_ON_PATH = (Label.DECONSTRUCTION, Label.INFERENCE, Label.SUMMARY, Label.FINAL_ANSWER)
_RUNS = (Label.VERIFICATION, Label.EXPLORATION)
_SHORT_ANSWER = 60
_REPLIES = ("{}", "The answer is {}.", "**{}**", "\\boxed{{{}}}", "Answer: {}")
_NUMBER = re.compile(r"\b\d{1,4}\b")
_RESULT = re.compile(r" \$?([2-9]|[1-9]\d{1,5})(?: [a-z]+)?\.\Z")
_STEP_OPENINGS = ("", "", "Then ", "Next, ", "Now ", "And ", "So ", "After that, ", "Step {step}: ")
_STEPS = (
    "{a} {sign} {b} = {c}.",
    "we have {a} {sign} {b} = {c}.",
    "${a} {sign} {b} = {c}$.",
    "{a} {word} {b} is {c}.",
    "{a} {word} {b} gives {c}.",
    "{verb} {b} to get {c}.",
    "{verb} {b}: {a} {sign} {b} = {c}.",
    "{verb}ing {b}, {a} becomes {c}.",
    "take {a} and {verb} {b}, which makes {c}.",
)
_OPERATIONS = ((1, "+", "plus", "add"), (-1, "-", "minus", "subtract"))
_AGAIN = (
    "",
    "",
    "Again, ",
    "Once more: ",
    "In other words, ",
    "Put differently, ",
    "Equivalently, ",
    "Also, ",
)
_REWORDINGS = {
    "=": ("is", "equals", "gives", "comes to"),
    "is": ("equals", "comes to", "must be"),
    "*": ("times", "×", "multiplied by"),
    "×": ("times", "*"),
    "+": ("plus", "and"),
    "/": ("over", "divided by"),
    "So": ("Thus", "Hence"),
    "so": ("thus", "hence"),
    "the": ("this", "that", "our"),
}


class TextNode(NamedTuple):
    """A node with its text. `source` is its place in the labelled trace, to which `link` also refers."""

    text: str
    label: str | None
    sublabel: str | None = None
    answer: Verdict | None = None
    link: Link | None = None
    on_path: bool = False
    source: int | None = None


def derive(pairs: Sequence[Pair]) -> Iterator[Pair]:
    """Each derived trace with its labels. The same pairs give the same traces."""
    for trace, annotation in pairs:
        whole = annotation.path and _NEEDED_LAYERS.issubset(annotation.layers)
        if whole and len(annotation.nodes) >= _FEWEST_NODES:
            for kind, share in SHARES.items():
                random = Random(f"{kind} {trace.id}")
                if random.random() < share:
                    yield derived(kind, trace, annotation, random)


def derived(kind: str, trace: Trace, annotation: Annotation, random: Random) -> Pair:
    """One trace of a kind in `SHARES`."""
    links = {link.source: link for link in annotation.links}
    steps = [
        TextNode(
            trace.reasoning[n.start : n.end],
            n.label,
            n.sublabel,
            n.answer,
            links.get(i),
            i in annotation.path,
            i,
        )
        for i, n in enumerate(annotation.nodes)
    ]
    lean = kind == "lean" or (kind != "pruned" and random.random() < 0.5)
    steps = [_alone(step) for step in steps if step.on_path] if lean else _pruned(steps, random)
    end = max(i for i, step in enumerate(steps) if step.on_path)
    if kind == "padded":
        at = random.choice([end, random.randint(0, end), random.randint(0, len(steps))])
        steps[at:at] = _pointless_steps(trace.question, random)
    elif kind == "rederived":
        last = random.choice([end, random.choice([i for i, step in enumerate(steps) if step.on_path])])
        stretch = [step for step in steps[: last + 1] if step.on_path][-random.randint(1, 4) :]
        again = [_repeat(step, _reworded(step.text, random)) for step in stretch * random.randint(1, 5)]
        steps[last + 1 : last + 1] = (random.random() < 0.6 and _other_sums(steps[last], random)) or again
    elif kind == "looping":
        at = random.choice([len(steps) - 1, random.randrange(len(steps))])
        start, stop = random.choice(cut(steps[at].text) or [(0, len(steps[at].text))])
        whole = steps[at] if stop - start == len(steps[at].text) else steps[at]._replace(answer=None)
        steps[at + 1 : at + 1] = [_repeat(whole, whole.text[start:stop])] * random.randint(3, 50)
    return _assembled(trace, annotation, steps, _reply(trace, annotation, random), random)


def _alone(step: TextNode) -> TextNode:
    """With nothing left to check, correct or repeat, a step of the path is plain inference."""
    if step.label in _KEPT_ON_PATH:
        return step._replace(link=None)
    return step._replace(label=Label.INFERENCE, sublabel=None, link=None)


def _pruned(steps: Sequence[TextNode], random: Random) -> list[TextNode]:
    """Keeps the path and some other steps.

    A check or an exploration is kept or dropped as a unit, and is dropped if its target is.
    """
    share, opening, closing = random.choice([0, 0.1, 0.25, 0.5]), random.random() < 0.6, random.random() < 0.5
    # A concise model checks little, but still plans and takes steps that it does not need.
    steps_share = random.choice([share, 0.5, 1])
    kept: dict[int | str, TextNode] = {}
    for i, step in enumerate(steps):
        # Without the opening, a repeat of the question would be its first reading, so it is dropped too.
        supported = not step.link or (0 if step.link.target == "question" else step.link.target) in kept
        if i and not step.link and step.label in _RUNS and steps[i - 1].label == step.label:
            supported = wanted = i - 1 in kept and kept[i - 1].label == step.label
        elif i == len(steps) - 1 and step.label == Label.FINAL_ANSWER:
            wanted = closing
        elif i:
            wanted = random.random() < (steps_share if step.label == Label.INFERENCE else share)
        else:
            wanted = opening
        if step.on_path or (wanted and supported):
            kept[i] = step if supported else _alone(step)
    return list(kept.values())


def _pointless_steps(question: str, random: Random) -> list[TextNode]:
    """Sums that each use the one before, and that nothing else uses."""
    a = int(random.choice([*_NUMBER.findall(question[:1000]), random.randint(0, 300)]))
    openings, forms = (random.sample(texts, random.randint(1, 3)) for texts in (_STEP_OPENINGS, _STEPS))
    operations, largest = _OPERATIONS[: random.randint(1, 2)], random.choice([1, 9, 40])
    steps = []
    for step in range(1, random.randint(4, 40)):
        b = random.randint(1, largest)
        factor, sign, word, verb = random.choice(operations if a > b else operations[:1])
        form = random.choice(openings) + random.choice(forms)
        text = form.format(a=a, b=b, c=a + factor * b, sign=sign, word=word, verb=verb, step=step)
        steps.append(TextNode(text[0].upper() + text[1:], Label.IRRELEVANT))
        a += factor * b
    return steps


def _other_sums(step: TextNode, random: Random) -> list[TextNode]:
    """If a step ends on an integer, makes checks that reach the same integer by other arithmetic."""
    if not (found := _RESULT.search(step.text[-20:])):
        return []
    c, checks = int(found[1]), []
    for _ in range(random.randint(1, 6)):
        a, b = random.randint(2, c), random.randint(2, 12)
        sums = [f"{a} + {c - a}", f"{c + a} - {a}", f"{c * b} / {b}", f"{b} * {c // b + 1} - {b - c % b}"]
        text = _reworded(f"{random.choice(sums)} = {c}.", random)
        checks.append(TextNode(text, Label.VERIFICATION, None, step.answer, _link(LinkKind.CONFIRMS, step)))
    return checks


def _link(kind: LinkKind, target: TextNode) -> Link:
    """Its source is set once the steps are in place."""
    assert target.source is not None
    return Link(source=0, kind=kind, target=target.source)


def _repeat(step: TextNode, text: str) -> TextNode:
    return TextNode(text, Label.REPETITION, None, step.answer, _link(LinkKind.REPEATS, step))


def _reworded(text: str, random: Random) -> str:
    if "```" in text:
        return text
    words = (
        random.choice(_REWORDINGS[word]) if word in _REWORDINGS and random.random() < 0.6 else word
        for word in text.split(" ")
        if not word.isalpha() or random.random() > 0.15
    )
    return random.choice(_AGAIN) + (" ".join(words).strip() or text)


def _reply(trace: Trace, annotation: Annotation, random: Random) -> str:
    """A concise model may explain in its reply, give the bare answer, or have no reply apart."""
    draw, reference = random.random(), trace.reference or ""
    if annotation.path_ends_at == "reply" or draw < 0.5:
        return trace.response
    if draw < 0.75 and annotation.path_ends_at == "correct_answer" and 0 < len(reference) < _SHORT_ANSWER:
        return random.choice(_REPLIES).format(reference)
    return ""


def _assembled(
    trace: Trace, original: Annotation, steps: Sequence[TextNode], reply: str, random: Random
) -> Pair:
    gap = random.choice(["\n\n", "\n\n", "\n", " ", " "])
    text, nodes = "", list[Node]()
    for step in steps:
        # A space would run a step into the next, unless it ends as a sentence does.
        unclosed = gap == " " and (not text.endswith((".", "?", "。")) or "```" in step.text)
        text += ("\n" if unclosed else gap) * bool(text) + step.text
        start = len(text) - len(step.text)
        nodes.append(
            Node(start=start, end=len(text), label=step.label, sublabel=step.sublabel, answer=step.answer)
        )
    place: dict[int | str | None, int] = {step.source: i for i, step in enumerate(steps)}
    links = tuple(
        step.link.replace(source=i, target=place.get(step.link.target, "question"))
        for i, step in enumerate(steps)
        if step.link
    )
    path = tuple(i for i, step in enumerate(steps) if step.on_path)
    return (
        trace.replace(reasoning=text, response=reply, finish_reason=None, reasoning_tokens=None),
        original.replace(nodes=tuple(nodes), links=links, path=path),
    )
