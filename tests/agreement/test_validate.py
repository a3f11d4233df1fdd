import pytest

from agreement.gate import GateSettings, against_baseline
from agreement.intervals import NO_SPREAD, TOO_FEW
from agreement.records import Scope
from agreement.splits import join_questions, remember_splits
from agreement.two_raters import score_judge
from agreement.validation import added_notes
from cotgold import Workspace
from judger.names import default_judge
from release.material import ReleaseChoice, gather
from schemas.annotation import Failure
from schemas.estimate import Estimate
from schemas.protocols import no_progress
from scripts.llm_stand_in import StandIn, read_pairs
from tests.agreement.raters import audit, judging, rate
from tests.support import EXAMPLES

DEV, TEST = range(40), range(40, 50)
BOTH = range(50)


def validate(store, judge, **options):
    with Workspace(store.folder) as workspace:
        return workspace.validate(judge, **options)


@pytest.fixture
def gold(store):
    """Blind gold on 40 dev and 10 test traces, and a baseline named `old`."""
    rate(store, "person", BOTH, **audit())
    rate(store, "old", BOTH, 0.7, **judging("old"))
    remember_splits(store, {h.question_id: "dev" if int(h.id[1:]) in DEV else "test" for h in store.heads()})


@pytest.mark.parametrize(
    ("value", "low", "high", "reason", "families", "outcome", "better", "more"),
    [
        (0.05, 0.01, 0.09, None, 50, "pass", True, None),
        (0.0, -0.029, 0.03, None, 50, "pass", False, None),
        (-0.015, -0.02, -0.01, None, 50, "pass", False, None),
        (-0.03, -0.05, -0.01, None, 50, "fail", False, None),
        (0.0, -0.06, 0.06, None, 50, "undecided", False, 360),
        (-0.04, -0.12, 0.04, None, 50, "undecided", False, 360),
        (0.5, None, None, TOO_FEW, 4, "undecided", False, 6),
        (0.0, None, None, NO_SPREAD, 9, "undecided", False, 1),
        (0.0, None, None, NO_SPREAD, 50, "pass", False, None),
        (0.2, None, None, NO_SPREAD, 6, "undecided", False, 4),
        (0.2, None, None, NO_SPREAD, 10, "pass", True, None),
        (-1.0, None, None, NO_SPREAD, 6, "fail", False, None),
        (None, None, None, "one category", 50, "undecided", False, None),
    ],
)
def test_the_rule(value, low, high, reason, families, outcome, better, more):
    counts = dict.fromkeys(("traces", "questions", "families", "effective_families"), families)
    change = Estimate(value=value, low=low, high=high, reason=reason)
    check = against_baseline(change, Scope(**counts, shortest=1, longest=9), GateSettings())
    assert (check.outcome, check.better, check.more_traces) == (outcome, better, more)


@pytest.mark.parametrize(
    ("skill", "seed", "code", "words"),
    [
        (0.95, None, 0, "Better than the baseline"),
        (0.7, "old", 0, "the same as the baseline's"),
        (0.4, None, 1, "Worse than the baseline"),
        (0.68, None, 3, "more gold traces"),
    ],
)
def test_exit_codes(store, gold, cli, skill, seed, code, words):
    rate(store, "new", BOTH, skill, seed=seed)
    result = cli("validate", "new", "--baseline", "old")
    assert result.code == code and words in result.out


@pytest.mark.parametrize(("least", "code"), [("0.5", 0), ("0.9", 1), (None, 3)])
def test_thresholds_need_no_baseline(store, gold, cli, least, code):
    own = validate(store, "old", thresholds={"label_kappa": 0}).figures["label_kappa"].judge
    result = cli("validate", "old", "--min", f"label_kappa={least or own.value - 0.001}", "--json")
    assert (result.code, result.json["baseline"]) == (code, None)


@pytest.mark.parametrize(("traces", "outcome"), [(5, "undecided"), (9, "undecided"), (10, "pass")])
def test_a_perfect_score_on_a_few_questions_does_not_pass_a_threshold(store, gold, traces, outcome):
    rate(store, "new", BOTH)
    result = validate(store, "new", thresholds={"label_kappa": 0.99}, limit=traces)
    assert (result.figures["label_kappa"].judge.value, result.outcome) == (1, outcome)


@pytest.mark.parametrize("resamples", [0, 1, 2])
def test_too_few_resamples_never_pass(store, gold, resamples):
    rate(store, "new", BOTH, 0.95)
    assert validate(store, "new", baseline="old", resamples=resamples).outcome == "undecided"


def test_a_missed_threshold_fails_a_better_judge(store, gold):
    rate(store, "new", BOTH, 0.9)
    result = validate(store, "new", baseline="old", thresholds={"path_kappa": 0.99})
    assert (result.better, result.outcome) == (True, "fail")


def test_failures_count_against_the_judge_and_a_gap_in_the_baseline_does_not_help_it(store, gold):
    rate(store, "new", range(30), 0.7, seed="old", **judging("new"))
    store.add_failures([Failure(trace_id="t30", annotator="new", stage="link", reason="no")])
    result = validate(store, "new", baseline="old")
    assert (result.outcome, result.traces, result.judge.unanswered) == ("fail", 40, 10)
    assert (len(result.worsened), result.improved) == (10, ())
    assert (result.judge.usage.cost, result.baseline.usage.cost) == (15, 20)
    assert validate(store, "old", baseline="new").traces == 31


def test_questions_that_either_judge_was_trained_on_are_left_out(store, gold):
    rate(store, "new", range(30), **judging("new", seen=True))
    rate(store, "new", range(30, 50), 0.2, **judging("new"))
    result = validate(store, "new", baseline="old")
    assert (result.outcome, result.traces, validate(store, "old", baseline="new").traces) == ("fail", 10, 10)


def test_each_look_at_the_test_split_is_recorded(store, gold, cli):
    def look(*split):
        found = cli("validate", "old", "--min", "label_kappa=0", "--json", *split).json
        return found["traces"], found["test_looks"]

    assert [look(), look("--split", "test"), look("--split", "all")] == [(40, None), (10, 1), (50, 2)]
    join_questions(store, [store.trace(i).question_id for i in ("t0", "t40")])
    assert look("--split", "test") == (9, 3)


def test_assisted_gold_takes_a_flag_and_names_its_seeder(store, cli):
    rate(store, "old", BOTH, 0.7)
    rate(store, "new", BOTH, 0.7)
    rate(store, "person", BOTH, 0.7, seed="old", **audit("assisted", seeded_by="old"))
    refused = cli("validate", "new", "--baseline", "old")
    assert refused.code == 2 and "--assisted" in refused.err
    out = cli("validate", "new", "--baseline", "old", "--assisted").out
    assert "old made the pre-labels" in out and "do not validate a judge" in out


@pytest.mark.parametrize(
    ("kind", "warning"), [("human", "do not say whether the annotators saw"), ("model", "silver labels")]
)
def test_imported_labels_work_with_a_warning(store, cli, kind, warning):
    rate(store, "labels", BOTH, kind=kind, scheme="episodes")
    rate(store, "old", BOTH, 0.5, scheme="episodes")
    rate(store, "new", BOTH, 0.9, scheme="episodes")
    result = cli("validate", "new", "--baseline", "old", "--gold", "labels")
    assert result.code == 0 and warning in result.out
    assert cli("validate", "new", "--gold", "labels").code == 3


def test_markdown_keeps_names_as_text(store, gold, cli):
    rate(store, "a|<b>@c", BOTH, 0.95)
    out = cli("validate", "a|<b>@c", "--baseline", "old", "--markdown").out
    assert "a cached reply takes no time" in out
    assert out.startswith("### PASS: a\\|&lt;b&gt;\\@c\n") and "<b>" not in out
    assert "| Figure | Judge | Baseline | Change |" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nobody"], "raters are: old, person"),
        (["old", "--gold", "nobody"], "no rater 'nobody'"),
        (["old", "--gold", "no/folder"], "no/folder@VERSION"),
        (["old", "--gold", "old"], "cannot be scored against them"),
        (["old", "--primary", "r_bias"], "Use one of"),
        (["old", "--margin", "nan"], "margin"),
        (["old", "--min", "0.6"], "FIGURE=VALUE"),
        (["old", "--min", "label_kappa=60"], "from -1 to 1"),
        (["old", "--repeats", "1"], "TOML"),
        (["old", "--json", "--markdown"], "Choose one"),
    ],
)
def test_mistakes(gold, cli, arguments, message):
    result = cli("validate", *arguments)
    assert result.code == 2 and message in result.err


@pytest.fixture
def examples(cli):
    cli("import", EXAMPLES / "traces.jsonl")
    cli("import-labels", EXAMPLES / "annotations.jsonl")


def test_an_edited_prompt_is_run_under_its_own_name_and_repeats_pass_the_cache(
    examples, store, cli, tmp_path, monkeypatch
):
    with StandIn(read_pairs([EXAMPLES / "traces.jsonl"], EXAMPLES / "annotations.jsonl")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        cli("prompts", tmp_path / "mine", "--model", "any")
        command = ("validate", tmp_path / "mine" / "judge.toml", "--gold", "example-labels", "--json")
        first = cli(*command).json
        calls = len(server.requests)
        assert (first["judge"]["name"], first["baseline"]["name"]) == ("mine", "local")
        assert len(store.annotated_ids("mine")) == first["traces"] < 28
        assert cli(*command).json["figures"] == first["figures"] and len(server.requests) == calls

        repeated = cli(*command, "--repeats", "1").json["repeatability"]
        assert len(server.requests) > 1.9 * calls
        assert repeated["agreement"]["label_kappa"]["value"] == pytest.approx(1)

        prompt = tmp_path / "mine" / "classify.md"
        prompt.write_text("Take care.\n" + prompt.read_text(encoding="utf-8"), encoding="utf-8")
        edited = cli(*command, "--baseline", "mine").json
    assert (
        edited["judge"]["name"].startswith("mine-")
        and edited["figures"]["mean_kappa"]["difference"]["value"] == 0
    )


def test_a_release_is_gold_in_a_new_workspace(examples, store, cli, tmp_path):
    assert cli("release", "1.0", "-o", tmp_path / "release").code == 0
    command = ("validate", "local", "--min", "label_kappa=0.99", "--json")
    there = cli(*command, "--gold", tmp_path / "release", "-w", tmp_path / "new")
    here = cli(*command, "--gold", "example-labels")
    assert there.code == here.code == 1
    assert there.json["figures"] == here.json["figures"] and there.json["basis"] == "silver"


@pytest.mark.parametrize("dodge", [{"layers": ("boundaries", "labels")}, {"scheme": "another"}])
def test_a_judge_cannot_choose_the_traces_that_it_is_scored_on(store, gold, dodge):
    rate(store, "skips", range(15))
    rate(store, "dodges", range(15))
    rate(store, "dodges", range(15, 50), 0, **dodge)
    result = validate(store, "dodges", baseline="old")
    assert (result.outcome, result.traces, result.judge.unanswered) == ("fail", 40, 25)
    assert result.figures == validate(store, "skips", baseline="old").figures
    assert score_judge(store, "dodges").figures == score_judge(store, "skips").figures
    assert validate(store, "old", baseline="dodges").traces == 15


def test_a_judge_that_never_gives_a_layer_is_scored_on_the_others(store, gold):
    rate(store, "new", BOTH, layers=("boundaries", "labels"))
    result = validate(store, "new", baseline="old", primary="label_kappa")
    assert (result.better, result.judge.unanswered) == (True, 0)


def test_no_judge_is_its_own_gold_under_another_name(store, gold, cli):
    rate(store, "copy", BOTH, 0.7, seed="old", **judging("old"))
    rate(store, "new", BOTH)
    assert (
        "cannot be scored against them"
        in cli("validate", "old", "--gold", "copy", "--min", "label_kappa=0.9").err
    )
    assert "no judge could match" in cli("validate", "new", "--gold", "copy", "--baseline", "old").err
    out = cli("validate", "copy", "--baseline", "old").out
    assert "this tests no change" in out and "stored results" in out


def test_a_release_is_not_read_for_the_baselines_own_labels(store, cli, tmp_path):
    def release(version):
        assert cli("release", version, "--include-unlicensed", "--judge", "old").code == 0
        return str(store.folder / "releases" / version)

    rate(store, "old", BOTH, 0.7, **judging("old"))
    rate(store, "new", BOTH, 0.95, **judging("new"))
    assert "no judge could match" in cli("validate", "new", "--baseline", "old", "--gold", release("1")).err
    rate(store, "third", range(45), **judging("third"))
    assert validate(store, "new", baseline="old", gold=release("2")).better


def test_a_run_on_the_gold_alone_does_not_become_the_default_judge(store, gold, cli):
    validate(store, "old")
    assert len(store.annotated_ids("local")) == 40
    assert default_judge(store, None) == "old"
    assert gather(store, ReleaseChoice(include_unlicensed=True), no_progress).judge == "old"
    validate(store, "old", split="all")
    assert default_judge(store, None) == "local"


def test_agree_validate_and_the_leaderboard_keep_to_the_strongest_basis(store, cli):
    blind, unstated = range(20), range(20, 50)
    rate(store, "person", blind, **audit())
    rate(store, "other", unstated, kind="human")
    rate(store, "judge", blind, 0.5, **judging("judge"))
    rate(store, "judge", unstated, 1, **judging("judge"))
    agreed = cli("agree", "gold", "judge", "--json").json
    gated = cli("validate", "judge", "--min", "label_kappa=0", "--split", "all", "--json").json
    board = cli("leaderboard", "judges", "--json").json
    assert agreed["label_kappa"]["value"] < 0.6
    assert (agreed["basis"], gated["basis"]) == ("blind", "blind")
    assert (agreed["traces"], gated["traces"], board["gold_traces"]) == (20, 20, 20)
    others = gated["figures"]["label_kappa"]["judge"], board["rows"][0]["figures"]["label_kappa"]
    assert [figure["value"] for figure in others] == pytest.approx([agreed["label_kappa"]["value"]] * 2)
    assert gated["left_out"] == {"not known to be labelled blind": 30}
    assert score_judge(store, "judge").label_kappa.value == pytest.approx(agreed["label_kappa"]["value"])


def test_no_change_is_described_as_a_change_and_not_as_a_value(store, gold, cli):
    rate(store, "new", BOTH, 0.7, seed="old", **judging("new"))
    out = cli("validate", "new", "--baseline", "old").out
    assert "[1] Every question gave the same change from the baseline" in out
    assert "can miss a difference that affects less than 7% of all questions" in out


def test_only_a_workspace_with_traces_of_its_own_is_told_to_use_another(store, gold):
    ids = set(store.trace_ids())
    assert "another --workspace" in added_notes(store, "open:eval", ["t0"], ids - {"t1"})[0]
    assert added_notes(store, "open:eval", ["t0"], ids) == ("Added 1 trace of open:eval to the workspace.",)
