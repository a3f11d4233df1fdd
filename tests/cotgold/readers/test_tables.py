import csv
import datetime
import decimal
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from schemas.trace import Trace

HEADER = ["question", "reasoning", "response", "reference", "model"]
ROWS = [
    ["8 + 8, padded?", 'First; then,\n"so" café. ', "016", "016", "m"],
    ["Half of 1?", "One over two.", "", "1/2", "m"],
    ["Which day?", "The first.", "March", "2024-03-01", "m"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CLEAN = [Trace(**record) for record in RECORDS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def workbook(*sheets, edit=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    if edit:
        edit(sheet)
    book.save(out := io.BytesIO())
    return out.getvalue()


def parquet(table):
    pq.write_table(table, out := io.BytesIO())
    return out.getvalue()


def arrow(open_writer):
    table = pa.Table.from_pylist(RECORDS)
    with open_writer(out := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return out.getvalue()


TITLED = [["Question set, run 3"], ["Model", "m"], [], HEADER, ROWS[0], [""] * 5, *ROWS[1:], []]
FILES = {
    "plain.csv": delimited(),
    "excel.csv": delimited(lineterminator="\r\n").encode("utf-8-sig"),
    "converted.csv": delimited().replace("\n", "\r\n"),
    "mac.csv": delimited().replace("\n", "\r"),
    "ansi.csv": delimited().encode("cp1252"),
    "semicolons.csv": delimited(delimiter=";"),
    "hinted.csv": "sep=;\n" + delimited(delimiter=";"),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "tabs.tsv.gz": gzip.compress(delimited(delimiter="\t").encode()),
    "titled.csv": delimited(TITLED, delimiter=";"),
    "shouting.CSV": delimited(
        [[" Problem ", "Chain-of-Thought", "OUTPUT", "groundTruth", "Model Name"], *ROWS]
    ),
    "joined.csv": delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "indexed.csv": delimited([["", *HEADER, ""], *([i, *row, ""] for i, row in enumerate(ROWS))]),
    "guarded.csv": delimited([HEADER, [*ROWS[0][:3], '="016"', "m"], *ROWS[1:]]),
    "plain.xlsx": workbook([HEADER, *ROWS]),
    "titled.xlsx": workbook([["Notes"], ["Nothing here"]], [[None, *row] for row in TITLED]),
    "two-sheets.xlsx": workbook([HEADER, ROWS[0]], [HEADER, *ROWS[1:]]),
    "merged.xlsx": workbook([HEADER, *ROWS], edit=lambda sheet: sheet.merge_cells("E2:E4")),
    "plain.parquet": parquet(pa.Table.from_pylist(RECORDS)),
    "packed.parquet.gz": gzip.compress(parquet(pa.Table.from_pylist(RECORDS))),
    "stream.arrow": arrow(pa.ipc.new_stream),
    "file.arrow": arrow(pa.ipc.new_file),
    "misnamed.csv": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"model": "m", "data": [r | {"model": "m"} for r in RECORDS]}),
    "by-column.json": json.dumps({k: {str(i): r[k] for i, r in enumerate(RECORDS)} for k in HEADER}),
    "split.json": json.dumps({"columns": HEADER, "index": [0, 1, 2], "data": ROWS}),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_traces_and_ids(load, save, name):
    imported = load(save(name, FILES[name]))
    assert (imported.traces, imported.problems, imported.error) == (CLEAN, [], "")


def test_a_table_of_long_cells(load, save):
    rows = [["q", "A line, of thought.\n" * 30_000, "", str(n), "m"] for n in range(3)]
    assert load(save("t.csv", delimited([HEADER, *rows]))).values("reasoning") == [row[1] for row in rows]


def test_a_row_with_a_stray_separator_is_refused_and_never_shifted(load, save):
    imported = load(save("t.csv", delimited() + "What, now?,Think.,7,7,m\nCut,short\n"))
    assert imported.traces == CLEAN
    assert [problem.where for problem in imported.problems] == ["line 6", "line 7"]
    assert "6 cells where 5" in imported.problems[0].message


def test_an_unclosed_quote_is_named(load, save):
    [problem] = load(save("t.csv", delimited() + 'Q,"Think,7,7,m\nQ,R,7,7,m\n')).problems
    assert problem.where == "line 6"
    assert "never closed" in problem.message


def test_a_table_with_no_header_is_read_by_numbers(load, save):
    path = save("t.csv", delimited(ROWS))
    assert "2='First; then," in load(path).error
    columns = {name: str(i) for i, name in enumerate(HEADER, 1)}
    assert load(path, columns=columns).traces == CLEAN
    named = load(
        save("u.csv", delimited([["Frage", "Denken", "Antwort", "Soll", "Modell"], *ROWS])), columns=columns
    )
    assert named.values("id") == [trace.id for trace in CLEAN]


def test_unknown_headers_are_listed_and_can_be_mapped(load, save):
    path = save("t.csv", delimited([["Frage", "Denken", *HEADER[2:]], *ROWS], delimiter=";"))
    assert "the columns are: Frage, Denken, response" in load(path).error
    assert load(path, columns={"question": "frage", "reasoning": "Denken"}).traces == CLEAN


def test_two_columns_of_one_name_are_not_chosen_between(load, save):
    path = save("t.csv", "question,response,answer,answer\nq,a</think>1,1,2\n")
    assert "two columns" in load(path).error
    assert load(path, columns={"reference": "answer#2"}).trace.reference == "2"


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_lists_that_a_table_holds_as_text(load, save, spell):
    samples = ["<think>It's a.</think>1", "<think>b</think>2"]
    messages = [{"role": "user", "content": "q"}, {"role": "assistant", "content": samples[0]}]
    listed = load(save("a.csv", delimited([["prompt", "output"], ["q", spell(samples)]])))
    assert listed.values("reasoning", "response") == [("It's a.", "1"), ("b", "2")]
    assert load(save("b.csv", delimited([["messages"], [spell(messages)]]))).trace.reasoning == "It's a."


def test_numpys_way_of_printing_a_list_is_not_fused_into_one_sample(load, save):
    cell = "['<think>a</think>1'\n '<think>b</think>2']"
    assert (
        "save it as JSON Lines"
        in load(save("a.csv", delimited([["prompt", "generations"], ["q", cell]]))).error
    )


def test_details_as_spreadsheets_write_them(load, save):
    text = "id;question;reasoning;summarised;difficulty;reasoning_tokens;domain\n7;q;r;TRUE;1,5;1.200;N/A\n"
    assert load(save("t.csv", text)).values(
        "id", "summarised", "difficulty", "reasoning_tokens", "domain"
    ) == [("7", True, 1.5, 1200, None)]


def with_reference(value, number_format="General"):
    def edit(sheet):
        sheet["C2"].number_format = number_format

    return workbook([["question", "reasoning", "reference"], ["q", "r", value]], edit=edit)


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (16, "General", "16"),
        (16, "000", "016"),
        (2.5, "0.00", "2.50"),
        (2.567, "0.0", "2.567"),
        (0.1 + 0.2, "General", "0.3"),
        (0.25, "0%", "25%"),
        (0.5, "# ?/?", "1/2"),
        (datetime.date(2024, 3, 1), "yyyy-mm-dd", "2024-03-01"),
        (datetime.date(2024, 3, 1), "dd\\.mm\\.yyyy", "01.03.2024"),
        (datetime.date(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (datetime.time(2, 30), "h:mm", "2:30"),
    ],
)
def test_a_spreadsheets_reference_is_what_its_cell_shows(load, save, value, number_format, shown):
    assert load(save("t.xlsx", with_reference(value, number_format))).trace.reference == shown


@pytest.mark.parametrize(
    ("value", "number_format", "says"),
    [
        (datetime.date(2024, 1, 2), "d-mmm", "1/2"),
        ("=6*7", "General", "formula"),
        ("#NAME?", "General", "#NAME?"),
        (2.0**70, "General", "15 digits"),
        ("x" * 40_000, "General", "Excel cuts"),
    ],
    ids=["date", "formula", "error", "digits", "long"],
)
def test_what_a_spreadsheet_has_lost_is_refused(load, save, value, number_format, says):
    [problem] = load(save("t.xlsx", with_reference(value, number_format))).problems
    assert problem[:2] == ("sheet Sheet, row 2", "reference")
    assert says in problem.message


@pytest.mark.parametrize(
    ("column", "typed"),
    [
        (pa.array([datetime.date(2024, 3, 1)]), "2024-03-01"),
        (pa.array([decimal.Decimal("2.50")]), "2.50"),
        (pa.array([0.1], pa.float32()), "0.1"),
        (pa.array([float("nan")]), None),
        (pa.array([b"016"]), "016"),
    ],
)
def test_parquets_types(load, save, column, typed):
    table = pa.table({"question": ["q"], "reasoning": ["r"], "reference": column, "image": [b"\xff\xd8"]})
    trace = load(save("t.parquet", parquet(table))).trace
    assert (trace.reference, trace.metadata) == (typed, {"image": "(2 bytes)"})


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("t.parquet", FILES["plain.parquet"][:-40], "damaged or incomplete"),
        ("t.xlsx", FILES["plain.xlsx"][:900], "damaged or incomplete"),
        ("t.tsv.gz", FILES["tabs.tsv.gz"][:-30], "damaged or incomplete"),
        ("t.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as xlsx"),
        ("t.parquet", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("t.csv", "<!DOCTYPE html><html>", "web page"),
        ("t.jsonl", " \n", "is empty"),
        ("t.json", "[]", "no records"),
        ("t.csv", delimited([HEADER]), "no records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_says_why(load, save, name, content, says):
    error = load(path := save(name, content)).error
    assert error.startswith(str(path))
    assert says in error
