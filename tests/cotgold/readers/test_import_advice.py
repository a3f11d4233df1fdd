"""A user who follows the advice about a file with its own column names gets each trace once."""

import pytest

TABLE = """Item,System,Task text,Scratchpad,Final output,Correct result
0,base,What is 2 + 2?,It is 4. Let me check. Yes.,The answer is 4.,4
0,tuned,What is 2 + 2?,It is 4.,The answer is 4.,4
1,base,What is 3 + 3?,It is 6.,The answer is 6.,6
1,tuned,What is 3 + 3?,It is 6.,The answer is 6.,6
"""
WITHOUT_REPLY = {"question": "Task text", "reasoning": "Scratchpad"}
TEXTS = WITHOUT_REPLY | {"response": "Final output"}


@pytest.mark.parametrize(("column", "option"), [("Scratchpad", "Scratchpad"), ("Notes", "COLUMN")])
def test_the_first_error_names_every_field_to_map(cli, save, column, option):
    said = cli("import", save("t.csv", TABLE.replace("Scratchpad", column))).err
    for pair in (f"reasoning={option}", "model=COLUMN", "reference=COLUMN", "'response=Final output'"):
        assert f"--map {pair}" in said


def test_naming_the_models_column_later_leaves_no_unknown_trace(load, save, store):
    path = save("t.csv", TABLE)
    warnings = load(path, columns=TEXTS).warnings
    assert "{'model': 'COLUMN'}" in warnings and "use a new workspace" in warnings
    assert "no reply" not in warnings
    assert load(path, columns=TEXTS | {"model": "System"}).report.updated == 4
    assert load(path, columns=TEXTS | {"model": "System"}).report.unchanged == 4
    assert sorted(trace.model for trace in store.traces()) == ["base", "base", "tuned", "tuned"]


def test_an_unread_reply_and_a_second_copy_both_say_that_a_new_workspace_is_needed(load, save):
    path = save("t.csv", TABLE)
    first = load(path, columns=WITHOUT_REPLY).warnings
    assert "if Final output contains it, import into a new workspace" in first
    assert "import them once into a new workspace" in load(path, columns=TEXTS).warnings
