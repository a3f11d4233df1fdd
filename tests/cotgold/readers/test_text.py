import bz2
import gzip
import json
import lzma

import pytest
from backports import zstd
from hypothesis import given
from hypothesis import strategies as st

from schemas.errors import InputError
from schemas.files import json_stream as text
from schemas.files.json_stream import read_json, read_json_rows, read_text
from schemas.files.rows import Problem, Row

RECORDS = [{"a": "café\u2028中文"}, {"a": "two\r\nlines"}, {"a": [1, {"b": None}]}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
ARRAY = json.dumps(RECORDS, indent=2)


def read(path, encoding=None):
    rows = list(read_json_rows(path, encoding))
    return [row.value for row in rows if isinstance(row, Row)], [r for r in rows if isinstance(r, Problem)]


SAVED = {
    "byte order mark": LINES.encode("utf-8-sig"),
    "joined files with marks": b"".join((line + "\n").encode("utf-8-sig") for line in LINES.split("\n")),
    "UTF-16": LINES.encode("utf-16"),
    "UTF-16 LE without a mark": LINES.encode("utf-16-le"),
    "UTF-16 BE without a mark": LINES.encode("utf-16-be"),
    "UTF-32": LINES.encode("utf-32"),
    "CRLF": LINES.replace("\n", "\r\n"),
    "CR": LINES.replace("\n", "\r"),
    "blank lines": "\n" + LINES.replace("\n", "\n  \n") + "\x1a",
    "no line breaks": LINES.replace("\n", ""),
    "commas": LINES.replace("\n", ",\n"),
    "array": ARRAY,
    "array on one line": json.dumps(RECORDS),
    "array of lines": "[" + LINES.strip().replace("\n", ",\n") + "]",
    "indented objects": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "fenced": f"```json\n{ARRAY}\n```\n",
    "comment": "// exported today\n" + LINES,
    "gzip": gzip.compress(LINES.encode("utf-16")),
    "bzip2": bz2.compress(LINES.encode()),
    "xz": lzma.compress(ARRAY.encode()),
    "zstd": zstd.compress(LINES.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_records(save, way):
    assert read(save("file", SAVED[way])) == (RECORDS, [])


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('{"a": "cut', "ends too soon"),
        ("{'a': 1}", "Python's notation"),
        ('{"a": "\\alpha"}', "backslash"),
        ('{"a": 1,}', "remove the comma"),
        ('{"a": 1, "a": 2}', "given twice"),
        ('{"a": ' + "9" * 5000 + "}", "too many digits"),
        ('{"a": ' + "[" * 101 + "]" * 101 + "}", "100 levels"),
        ("[" * 200_000, "100 levels"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_line_is_named_and_its_neighbours_are_kept(save, line, says):
    values, [problem] = read(save("file", f'{{"n": 1}}\n\n{line}\n{{"n": 2}}\n'))
    assert (values, problem.where) == ([{"n": 1}, {"n": 2}], "line 3")
    assert says in problem.message


@pytest.mark.parametrize("first", ['{"a": "cut', '{"a": [', '{"a": 1,', "[broken", "title"])
def test_a_bad_first_line_does_not_hide_the_others(save, first):
    values, problems = read(save("file", first + "\n" + LINES))
    assert (values, [problem.where for problem in problems]) == (RECORDS, ["line 1"])


def test_a_bad_item_of_an_array_is_named_and_the_rest_are_kept(save):
    values, [problem] = read(save("file", ARRAY.replace('"two', "two")))
    assert (values, problem.where) == ([RECORDS[0], RECORDS[2]], "line 5, item 2")
    assert "line 6, column 10" in problem.message


def test_an_array_that_was_cut_short_says_so(save):
    values, [problem] = read(save("file", ARRAY[: ARRAY.index("},") + 2]))
    assert values == RECORDS[:1]
    assert "cut short" in problem.message


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@given(items=st.lists(values, max_size=5), chunk=st.integers(1, 40), indent=st.sampled_from([None, 2]))
def test_an_array_is_the_same_wherever_its_chunks_end(tmp_path_factory, items, chunk, indent):
    path = tmp_path_factory.getbasetemp() / "chunked.json"
    path.write_text(json.dumps(items, indent=indent))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_CHUNK", chunk)
        patch.setattr(text, "_is_json_lines", lambda file: False)
        assert read(path) == (items, [])


def test_a_stray_byte_spoils_only_its_line(save):
    values, [problem] = read(save("file", LINES.encode() + b'{"a": "caf\xe9"}\n'))
    assert (values, problem.where) == (RECORDS, "line 4")
    assert "0xE9" in problem.message


def test_windows_1252_is_read_with_a_warning(save, caplog):
    assert read_text(save("file", "un café\r\n“oui”".encode("cp1252"))) == "un café\n“oui”"
    assert "Windows-1252 (café" in caplog.text


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gb18030", "六乘以七等于多少？我们先算一下"),
        ("cp1251", "Сколько будет шесть"),
        ("cp932", "六かける七はいくつ"),
    ],
)
def test_other_code_pages_are_never_guessed(save, encoding, words):
    path = save("file", words.encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read_text(path)
    assert read_text(path, encoding) == words


def test_one_document(save):
    assert read_json(save("file", ARRAY.encode("utf-16"))) == RECORDS
    with pytest.raises(InputError, match="broken: is not valid JSON at line 2"):
        read_json(save("broken", '{"a":\n oops}'))


def test_a_record_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(text, "MAX_RECORD_CHARS", 100)
    monkeypatch.setattr(text, "_CHUNK", 50)
    big = json.dumps({"a": "x" * 500})
    values, [problem] = read(save("file", f"{{}}\n{big}\n{{}}\n"))
    assert (values, problem.where) == ([{}, {}], "line 2")
    with pytest.raises(InputError, match="limit for one record"):
        read(save("file", f"[{big}]"))
