import pytest

from agreement.splits import remember_families, remember_splits
from cotgold.training import train_judge
from judger import refit as training
from judger.embedded import EmbeddedJudge
from judger.loading import judge_file, load_embedded
from schemas.annotation import Annotation, Node
from schemas.errors import InputError
from schemas.provenance import Audit, JudgeInfo, Judging
from schemas.trace import Trace

THINGS = ["apples", "bolts", "coins", "drums", "eggs", "forks", "gloves", "hats", "inks", "jars", "keys"]
THINGS += ["lamps", "mugs", "nails", "oars", "pens"]


def add(store, things, split="dev", **fields):
    """A rater's habit that the shipped judge lacks: every check is exploration."""
    for thing in things:
        n = 20 + 3 * THINGS.index(thing)
        steps = [
            (f"Okay, the problem asks how many {thing} are in {n} boxes of 12.", "Problem-Deconstruction"),
            (
                f"Multiplying the boxes by the {thing} in each gives {n} * 12 = {n * 12}.",
                "Intermediate-Inference",
            ),
            (
                f"Wait, let me double-check: {n * 12} / 12 = {n}. Yes, that's correct.",
                "Additional-Exploration",
            ),
            (f"Let me verify again: {n * 10} + {n * 2} = {n * 12}. That matches.", "Additional-Exploration"),
            (f"So the final answer is \\boxed{{{n * 12}}}.", "Final-Answer"),
        ]
        text = "\n\n".join(step for step, _ in steps)
        question = f"How many {thing} are in {n} boxes of 12?"
        nodes = [
            Node(
                start=text.index(step),
                end=text.index(step) + len(step),
                label=label,
                answer="correct" if i in (1, 4) else None,
            )
            for i, (step, label) in enumerate(steps)
        ]
        store.add_traces(
            [Trace(id=thing, question_id=thing, question=question, reasoning=text, reference=n * 12)]
        )
        labels = {"annotator": "annotator-a", "annotator_kind": "human", **fields}
        store.add_annotations(
            [Annotation(trace_id=thing, nodes=nodes, path=[1], path_ends_at="correct_answer", **labels)]
        )
    remember_splits(store, dict.fromkeys(things, split))


def seen(store, name):
    model = load_embedded(name, store).model
    return [trace.id for trace in store.traces() if model.has_seen(trace.question)]


def test_it_learns_from_dev_improves_on_test_and_judge_accepts_it(store, cli):
    add(store, THINGS[:11])
    add(store, THINGS[11:], "test")
    result = cli("train", "--name", "mine", "--json")
    assert result.code == 0, result.err
    assert (result.json["traces"], result.json["held_out"], result.json["held_out_questions"]) == (
        11,
        "test",
        5,
    )
    kappa = result.json["figures"]["label_kappa"]
    assert kappa["before"]["value"] < 0.6 < 0.9 < kappa["after"]["value"]
    assert kappa["change"]["value"] == pytest.approx(kappa["after"]["value"] - kappa["before"]["value"])

    assert cli("judge", "--judge", "mine").code == 0
    assert [a.trace_id for a in store.annotations("mine") if a.judging.seen_in_training] == THINGS[:11]
    assert store.rater("mine").judge.fingerprint != EmbeddedJudge().info.fingerprint
    assert set(EmbeddedJudge().model.questions) < set(load_embedded("mine", store).model.questions)


def test_without_test_labels_it_holds_out_dev_questions_and_says_what_favours_the_old_judge(store, cli):
    add(store, THINGS[:4], audit=Audit(condition="assisted"))
    result = cli("train", "--name", "mine")
    assert "Trained on: 3 traces of 3 questions" in result.out
    assert "Held out: 1 trace of 1 question, dev split" in result.out
    assert "Label kappa" in result.out
    assert "began as pre-labels" in result.err
    assert len(seen(store, "mine")) == 3


def test_it_warns_of_open_disputes(store, cli):
    add(store, THINGS[:5])
    first = next(store.annotations("annotator-a"))
    store.add_annotations([first.replace(annotator="annotator-b", path=(0, 1))])
    assert "The gold lacks 1 trace" in cli("train", "--name", "mine").err


def test_a_near_copy_of_a_test_question_is_never_learnt(store):
    add(store, THINGS[:2])
    add(store, THINGS[2:3], "test")
    remember_families(store, {"bolts": "twins", "coins": "twins"})
    train_judge(store, "mine")
    assert seen(store, "mine") == ["apples"]


def test_it_goes_on_from_a_trained_judge_and_does_not_compare_on_what_that_one_saw(store):
    add(store, THINGS[:3])
    first = train_judge(store, "first")
    assert first.held_out is None
    assert "was not compared" in first.notes[0]
    add(store, THINGS[3:5])
    assert train_judge(store, "second", base="first").held_out is None
    assert seen(store, "second") == THINGS[:5]


def test_an_llm_s_strict_paths_are_neither_learnt_nor_compared(store):
    judging = Judging(judge=JudgeInfo(backend="openai", model="m", sep_mode="strict"))
    add(store, THINGS[:1], annotator="llm", annotator_kind="judge", judging=judging)
    add(store, THINGS[1:2], "test", annotator="llm", annotator_kind="judge", judging=judging)
    result = train_judge(store, "mine", "llm")
    assert result.figures["path_kappa"].after.value is None
    assert result.figures["label_kappa"].after.value is not None
    assert any("not with people" in note for note in result.notes)


def test_what_does_not_fit_is_counted(store, monkeypatch):
    add(store, THINGS[:3])
    monkeypatch.setattr(training, "MAX_CHARACTERS", 400)
    result = train_judge(store, "mine")
    assert (result.traces, result.left_out) == (1, {"beyond 400 characters in all": 2})


def test_a_saved_judge_is_replaced_only_when_asked_and_alike(store):
    add(store, THINGS[:1])
    train_judge(store, "mine")
    content = judge_file(store, "mine").read_bytes()
    with pytest.raises(InputError, match="--replace"):
        train_judge(store, "mine")
    judge_file(store, "mine").write_bytes(content[:1000])
    with pytest.raises(InputError, match=r"mine\.npz is damaged"):
        load_embedded("mine", store)
    train_judge(store, "mine", replace=True)
    assert judge_file(store, "mine").read_bytes() == content


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--name", "local"], "cannot be named"),
        (["--name", "../up"], "cannot be named"),
        (["--name", "judge.toml"], "cannot be named"),
        (["--name", "annotator-a"], "belongs to another rater"),
        (["--name", "mine", "--base", "nobody"], "no trained judge 'nobody'"),
        (["--name", "mine", "--from", "nobody"], "no rater 'nobody'"),
        (["--name", "mine", "--from", "local"], "is an embedded judge, and training"),
        (["--name", "mine"], "never used for training"),
    ],
)
def test_mistakes_are_named_and_nothing_is_saved(store, cli, arguments, message):
    add(store, THINGS[:1], "test")
    store.claim_name("local", EmbeddedJudge().info)
    result = cli("train", *arguments)
    assert result.code == 2
    assert message in result.err
    assert not list(store.folder.glob("**/*.npz"))


def test_without_labels_it_says_how_to_get_them(cli):
    result = cli("train", "--name", "mine")
    assert result.code == 2
    assert "annotate push" in result.err
