"""What a task says beside its trace."""

import re

import pytest

from annotate.screen.mathml import excerpt_html
from annotate.screen.panes import task_payload
from annotate.tasks import Note, Task
from schemas.taxonomy import ALL_LAYERS
from tests.annotate.samples import SENTENCES, SPANS, TEXT, marks, square


def shown(prelabel, text=TEXT, **fields):
    usual = {"key": "k", "first": "k", "trace_id": "t0", "annotator": "annotator-a", "purpose": "audit"}
    terms = {"position": 0, "condition": "assisted", "layers": ALL_LAYERS, "guide_version": "1"}
    task = Task(**usual | terms | {"seeded_by": "local"} | fields)
    return task_payload(task, square(reasoning=text), prelabel)["data"]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("So\n$$x^2$$\nis <b>.", "So [formula] is &lt;b&gt;."),
        (r"It is then $\frac{1}{2} + \frac{1}{3}$ and more", "It is then [formula]…"),
        (r"It is then $\frac{1}{2} + \frac{1}{3}$", "It is then [formula]"),
        ("These are many words before $x$", "These are many words…"),
    ],
)
def test_an_excerpt_is_one_line_and_cuts_no_formula(text, wanted):
    assert re.sub('<math display="inline">.*?</math>', "[formula]", excerpt_html(text, 20)) == wanted


def test_links_and_differences_draw_their_formulas():
    text = TEXT.replace(SENTENCES[1], r"It is $\frac{a}{b}$.".ljust(len(SENTENCES[1])))
    side = shown(marks(), text, differences=(Note(message="Decide.", span=SPANS[1]),))["side"]
    assert (side.count("<mfrac>"), side.count("\\frac")) == (2, 0)


def test_a_returned_task_says_whose_marks_it_has():
    back = {"key": "again", "faults": (Note(message="Look again."),)}
    own, judged = (shown(p, **back)["banner"] for p in (marks(by="annotator-a", kind="human"), marks()))
    assert all("says why this task was returned" in banner for banner in (own, judged))
    assert "the marks that were submitted" in own and "you had: " in own and "judge" not in own
    assert "A judge made these marks" in judged and "judge: " in judged and "you had" not in judged


def test_a_programming_task_says_that_its_tests_decide():
    terms = {"position": 0, "condition": "blind", "layers": ALL_LAYERS, "guide_version": "1"}
    task = Task(key="k", first="k", trace_id="t0", annotator="annotator-a", purpose="audit", **terms)
    code, bare = (
        task_payload(task, square(reference=None, tests=tests), marks())["data"]["side"]
        for tests in ("assert f(1) == 2", None)
    )
    assert "no reference answer. The tests below decide" in code and " open><summary>Tests" in code
    assert "no reference answer" in bare and "tests" not in bare.lower()
