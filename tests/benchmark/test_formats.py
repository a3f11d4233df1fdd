import csv
import io
import json
import re

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from benchmark import wording
from benchmark.columns import COLUMNS
from benchmark.formats import render
from benchmark.markdown import to_markdown
from benchmark.records import Figure, Missing
from benchmark.tables import flat_columns, flat_rows, to_csv
from benchmark.terminal import to_lines
from tests.benchmark.builders import board_of, fill, judged, two_models

HOSTILE = "=1+1 | <img src=x> [a](http://example.org) *b* `c` $d$ &amp; \\"
LONG = "organisation/a-very-long-model-name-深度求索-235b-a22b-thinking-2507"


def test_names_stay_text_in_markdown_and_spreadsheets():
    board = board_of([judged(HOSTILE, 1, 0.5)])
    tokens = MarkdownIt("commonmark").enable("table").parse(to_markdown(board))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} <= {"text", "strong_open", "strong_close"}
    assert HOSTILE in ["".join(child.content for child in cell) for cell in cells]
    assert next(csv.DictReader(io.StringIO(to_csv(board))))["model"] == "'" + HOSTILE


def test_flat_rows_have_their_declared_types_and_keep_negative_numbers():
    board = board_of(two_models(domain="math"))
    types, rows = flat_columns(board), flat_rows(board)
    assert [(row["domain"], row["model"], row["rank_low"]) for row in rows[:3]] == [
        ("all", "lean", 1),
        ("all", "wordy", 2),
        ("math", "lean", 1),
    ]
    assert all(cell is None or type(cell) is types[name] for row in rows for name, cell in row.items())
    assert next(csv.DictReader(io.StringIO(to_csv(board))))["r_gap"] == "-0.5"


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("width", [80, 120])
def test_the_terminal_table_fits_and_cuts_no_name(width, full):
    pairs = [*two_models(), judged(LONG, 1, "undecided"), judged("s", 1, 0.5, summarised=True)]
    missing = [Missing(model="lean", summarised=False, domain="unstated", failed=3, unjudged=4)]
    lines = [line.text for line in to_lines(board_of(pairs, missing=missing), width, full)]
    assert max(map(cell_len, lines)) <= width
    text = "\n".join(lines)
    assert "2507" in text and "…" not in text and "default SEP mode" in text and "failed" in text
    assert not full or all(column.title in text for column in COLUMNS.values())


def test_a_further_page_of_columns_has_one_title_for_all_unranked_rows():
    pairs = [*two_models(), judged(LONG, 1, "undecided"), judged("s", 1, 0.5, summarised=True)]
    titles = [line.text.strip("─ ") for line in to_lines(board_of(pairs), 80) if line.style == "cyan"]
    assert (titles[-2:], titles.count("Not ranked")) == (["Ranked", "Not ranked"], 1)


def test_r_never_stands_alone_in_the_terminal():
    pairs = [judged("m", 1, 0.2, reasoning_tokens=100), judged("m", 2, "wrong", finish_reason="length")]
    (row,) = (line.text for line in to_lines(board_of(pairs), 80) if line.text.startswith("m "))
    assert row.split()[:9] == ["m", "0.20", "1/2", "50%", "0.60", "50%", "20", "of", "100"]


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("form", ["text", "markdown", "html", "latex"])
def test_accuracy_has_its_bounds_and_tokens_the_reply_in_every_format(form, full):
    pairs = [judged("m", q, "undecided" if q < 2 else 0.5, response="word " * 777) for q in range(6)]
    text = re.sub(r"[\\{}]", "", render(board_of(pairs), form, full)).replace("--", "–")
    assert "[67–100%]" in text and "777" in text


@pytest.mark.parametrize(
    ("value", "text"), [(0.998, ">99%"), (1, "100%"), (0.002, "<1%"), (0, "0%"), (None, "–")]
)
def test_rounding_never_makes_all_or_none(value, text):
    assert wording.value_text(Figure(value=value), COLUMNS["accuracy"]) == text


def test_the_command_writes_the_format_that_a_file_is_named_for(cli, store, tmp_path):
    fill(store, [*two_models(domain="math"), judged("other", "p", 0.5, domain="pcb")])
    openings = {
        "csv": "domain,model",
        "json": "{",
        "md": "25 traces",
        "html": "<!doctype",
        "txt": "25 traces",
    }
    for ending, opening in openings.items():
        assert cli("leaderboard", "-o", tmp_path / f"board.{ending}").code == 0
        assert (tmp_path / f"board.{ending}").read_text(encoding="utf-8").lstrip().startswith(opening)
    assert json.loads((tmp_path / "board.json").read_text()) == cli("leaderboard", "--json").json
    (table,) = cli("leaderboard", "--domain", "pcb", "--json").json["tables"]
    assert (table["domain"], [row["model"] for row in table["rows"]]) == ("pcb", ["other"])


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--judge", "nobody"], "It has: judge"),
        (["--domain", "law"], "Choose one of: math"),
        (["-o", "board.docx"], "give --format"),
        (["--json", "--format", "csv"], "Give one of them"),
        (["--assisted"], "leaderboard judges"),
        (["judges", "--gold", "nobody"], "no rater 'nobody'"),
        (["--tokenizer", "missing/tokenizer.json"], "Name a tokenizer.json"),
    ],
)
def test_a_mistake_names_its_remedy(cli, store, arguments, remedy):
    fill(store, two_models(domain="math"))
    result = cli("leaderboard", *arguments)
    assert result.code == 2 and remedy in result.err


@pytest.mark.parametrize("command", ["leaderboard", "report"])
def test_an_empty_workspace_says_what_to_do(cli, command):
    result = cli(command)
    assert result.code == 2 and "cotgold run" in result.err


def test_a_named_tokenizer_counts_every_trace_and_never_truncates(cli, store, tmp_path):
    tokenizer = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0},
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    fill(store, [judged("m", 1, 0.5, reasoning_tokens=1000), judged("m", 2, 0.5)])
    assert "Tokens are a mix" in cli("leaderboard").out
    board = cli("leaderboard", "--tokenizer", tmp_path, "--json").json
    figures = board["tables"][0]["rows"][0]["figures"]
    assert (figures["tokens"]["value"], figures["redundant_tokens"]["value"]) == (10, 5)
    assert board["token_sources"] == {str(tmp_path): 2}
