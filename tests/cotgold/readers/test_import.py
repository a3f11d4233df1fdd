"""The `import` command: ids, reruns, sources, messages and exit codes."""

import gzip
import io
import json
import socket
import sys

import pytest

from cotgold.importing import traces as importing
from cotgold.importing.traces import import_traces
from cotgold.store import Store
from schemas.trace import MAX_TEXT_CHARS, Trace
from tests.support import DATA, EXAMPLES, needs_data, read_lines, write_lines


def record(n=1, **more):
    return {"question": f"Question {n}?", "reasoning": f"Thought {n}.", "model": "m", "reference": "1"} | more


@pytest.fixture
def file(tmp_path):
    return lambda *records, name="t.jsonl": write_lines(tmp_path / name, records)


def test_the_summary_names_columns_and_counts_and_a_rerun_changes_nothing(cli, file):
    path = file({"Problem": "q", "output": "<think>a</think>1", "answer": "1", "domain": "math"})
    first, again = (cli("import", path, "--model", "m") for _ in range(2))
    assert (first.code, again.code) == (0, 0)
    assert first.out.splitlines() == [
        f"{path} (JSON Lines): 1 stored",
        "  columns: domain; model from --model; question from Problem; reasoning, response from output; "
        "reference from answer",
        "Traces: 1 stored, 0 already there, 0 skipped.",
    ]
    assert again.out.endswith("Traces: 0 stored, 1 already there, 0 skipped.\n")
    assert "Warning" not in first.err + again.err


def test_a_bad_record_is_named_by_file_line_and_field_and_the_good_are_kept(cli, store, file):
    bad = [record(reasoning=" "), record(domain="cooking"), record(question={"a": 1}), record(summarised="?")]
    bad += [{"reasoning": "r"}, record(reasoning=7), record(id="x" * 501), "text"]
    path = file(record(1), *bad, record(2))
    result = cli("import", path)
    assert (result.code, len(store.trace_ids())) == (1, 2)
    fields = "reasoning:", "domain:", "question:", "summarised:", "question:", "reasoning:", "id:", "'text'"
    for line, field in enumerate(fields, 2):
        assert f"{path}, line {line}: {field}" in result.err
    problems = cli("import", path, "--json").json["sources"][0]["problems"]
    assert (len(problems), problems[1]["where"], problems[1]["field"]) == (8, "line 3", "domain")


def test_many_like_faults_do_not_hide_another(cli, file):
    result = cli("import", file(record(), *[record(reasoning="")] * 200, record(domain="x")))
    assert "line 202: domain" in result.err
    assert "190 more" in result.err


def test_an_unusable_source_exits_2_and_the_others_are_stored(cli, store, file):
    result = cli("import", file({"a": 1}, {"a": 2}, name="bad.jsonl"), file(record()))
    assert (result.code, len(store.trace_ids())) == (2, 1)
    assert "bad.jsonl, line 1: question: is missing" in result.err


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--map", "question"], "FIELD=COLUMN"),
        (["--map", "qestion=a"], "Did you mean --map question=a"),
        (["--map", "a=question"], "--map question=a"),
        (["--domain", "art"], "math, general, programming or pcb"),
        (["--encoding", "rot13"], "not the name of a text encoding"),
        (["--model", "x" * 501], "500"),
    ],
)
def test_a_wrong_option_stores_nothing(cli, store, file, arguments, says):
    result = cli("import", file({"question": "q", "reasoning": "r"}), *arguments)
    assert (result.code, store.trace_ids()) == (2, [])
    assert says in result.err


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("owner/name", "write hf:owner/name"),
        ("data/traces.jsonl", "Check the path"),
        ("t.jsnol", "Did you mean t.jsonl"),
        ("https://huggingface.co/datasets/owner/name", "write hf:owner/name"),
        ("https://example.org/t.jsonl", "Download it"),
    ],
)
def test_a_mistyped_path_never_reaches_the_network(cli, store, file, monkeypatch, tmp_path, name, says):
    monkeypatch.chdir(tmp_path)
    for call in ("socket", "getaddrinfo"):
        monkeypatch.setattr(socket, call, lambda *_, **__: pytest.fail("a connection was attempted"))
    result = cli("import", file(record()), name)
    assert (result.code, store.trace_ids()) == (2, [])
    assert says in result.err


def test_a_folder_gives_its_trace_files_and_passes_over_the_rest(cli, store, save, tmp_path):
    save("in/a.jsonl", json.dumps(record(1)))
    save("in/deep/b.CSV", "question,reasoning\nq,r\n")
    save("in/labels.jsonl", json.dumps({"trace_id": "t", "nodes": []}))
    for name in ("config.json", ".hidden/c.jsonl", "README.md", "~$open.xlsx"):
        save(f"in/{name}", '{"seed": 1}')
    result = cli("import", tmp_path / "in", tmp_path / "in" / "a.jsonl")
    assert (result.code, len(store.trace_ids())) == (0, 2)
    assert result.err.count("Ignored") == 2
    assert "duplicate" not in result.err
    assert "import-labels" in cli("import", tmp_path / "in" / "labels.jsonl").err


def test_a_release_is_pointed_to_its_own_command(cli, save, tmp_path):
    save("1.0.0/release.json", "{}")
    for source in (save("1.0.0/gold/test.parquet", "PAR1"), tmp_path / "1.0.0"):
        result = cli("import", source)
        assert result.code == 2
        assert "cotgold import-release" in result.err


def test_standard_input(cli, store, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(record()).encode())))
    assert cli("import", "-").code == 0
    assert len(store.trace_ids()) == 1


def test_the_exchange_format_passes_through_untouched(load):
    line = {
        "id": "a",
        "question": " q\r\n",
        "reasoning": "\n<think> r\r\n</think> ",
        "response": " </think>x\n",
    }
    line |= {"reference": " 016", "source_correct": True, "tags": {"a": [1]}}
    assert load(line).trace == Trace(**line)


def test_an_export_imports_as_unchanged_whatever_its_metadata_is_called(cli, store, tmp_path):
    metadata = {"answer": "7", "output": "x", "messages": [], "domain": "art", "level": 3, "gap": None}
    store.add_traces([Trace(question="q", reasoning="N/A", reference="", difficulty="3", metadata=metadata)])
    store.add_traces([Trace(id=" 1", question="q", reasoning="r", metadata={"sample": 1, "metadata": 2})])
    cli("import", EXAMPLES / "traces.jsonl")
    cli("export", "--traces", "-o", out := tmp_path / "out.jsonl")
    assert cli("import", out, "--json").json["unchanged"] == len(store.trace_ids())
    with Store(tmp_path / "other") as other:
        import_traces(other, [out])
        assert list(other.traces()) == list(store.traces())


def test_an_exported_line_without_its_question_is_skipped(load):
    kept, emptied = (Trace(id=name, question="q", reasoning=name).to_exchange() for name in "ab")
    imported = load(kept, emptied | {"question": "", "question_id": ""})
    assert imported.values("id") == ["a"]
    assert imported.problems == [("line 2", "question", "is empty; give the question")]


def test_the_same_id_with_different_text_is_refused(load, store):
    load(record(id="a"))
    imported = load(
        record(id="a", reasoning="Changed."), record(2, id="b"), record(2, id="b", reasoning="Too.")
    )
    assert [problem[:2] for problem in imported.problems] == [
        ("line 1", "reasoning"),
        ("line 3", "reasoning"),
    ]
    assert [trace.reasoning for trace in store.traces()] == ["Thought 1.", "Thought 2."]


NUMBERED = [record(n, id=n, model=model, reasoning=f"{model} on {n}") for model in "ab" for n in (1, 2)]


def test_an_id_that_repeats_under_several_models_numbers_the_questions(load, store):
    imported = load(*NUMBERED)
    assert (len(imported.traces), imported.problems) == (4, [])
    assert [metadata["source_id"] for metadata in imported.values("metadata")] == ["1", "2", "1", "2"]
    assert len(set(imported.values("question_id"))) == 2
    assert "numbers the questions" in imported.warnings
    assert load(*NUMBERED[:2]).report.unchanged == 2
    assert len(store.trace_ids()) == 4


def test_such_ids_may_come_one_model_at_a_time(load, store):
    load(*NUMBERED[:2])
    assert load(*NUMBERED[2:]).report.stored == 2
    assert load(*NUMBERED).report.unchanged == 4
    assert len(store.trace_ids()) == 4


def test_such_ids_may_repeat_under_numbered_samples(load):
    assert load(*(record(id=1, sample=n) for n in range(3))).report.stored == 3


def test_otherwise_the_refusal_names_an_option_that_makes_no_copies(load, store):
    records = record(id=1), record(id=1, reasoning="Again.")
    assert "--map id=" in load(*records).problems[0].message
    for columns in ({"id": ""}, {"id": ""}):
        assert load(*records, columns=columns).problems == []
    assert sorted(trace.reasoning for trace in store.traces()) == ["Again.", "Thought 1."]


def test_naming_the_model_later_mends_the_traces(load, store):
    bare = {"question": "q", "reasoning": "r"}
    assert "model=NAME" in load(bare).warnings
    assert load(bare, model="m").report.updated == 1
    assert (load(bare, model="m").report.unchanged, load(bare).report.unchanged) == (1, 1)
    assert [trace.model for trace in store.traces()] == ["m"]


def test_correcting_a_models_name_makes_no_copy(load, store):
    load(record(id="a", model="tpyo"))
    assert load(record(id="a", model="typo")).values("id", "model") == [("a", "typo")]


def test_samples_with_the_same_text_stay_apart(load, save):
    imported = load(record(seed=1), record(seed=2), record(), record(), record(question_id="x"))
    assert imported.report.stored == 5
    assert "4 duplicate traces" in imported.warnings
    as_table = save("other.csv", "question,reasoning,model,reference,Seed\nQuestion 1?,Thought 1.,m,1,2.0\n")
    assert load(as_table).values("id") == imported.values("id")[1:2]


def test_a_repeated_record_is_stored_once_and_never_flips(load):
    records = record(id="a", note=1), record(id="a", note=2)
    assert "line 2: a duplicate" in load(*records).warnings
    again = load(*records)
    assert (again.report.unchanged, again.traces[0].metadata) == (2, {"note": 1})


@pytest.mark.parametrize("between", [0, 200])
def test_a_second_reference_for_one_id_is_skipped_and_never_flips(load, store, between):
    others = [record(n + 2, id=f"other-{n}") for n in range(between)]
    records = record(id="a", reference="4"), *others, record(id="a", reference="5")
    for stored in (between + 1, 0):
        imported = load(*records)
        assert (imported.report.stored, imported.report.updated) == (stored, 0)
        assert [problem[:2] for problem in imported.problems] == [(f"line {between + 2}", "reference")]
        assert "'a'" in imported.problems[0].message
        assert store.trace("a").reference == "4"


def test_a_refused_record_does_not_stand_in_the_way_of_the_stored_one(load):
    load(record(id="a"))
    imported = load(record(id="a", reasoning="Changed."), record(id="a"))
    assert (imported.report.unchanged, [problem.where for problem in imported.problems]) == (1, ["line 1"])


def test_an_answer_beside_a_label_may_be_the_models_own(load):
    row = {"question": "q", "response": "<think>Hm.</think>5", "answer": "5"}
    assert "{'reference': 'label'}" in load(row | {"label": "4"}).warnings
    assert "{'reference': 'label'}" not in load(row | {"label": True}).warnings


def test_options_that_the_question_lacks_are_warned_of(load):
    assert "choices has options" in load(record(1, choices=["Argon", "Neon"])).warnings
    assert "options" not in load(record(2, question="Argon or Neon?", choices=["Argon", "Neon"])).warnings


def test_duplicates_and_conflicting_references_are_found_across_imports(load):
    assert load(record(1, id="a"), record(2, id="b")).warnings == ""
    warnings = load(record(1, id="c"), record(2, id="d", reasoning="Other.", reference="9")).warnings
    assert "1 duplicate trace has" in warnings and "a = c" in warnings
    assert "1 question has conflicting references" in warnings and "'9' in d and '1' in b" in warnings


def test_the_longest_trace_is_stored_and_a_longer_one_is_refused(load):
    imported = load(record(reasoning="x" * MAX_TEXT_CHARS), record(reasoning="x" * (MAX_TEXT_CHARS + 1)))
    assert len(imported.traces) == 1
    assert "limit is 5,000,000" in imported.problems[0].message


def test_what_no_database_can_hold_is_replaced_one_for_one(load):
    assert load(record(reasoning="a\x00b\ud83d")).trace.reasoning == "a\ufffdb\ufffd"
    assert load(record(reasoning="a\x00b\ud83d")).report.unchanged == 1


@pytest.mark.parametrize("stop_after", [2, 4])
def test_an_interrupted_import_keeps_what_it_reported_and_a_rerun_finishes(
    store, file, tmp_path, monkeypatch, stop_after
):
    monkeypatch.setattr(importing, "_BATCH_TRACES", 2)
    path = file(*NUMBERED, record(time=1), record(time=2))

    def interrupt(what, done, total):
        if done == stop_after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_traces(store, [path], progress=interrupt)
    assert len(store.trace_ids()) == stop_after
    import_traces(store, [path])
    with Store(tmp_path / "unbroken") as unbroken:
        import_traces(unbroken, [path])
        assert list(store.traces()) == list(unbroken.traces())


def test_what_precedes_the_damage_in_an_archive_is_kept(cli, store, save):
    text = "".join(json.dumps(record(n, reasoning=f"{n} " * 3000)) + "\n" for n in range(40))
    result = cli("import", save("t.jsonl.gz", gzip.compress(text.encode())[:-60]))
    assert result.code == 2
    assert "incomplete" in result.err
    assert 30 < len(store.trace_ids()) < 40


@needs_data
def test_all_the_real_traces_import_as_they_are(store):
    paths = [*DATA.glob("traces/*.jsonl"), *DATA.glob("human/*.traces.jsonl")]
    report = import_traces(store, paths)
    assert (report.stored, report.skipped) == (3035 + 41, 0)
    expected = sorted((Trace(**line) for path in paths for line in read_lines(path)), key=lambda t: t.id)
    assert [trace.id for trace, line in zip(store.traces(), expected, strict=True) if trace != line] == []
