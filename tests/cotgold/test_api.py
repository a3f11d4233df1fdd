import inspect
import re
from importlib.metadata import version
from operator import attrgetter

import pytest
from pydantic import ValidationError
from typer.main import get_command

import cotgold
from cotgold.advice import for_python, keyword_of
from cotgold.cli import app
from scripts.llm_stand_in import StandIn, read_pairs
from tests.agreement.raters import audit, judging, rate
from tests.cotgold.judges import ObedientJudge
from tests.support import EXAMPLES, ROOT


def test_every_public_name_loads():
    assert [getattr(cotgold, name).__name__ for name in dir(cotgold)] == sorted(cotgold.__all__)
    assert not hasattr(cotgold, "Store")


def test_the_documented_examples_run(tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    for code in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/reference/api.md").read_text(encoding="utf-8"), re.S
    ):
        exec(code, {"__name__": "example"})
    lines = capsys.readouterr().out.splitlines()
    assert "28 stored, 28 judged, 0 failed" in lines and lines[-1] == "fail"
    assert (tmp_path / "my-workspace/releases/0.1.0/README.md").is_file()


def test_the_api_gives_the_commands_figures(cli):
    with cotgold.Workspace() as workspace:
        workspace.import_traces(EXAMPLES / "traces.jsonl")
        workspace.import_labels(EXAMPLES / "annotations.jsonl")
        board = workspace.leaderboard().model_dump(mode="json")
        assert workspace.raters() == ["example-labels"]
        assert workspace.judge_leaderboard().rows == ()
    assert board == cli("leaderboard", "--json").json


def test_a_clash_or_an_unknown_id_raises_and_the_rest_is_kept():
    first, clash, other = (cotgold.Trace(id=i, question="q", reasoning=r) for i, r in ("ax", "ay", "bz"))
    with cotgold.Workspace() as workspace:
        with pytest.raises(cotgold.CotgoldError, match="'a' is already stored"):
            workspace.add_traces([first, clash, other])
        assert list(workspace.traces()) == [first, other]
        with pytest.raises(cotgold.CotgoldError, match="no trace 'c'"):
            workspace.judge(ids=["a", "c"])


@pytest.fixture
def labelled_workspace():
    with cotgold.Workspace() as workspace:
        workspace.import_traces(EXAMPLES / "traces.jsonl")
        workspace.import_labels(EXAMPLES / "annotations.jsonl")
        yield workspace


def test_a_judge_object_is_validated_as_its_stored_work_is(labelled_workspace):
    workspace, options = labelled_workspace, {"gold": "example-labels", "thresholds": {"label_kappa": 0.5}}
    cost = workspace.validate(ObedientJudge(), dry_run=True, **options)
    assert workspace.raters() == ["example-labels"]
    result = workspace.validate(ObedientJudge(), **options)
    assert result.judge.name == "obedient"
    assert len(list(workspace.annotations("obedient"))) == result.traces == cost.runs[0].traces < 28
    assert result.figures == workspace.validate("obedient", **options).figures

    changed = ObedientJudge()
    changed.info = changed.info.replace(settings={"version": 2})
    assert workspace.validate(changed, **options).judge.name == f"obedient-{changed.info.fingerprint[:6]}"


def test_repeats_of_a_loaded_llm_judge_use_no_cached_reply(labelled_workspace, monkeypatch):
    options = {"gold": "example-labels", "thresholds": {"label_kappa": 0.5}, "limit": 3}
    with StandIn(read_pairs([EXAMPLES / "traces.jsonl"], EXAMPLES / "annotations.jsonl")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        judge = cotgold.load_judge("openai:stand-in")
        labelled_workspace.validate(judge, **options)
        calls = len(server.requests)
        labelled_workspace.validate(judge, repeats=2, **options)
        assert len(server.requests) == 3 * calls > 0


def commands(group=None, name=""):
    for word, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{word} ")
        else:
            yield name + word, command


def test_every_flag_has_a_keyword():
    workspace = cotgold.Workspace()
    others = {
        "import": [workspace.import_traces],
        "leaderboard": [workspace.leaderboard, workspace.judge_leaderboard],
        "agree": [workspace.agree, cotgold.render],
        "prompts": [cotgold.copy_prompts],
        "verify": [cotgold.verify],
    }
    # These choose the workspace, or how the result is printed, which `cotgold.render` does.
    elsewhere = {"--workspace", "--json", "--markdown"}
    missing, checked = [], 0
    for name, command in commands():
        path = name.replace("annotate ", "audit.").replace("-", "_")
        functions = others.get(name) or [attrgetter(path)(workspace)]
        keywords = {keyword for function in functions for keyword in inspect.signature(function).parameters}
        flags = {p.opts[0] for p in command.params if p.opts[0].startswith("--")} - elsewhere
        missing += [f"{name} {flag}" for flag in flags if keyword_of(flag) not in keywords]
        checked += len(flags)
    assert missing == [] and checked > 100


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda w: w.judge(worker=2), "Did you mean 'workers'"),
        (lambda w: w.judge(limit=0), "limit cannot be 0"),
        (lambda w: w.judge(object()), "judge cannot be <object"),
        (lambda w: w.judge(sep_mode="loose"), "it must be 'default' or 'strict'"),
        (lambda w: w.agree("a"), "missing a required argument"),
        (lambda w: w.agree("a", "b", resamples=-1), "resamples cannot be -1"),
        (lambda w: w.validate("a", thresholds={"label_kappa": "high"}), "thresholds cannot be 'high'"),
        (lambda w: w.add_traces([{"question": "q"}]), "traces cannot be"),
        (lambda w: w.import_traces(None), "sources cannot be None"),
        (lambda w: w.leaderboard(min_questions=0), "min_questions cannot be 0"),
        (lambda w: w.audit.plan(0), "`hours` must be above 0"),
        (lambda w: cotgold.Workspace(3), "folder cannot be 3"),
        (lambda w: cotgold.measure("trace", None), "trace cannot be 'trace'"),
        (lambda w: cotgold.score("", "<think>a</think>b"), "question"),
        (lambda w: cotgold.load_judge().annotate("text"), "trace cannot be 'text'"),
        (lambda w: cotgold.Trace("q", "r"), "Trace(question=...)"),
        (lambda w: w.release("1", titel="x"), "Workspace.release: "),
        (lambda w: cotgold.Node(start="0", end=1), "start"),
        (lambda w: w.export("out.jsonl"), "one of `traces=True`, `by=NAME`"),
        (lambda w: w.release("1", public=True), "Add `push='OWNER/NAME'`"),
        (lambda w: w.report(), "`Workspace.run(FILE)`, or `Workspace.judge`"),
    ],
)
def test_a_wrong_argument_is_a_cotgold_error_that_names_no_flag(call, words):
    with cotgold.Workspace() as workspace, pytest.raises(cotgold.CotgoldError) as raised:
        call(workspace)
    assert words in str(raised.value) and "--" not in str(raised.value)


def test_errors_that_were_pydantics_or_pythons_still_are():
    with pytest.raises(ValidationError, match="reasoning"):
        cotgold.Trace(question="q", reasoning=" ")
    with pytest.raises(TypeError):
        cotgold.Workspace().agree("a")


def test_notes_and_warnings_name_flags_for_a_command_and_keywords_for_python(cli, store, caplog):
    rate(store, "person", range(6), **audit())
    rate(store, "person", range(6, 12), **audit("assisted"))
    rate(store, "judge", range(12), 0.7, **judging())
    workspace = cotgold.Workspace()
    notes = " ".join(workspace.validate("judge", split="all", thresholds={"label_kappa": 0}).notes)
    assert "Add `assisted=True` to use that gold" in notes and "--" not in notes
    workspace.report()
    assert "`Workspace.report(licensed_only=True)`" in caplog.text
    assert (
        "Add --assisted to use that gold"
        in cli("validate", "judge", "--split", "all", "--min", "label_kappa=0").out
    )
    assert re.search("`cotgold report -w .* --licensed-only`", cli("report").err)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "Add --name local-v2 to keep both, or --redo.",
            "Add `name='local-v2'` to keep both, or `redo=True`.",
        ),
        ("Choose another --name.", "Choose another `name`."),
        (
            "Give --map question=a.b --map 'response=my reply'.",
            "Give `columns={'question': 'a.b', 'response': 'my reply'}`.",
        ),
        ("Set --min label_kappa=0.6, or use -o.", "Set `thresholds={'label_kappa': 0.6}`, or use `out`."),
        (
            "Run `cotgold annotate push --name bo --redo`.",
            "Run `Workspace.audit.push(name='bo', redo=True)`.",
        ),
        ("No rater '--name'. Run `lm_eval --name x` with --log_samples.", None),
    ],
)
def test_advice_is_rewritten_and_users_text_is_not(message, expected):
    keywords = {"name": False, "redo": True, "columns": False, "thresholds": False, "out": False}
    assert for_python(message, keywords) == (expected or message)


def test_results_print_briefly_and_become_data_frames(tmp_path):
    with cotgold.Workspace() as workspace:
        run = workspace.run(EXAMPLES / "traces.jsonl")
        workspace.import_labels(EXAMPLES / "annotations.jsonl")
        agreed = workspace.agree("example-labels", "local", resamples=100)
        trace, annotation = next(workspace.annotations("local"))
        built = workspace.build_release("1", authors="A Lab")
        results = [
            *(run, run.imported, run.judged, run.leaderboard, agreed, annotation, built),
            cotgold.measure(trace, annotation),
            cotgold.verify(built.folder),
            workspace.status(),
            workspace.judge_leaderboard("example-labels"),
            workspace.validate("local", gold="example-labels", thresholds={"label_kappa": 0}, resamples=0),
            workspace.audit.plan(1, annotators=["a", "b"]),
            workspace.audit.push(count=4, to_files=tmp_path / "tasks"),
            workspace.audit.status(),
            workspace.audit.adjudicate(to_files=tmp_path / "tasks"),
        ]
        assert trace.id in str(workspace.show(trace.id))
    for result in results:
        assert getattr(cotgold, type(result).__name__) is type(result)
        assert len(repr(result)) < 500 and str(result) == repr(result) and len(result.to_pandas())
    assert built.manifest.publisher.authors == ("A Lab",)
    row, figure = run.leaderboard.to_pandas().iloc[0], run.leaderboard.overall.rows[0].figures["r"]
    assert (row["domain"], row["r"], row["r_low"], row["r_traces"]) == (
        "all",
        figure.value,
        figure.low,
        figure.traces,
    )
    kappa = agreed.to_pandas().set_index("figure").loc["label_kappa"]
    assert (kappa["value"], kappa["high"]) == (agreed.label_kappa.value, agreed.label_kappa.high)
    assert f"label_kappa={kappa['value']:.3f} ({kappa['low']:.3f} to " in repr(agreed)
    assert cotgold.__version__ == version("cotgold")
