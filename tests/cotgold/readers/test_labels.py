"""The `import-labels` command."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import DATA, EXAMPLES, labelled, needs_data, write_lines

JUDGING = {"judge": {"backend": "local", "model": "m"}}
TIER = {"origin": "assisted", "review": "single"}


@pytest.fixture
def line(store):
    """Makes a person's line for one of two stored traces, without a final verdict."""
    pairs = {
        name: labelled(
            "DIF", path=(0, 2), id=name, by="annotator-a", kind="human", reference="7", response=reply
        )
        for name, reply in (("a", "The answer is 7."), ("b", "The answer is 8."))
    }
    store.add_traces([trace for trace, _ in pairs.values()])
    return lambda name="a", **more: pairs[name][1].to_exchange() | {"final_verdict": None} | more


@pytest.fixture
def send(cli, tmp_path):
    def run(lines, *options):
        result = cli("import-labels", write_lines(tmp_path / "labels.jsonl", lines), "--json", *options)
        report = result.json
        return result.code, report, [(p["where"], p["field"]) for p in report["sources"][0]["problems"]]

    return run


def test_the_final_verdict_is_computed_only_where_absent(store, line, send):
    lines = [line("a"), line("b"), line("b", annotator="annotator-b", final_verdict="correct")]
    assert send(lines)[0] == 0
    assert [a.final_verdict for a in store.annotations("annotator-a")] == ["correct", "incorrect"]
    assert [a.final_verdict for a in store.annotations("annotator-b")] == ["correct"]
    assert send(lines)[1]["unchanged"] == 3


def test_invalid_lines_are_named_and_the_good_ones_kept(cli, store, line, send, tmp_path):
    nodes = line()["nodes"]
    bad = {
        "nodes.1": line(nodes=[nodes[0], nodes[1] | {"start": 3}, nodes[2]]),
        "nodes": line(nodes=[nodes[0], nodes[2]], path=[0, 1]),
        "nodes.0.label": line(nodes=[nodes[0] | {"label": "Musing"}, *nodes[1:]]),
        "nodes.0.start": line(nodes=[nodes[0] | {"start": "0"}, *nodes[1:]]),
        "links.0": line(links=[{"source": 0, "kind": "repeats", "target": 2}]),
        "links.0.target": line(links=[{"source": 1, "kind": "repeats", "target": "root"}]),
        "path_ends_at": line(path_ends_at="correct_answer"),
        "trace_id": line(trace_id="c"),
        "annotator_kind": {key: value for key, value in line().items() if key != "annotator_kind"},
    }
    code, _, problems = send([*bad.values(), line("b")])
    assert (code, problems) == (1, [(f"line {i}", field) for i, field in enumerate(bad, 1)])
    assert store.annotated_ids("annotator-a", valid=None) == ["b"]
    path = tmp_path / "labels.jsonl"
    assert f"{path}, line 3: nodes.0.label: 'Musing' is not a known label" in cli("import-labels", path).err


def test_warnings_are_summarised(line, send):
    warnings = send([line("a"), line("b")], "--condition", "blind")[1]["warnings"]
    assert len(warnings) == 1
    assert "line 1, nodes.1 and 1 more: an inference has no sub-label" in warnings[0]


def test_a_layer_is_not_lost_to_spelling(store, line, send):
    given = {key.upper(): value for key, value in line(path=[0.0, 2.0]).items() if key != "links"}
    code, report, _ = send([given])
    assert (code, next(store.annotations("annotator-a")).path) == (0, (0, 2))
    assert "`links` is left out" in report["warnings"][0]


def test_of_two_lines_for_one_trace_the_first_stands_on_every_import(store, line, send):
    lines = [line(), line(), line(path=[1, 2])]
    for _ in range(2):
        code, _, problems = send(lines)
        assert (code, problems) == (1, [("line 3", "trace_id")])
    assert [revision.path for revision in store.revisions("annotator-a", "a")] == [(0, 2)]
    assert send(lines[2:])[1]["updated"] == 1


def test_a_name_covers_all_lines_but_does_not_merge_two_readings(store, line, send):
    code, report, problems = send(
        [line("a"), line("b", annotator=None), line(annotator="b", path=[2])], "--name", "all"
    )
    assert (code, report["raters"], problems) == (1, ["all"], [("line 3", "trace_id")])
    assert store.annotated_ids("all") == ["a", "b"]


def test_the_name_gold_needs_a_tier(store, line, send):
    assert send([line()], "--name", "gold")[::2] == (2, [("line 1", "annotator")])
    assert send([line(annotator="gold"), line("b", annotator="gold", tier=TIER)])[0] == 1
    assert store.annotated_ids("gold") == ["b"]


def test_a_condition_is_recorded_and_a_later_import_does_not_erase_it(store, line, send):
    assert any("--condition" in warning for warning in send([line()])[1]["warnings"])
    assert send([line()], "--condition", "blind")[1]["updated"] == 1
    assert send([line()])[1]["unchanged"] == 1
    assert next(store.annotations("annotator-a")).audit.condition == "blind"


def test_a_condition_overrules_nothing(line, send):
    lines = [line(audit={"condition": "assisted"}), line(annotator="gold", tier=TIER), line("b")]
    assert send(lines, "--condition", "blind")[2] == [
        ("line 1", "audit.condition"),
        ("line 2", "tier.origin"),
    ]


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"annotator_kind": "model"}, ["--name", "annotator-a"]),
        ({"annotator_kind": "model"}, ["--name", "new", "--condition", "blind"]),
        ({"annotator_kind": "model", "tier": TIER}, ["--name", "gold"]),
        ({"annotator_kind": "judge", "audit": {"condition": "blind"}}, ["--name", "new"]),
        ({"annotator_kind": "human", "judging": JUDGING}, ["--name", "new"]),
    ],
)
def test_a_models_labels_never_become_a_persons(store, line, send, fields, options):
    send([line("a")])
    code, report, _ = send([line("b", **fields)], *options)
    assert code != 0 and report["skipped"] == 1
    assert [(rater.name, rater.annotations) for rater in store.raters()] == [("annotator-a", 1)]


def test_exported_lines_come_back_unchanged(cli, store, line, send, tmp_path):
    cli("import", EXAMPLES / "traces.jsonl")
    assert cli("import-labels", EXAMPLES / "annotations.jsonl").code == 0
    send(
        [
            line(annotator="j", annotator_kind="judge", judging=JUDGING),
            line(audit={"condition": "blind"}, x=1),
        ]
    )
    raters = store.raters()
    assert len(raters) == 3
    for rater in raters:
        cli("export", "--by", rater.name, "-o", out := tmp_path / "out.jsonl")
        assert cli("import-labels", out, "--json").json["unchanged"] == rater.annotations


def test_parquet_gives_the_same_labels_as_json_lines(cli, store, line, send, tmp_path):
    lines = [line("a"), line("b", links=None), line("a", trace_id="c")]
    pq.write_table(pa.Table.from_pylist(lines), file := tmp_path / "labels.parquet")
    result = cli("import-labels", file)
    assert result.code == 1 and f"{file}, row 3: trace_id" in result.err
    assert store.annotated_ids("annotator-a") == ["a", "b"]
    assert send([line("a"), line("b")])[1]["unchanged"] == 2

    file.write_bytes(file.read_bytes()[:-20])
    result = cli("import-labels", file)
    assert result.code == 2 and f"{file}: " in result.err and "damaged or incomplete" in result.err


@pytest.mark.parametrize(("name", "start"), [("a.csv", b"trace_id,nodes\n"), ("a.xlsx", b"PK\x03\x04\xff")])
def test_a_spreadsheet_is_refused_with_the_formats_that_work(cli, line, tmp_path, name, start):
    (tmp_path / name).write_bytes(start)
    result = cli("import-labels", tmp_path / name)
    assert result.code == 2 and "as JSON Lines or Parquet" in result.err


def test_the_wrong_kind_of_file_is_pointed_on(cli):
    result = cli("import-labels", EXAMPLES / "traces.jsonl")
    assert result.code == 2
    assert "`cotgold import -w" in result.err


@needs_data
def test_peoples_labels_in_other_schemes(cli):
    cli("import", DATA / "human")
    files = [path for path in DATA.glob("human/*.jsonl") if ".traces" not in path.name]
    result = cli("import-labels", *files, "--json")
    assert (result.code, result.json["stored"]) == (0, 68)
