from pathlib import Path

from tests.support import EXAMPLES, read_lines, write_lines


def test_run_goes_from_a_file_to_a_leaderboard_a_report_and_a_draft(cli):
    result = cli("run", EXAMPLES / "traces.jsonl")
    places = dict(
        line.split(":", 1) for line in result.out.splitlines() if line.startswith(("Report", "Draft"))
    )
    assert result.code == 0
    assert "example-verbose" in result.out
    assert "Judging: 28/28" in result.err
    assert "example-verbose" in Path(places["Report"].strip()).read_text(encoding="utf-8")
    assert cli("verify", places["Draft dataset"].strip()).code == 0


def test_a_bad_record_is_named_and_the_rest_is_run(cli, tmp_path):
    good = read_lines(EXAMPLES / "traces.jsonl")[:2]
    result = cli("run", write_lines(tmp_path / "mixed.jsonl", [good[0], {"question": "Why?"}, good[1]]))
    assert result.code == 1
    assert "mixed.jsonl, line 2" in result.err
    assert cli("status", "--json").json["raters"][0]["annotations"] == 2


def test_run_prints_a_short_summary_that_fits_80_columns(cli):
    lines = cli("run", EXAMPLES / "traces.jsonl").out.splitlines()
    assert lines[0] == f"Imported 28 traces from {EXAMPLES / 'traces.jsonl'}."
    assert lines[1] == "local: judged 28 traces."
    summary = lines[2 : next(i for i, line in enumerate(lines) if line.startswith("Report"))]
    assert max(map(len, summary)) <= 80
    notes = [line for line in summary if line.startswith("•")]
    assert len(notes) == 2
    assert "Not ranked" in notes[0] and "No person has checked the judge" in notes[1]


def test_run_names_only_the_columns_that_it_guessed(cli, tmp_path):
    record = {"prompt": "What is 6 times 7?", "mine": "6 times 7 is 42.", "response": "42", "reference": "42"}
    file = write_lines(tmp_path / "own.jsonl", [record])
    result = cli("run", file, "--map", "reasoning=mine", "--model", "m")
    assert result.out.splitlines()[1].startswith("Read question from prompt. If that is wrong, use --map")
