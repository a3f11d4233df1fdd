"""Every test here runs on SQLite and on a real PostgreSQL server."""

import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text
from sqlmodel import SQLModel

from cotgold.store import Store, upgrade
from schemas.annotation import Failure
from schemas.errors import InputError, ServiceError
from schemas.provenance import JudgeInfo, Judging
from schemas.trace import Trace
from tests.cotgold.postgres import postgres_server
from tests.support import COTGOLD, EXAMPLES, free_port, labelled, read_lines

pytestmark = pytest.mark.xdist_group("postgres")

OLD, NEW = (JudgeInfo(backend="local", model=name) for name in ("old", "new"))


@pytest.fixture(scope="module")
def new_database():
    with postgres_server() as make:
        yield make


@pytest.fixture(params=["sqlite", "postgresql"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("COTGOLD_DATABASE_URL", request.getfixturevalue("new_database")())
    return tmp_path / "workspace"


@pytest.fixture
def store(folder):
    with Store(folder) as opened:
        yield opened


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def judged(info, id="t"):
    return labelled("DI", id=id)[1].model_copy(update={"judging": Judging(judge=info)})


def test_odd_text_comes_back_whole_and_in_code_point_order(store):
    ids = ["B", "a", "a%_'; DROP TABLE trace;--", "é", "😀"]
    traces = [Trace(id=i, question="q", reasoning="a\x00b\ud800\r\n😀\\u0000", big=10**30) for i in ids]
    assert statuses(store.add_traces(traces[::-1])) == ["stored"] * 5
    assert list(store.traces()) == traces
    assert statuses(store.add_traces(traces)) == ["unchanged"] * 5


@pytest.mark.parametrize("field", ["question", "reasoning", "response"])
def test_the_same_id_with_other_text_is_refused(store, field):
    trace, _ = labelled("DI")
    _, outcome = store.add_traces([trace, trace.model_copy(update={field: "other"})])
    assert (outcome.status, outcome.field) == ("refused", field)
    assert store.trace("t") == trace


def test_a_reference_can_be_mended_until_the_trace_is_labelled(store):
    (first, annotation), (second, _) = labelled("I", reference="4"), labelled("I", reference="5")
    assert statuses(store.add_traces([first, second])) == ["stored", "updated"]
    store.add_annotations([annotation])
    assert store.add_traces([first])[0][:2] == ("refused", "reference")
    assert store.trace("t").reference == "5"


def test_details_can_be_added_and_are_not_erased(store):
    bare, licensed = labelled("I")[0], labelled("I", license="MIT", domain="math")[0]
    assert statuses(store.add_traces([bare, licensed, bare])) == ["stored", "updated", "unchanged"]
    assert (store.trace("t").license, store.heads()[0].domain) == ("MIT", "math")


def test_a_change_is_a_revision_and_an_invalid_one_is_kept_apart(store):
    trace, first = labelled("DI")
    broken = first.model_copy(update={"path": (7,)})
    store.add_traces([trace])
    assert statuses(store.add_annotations([first, first, broken])) == ["stored", "unchanged", "updated"]
    assert list(store.annotations("judge")) == []
    assert list(store.annotations("judge", valid=False)) == [broken]
    assert store.revisions("judge", "t") == [first, broken]


def test_a_name_never_mixes_kinds_or_judges(store):
    store.add_traces([labelled("DI")[0]])
    person = labelled("DI", kind="human")[1]
    outcomes = store.add_annotations([judged(OLD), judged(NEW), person, judged(OLD, "absent")])
    assert statuses(outcomes) == ["stored", "refused", "refused", "refused"]


def test_redo_hides_the_old_judges_work_and_keeps_it(store):
    store.add_traces([labelled("DI", id=i)[0] for i in "tu"])
    store.add_annotations([judged(OLD, "t"), judged(OLD, "u")])
    with pytest.raises(InputError, match="--redo"):
        store.claim_name("judge", NEW)
    store.claim_name("judge", NEW, redo=True)
    store.add_annotations([judged(NEW, "t")])
    assert list(store.annotations("judge")) == [judged(NEW, "t")]
    assert store.raters() == [("judge", "judge", NEW, 1)]
    assert store.revisions("judge", "u") == [judged(OLD, "u")]


def test_a_failure_stands_until_the_trace_is_judged(store):
    failure = Failure(trace_id="t", annotator="judge", stage="classify", reason="cut off")
    store.add_traces([labelled("DI")[0]])
    store.claim_name("judge", OLD)
    store.add_failures([failure, failure])
    assert store.failures("judge") == [failure]
    store.add_annotations([judged(OLD)])
    assert store.failures("judge") == []


def test_reads_cross_pages(store):
    pairs = [labelled("I", id=f"t{i:03}", question_id=f"q{i // 2:03}") for i in range(250)]
    store.add_traces([trace for trace, _ in pairs])
    store.add_annotations([annotation for _, annotation in pairs])
    assert list(store.with_traces(store.annotations("judge"))) == pairs
    assert store.questions()["q124"] == "Question t248?"


def test_memory_is_by_namespace_and_exact_prefix_and_can_be_pickled(store):
    memory = store.memory("one")
    values = {f"a%{i:04}": {"n": i, "odd": "\x00\ud800"} for i in range(501)}
    memory.put_many(values | {"A%": 0, "ab": 0})
    store.memory("two").put("a%", 1)
    assert list(memory.items("a%")) == list(values.items())
    copy = pickle.loads(pickle.dumps(memory))
    copy.put("ab", [2])
    copy.database.engine.dispose()
    assert (memory.get("ab"), memory.get("absent")) == ([2], None)


def test_writers_at_once_store_each_record_once(folder):
    pairs = [labelled("DI", id=f"t{i}") for i in range(10)]

    def write(_):
        with Store(folder) as own:
            return [o for t, a in pairs for o in (*own.add_traces([t]), *own.add_annotations([a]))]

    with ThreadPoolExecutor(4) as pool:
        outcomes = [outcome for batch in pool.map(write, range(4)) for outcome in batch]
    assert sorted(statuses(outcomes)) == ["stored"] * 20 + ["unchanged"] * 60


def test_two_runs_at_once_on_a_new_workspace(folder):
    command = [*COTGOLD, "run", EXAMPLES / "traces.jsonl"]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    with Store(folder) as store:
        revisions = [len(store.revisions("local", trace_id)) for trace_id in store.trace_ids()]
    assert revisions == [1] * len(read_lines(EXAMPLES / "traces.jsonl"))


def test_the_migrations_make_the_tables(store):
    assert ScriptDirectory(str(upgrade.MIGRATIONS)).get_current_head() == upgrade.FORMAT
    with store.database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": upgrade.VERSION_TABLE})
        assert compare_metadata(context, SQLModel.metadata) == []


def test_a_newer_workspace_is_refused(store):
    with store.database.writing() as session:
        session.connection().execute(text(f"UPDATE {upgrade.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(InputError, match=r"format 9999.*Upgrade cotgold"):
        Store(store.folder)


@pytest.mark.parametrize("fails", [False, True])
def test_an_older_workspace_is_backed_up_then_migrated_or_left_as_it_was(store, tmp_path, monkeypatch, fails):
    store.add_traces([labelled("DI", id="kept-trace")[0]])
    migrations = shutil.copytree(upgrade.MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "later.py").write_text(
        f"from alembic import op\nrevision = 'later'\ndown_revision = '{upgrade.FORMAT}'\n"
        f"def upgrade():\n    op.execute('CREATE TABLE added (n INTEGER)')\n    assert {not fails}\n"
    )
    older = upgrade.FORMAT
    monkeypatch.setattr(upgrade, "MIGRATIONS", migrations)
    monkeypatch.setattr(upgrade, "FORMAT", "later")
    if fails:
        with pytest.raises(AssertionError):
            Store(store.folder)
    else:
        Store(store.folder).close()
    (backup,) = (store.folder / "backups").iterdir()
    assert backup.stem == f"format-{older}"
    assert b"kept-trace" in backup.read_bytes()
    assert b"added" not in backup.read_bytes()
    assert inspect(store.database.engine).has_table("added") is not fails
    assert store.trace_ids() == ["kept-trace"]


def test_a_server_that_is_down_is_named_without_its_password(tmp_path):
    with pytest.raises(ServiceError, match=r"127\.0\.0\.1.*server is running") as raised:
        Store(tmp_path, f"postgresql://user:hunter2@127.0.0.1:{free_port()}/db")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("url", ["not a url", "mysql://user@127.0.0.1/db"])
def test_a_wrong_url_is_explained(tmp_path, url):
    with pytest.raises(InputError, match="postgresql://USER"):
        Store(tmp_path, url)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "cotgold.db").write_text("my notes " * 100)
    with pytest.raises(ServiceError, match=r"cotgold\.db"):
        Store(tmp_path)
    assert (tmp_path / "cotgold.db").read_text() == "my notes " * 100


def test_a_preview_leaves_the_users_database_alone(cli, new_database, monkeypatch):
    import psycopg

    monkeypatch.setenv("COTGOLD_DATABASE_URL", url := new_database())
    assert "28 traces can be read" in cli("import", EXAMPLES / "traces.jsonl", "--preview").out
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT to_regclass('cotgold_format')").fetchone() == (None,)
