import json

import pytest

from annotate.gold import find_gold
from cotgold.store import Store
from release.material import ReleaseChoice
from release.privacy import Names
from release.reading import open_release
from release.sharing import SHARED_BY
from release.versions import ReleaseOptions, build_release
from schemas.provenance import Source, Tier
from schemas.trace import COLLECTED_WITH, USER_GRADE, USER_VERDICT
from tests.release.workspaces import (
    FEW,
    TRACES,
    A,
    B,
    C,
    add,
    by_judge,
    by_person,
    campaign,
    contents,
    judged,
    read_rows,
)


def everything_in(folder):
    texts = [content.decode() for name, content in contents(folder).items() if not name.endswith(".parquet")]
    return "\n".join(
        [*texts, *(repr(read_rows(folder, subset.name)) for subset in (folder / "data").iterdir())]
    ).lower()


def test_no_name_or_address_is_anywhere(store):
    campaign(store)
    metadata = {"checked_by": B.upper(), A: ["by someone-else@example.org"], "level": 3}
    add(store, [TRACES["dice-verbose"].model_copy(update={"metadata": metadata})])
    tuned = by_judge("van-concise", f"tuned-by-{B}", model=f"{B}-v2", settings={"trained_on": {A: 3}})
    seed = {"seeded_by": tuned.annotator, "seed_fingerprint": tuned.judging.judge.fingerprint}
    noted = by_person("van-concise", B, condition="assisted", flags=["bad_reference", f"ask {C}"], **seed)
    imported = Tier(
        origin="blind", review="single", lineage=[Source(annotator="annotator-d", digest="feed" * 4)]
    )
    add(store, [tuned, noted.model_copy(update={"metadata": {"email": A}})])
    add(store, [by_person("acid-concise", "gold").model_copy(update={"tier": imported})])
    folder = build_release(store, "1", options=ReleaseOptions(ReleaseChoice(judge="judge-1"))).folder

    released = everything_in(folder)
    # A digest that covers a name would confirm a guess at it.
    digests = [source.digest for gold in find_gold(store).annotations for source in gold.tier.lineage]
    for secret in ("annotator-a", B, C, "annotator-d", "example.org", seed["seed_fingerprint"], *digests):
        assert secret not in released
    rows = {row["trace_id"]: row for row in read_rows(folder, "gold")}
    assert '"level": 3' in rows["dice-verbose"]["metadata"]
    audit = rows["van-concise"]["provenance"]["audit"]
    [seeder] = (row for row in read_rows(folder, "silver") if row["annotator"] == audit["seeded_by"])
    assert (audit["flags"], audit["seed_fingerprint"]) == (
        ["bad_reference"],
        seeder["provenance"]["judging"]["fingerprint"],
    )


def test_lineage_leads_to_the_released_annotations(released):
    release = open_release(released)
    own = {(row.annotation.annotator, row.annotation.digest) for row in release.rows("annotators")}
    sources = {(s.annotator, s.digest) for row in release.rows("gold") for s in row.annotation.tier.lineage}
    assert sources == own


def test_the_bytes_do_not_depend_on_the_names(tmp_path):
    built = []
    for first, second in ((A, B), ("annotator-z", A)):
        with Store(tmp_path / first) as store:
            add(
                judged(store), [by_person(FEW[0], first), by_person(FEW[1], first), by_person(FEW[1], second)]
            )
            built.append(contents(build_release(store, "1").folder))
    assert built[0] == built[1]


def test_pseudonyms_stay_when_people_join(store):
    def who(version):
        rows = read_rows(build_release(store, version).folder, "annotators")
        return {row["trace_id"]: row["annotator"] for row in rows}

    add(judged(store), [by_person(FEW[0], B), by_person(FEW[1], C)])
    before = who("1")
    add(store, [by_person(FEW[2], A), by_person(FEW[3], C)])
    assert who("2") == before | {FEW[2]: "annotator-03", FEW[3]: before[FEW[1]]}


@pytest.mark.parametrize(
    ("name", "text", "scrubbed"),
    [
        ("first.last@example.org", "by First Last, first_notes", "by [removed] [removed], [removed]_notes"),
        ("ann", "annotated by Ann", "annotated by [removed]"),
        ("A", "the answer is A", "the answer is A"),
        ("标注员", "由标注员检查", "由[removed]检查"),
        ("c++ (team)", "c++ (team)", "[removed]"),
        ("ann", "pass@1, model@2024.05", "pass@1, model@2024.05"),
    ],
)
def test_scrubbing(name, text, scrubbed):
    assert Names([name]).scrub(text) == scrubbed


def test_a_name_that_is_also_a_word_leaves_a_judges_settings_alone(store):
    add(judged(store, settings={"max_tokens": 100}), [by_person(FEW[0], "max")])
    row = next(open_release(build_release(store, "1").folder).rows("silver"))
    assert row.annotation.judging.judge == store.rater("judge-1").judge


def test_a_name_that_is_also_a_word_leaves_the_users_grade_and_the_sampling_alone(store):
    metadata = {USER_VERDICT: "incorrect", COLLECTED_WITH: {"max_tokens": 100}}
    trace = TRACES[FEW[0]].replace(metadata=metadata | {"max_notes": "ask Max"})
    judge = by_judge(trace.id)
    add(store, [trace])
    add(store, [judge.replace(judging=judge.judging.replace(verdict_reason=USER_GRADE))])
    add(store, [by_person(trace.id, "max.user@example.org")])
    folder = build_release(store, "1").folder

    [row] = read_rows(folder, "silver")
    assert (row["metrics"]["final_verdict"], row["metrics"]["user_graded"]) == ("incorrect", True)
    assert row["provenance"]["judging"]["verdict_reason"] == USER_GRADE
    assert json.loads(row["metadata"]) == metadata | {"[removed]_notes": "ask [removed]"}


def test_a_name_that_is_also_a_word_leaves_the_keys_that_cotgold_reads_alone():
    metadata = {"reasoning_is_reply": True, "system": "Be brief.", "tool_calls": [{}], "part": "eval"}
    names = Names(["no.reply@example.org", "System Tool", "Part"])
    assert names.scrub(metadata | {"tool_owner": "x"}) == metadata | {"[removed]_owner": "x"}


def test_a_name_that_is_also_a_role_leaves_the_earlier_turns_readable():
    turns = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]
    names = Names(["user@example.org", "Content Assistant"])
    assert names.scrub({"earlier_turns": turns, "by": "User"}) == {"earlier_turns": turns, "by": "[removed]"}


def test_a_lab_with_punctuation_in_its_name_does_not_stop_a_release(store, caplog):
    shared = by_person(FEW[0], "ann").replace(metadata={SHARED_BY: "C++ (north"})
    add(store, [TRACES[FEW[0]]])
    add(store, [shared])
    build_release(store, "1")
    assert "labels that C++ (north shared" in caplog.text


def test_a_key_in_a_logged_request_is_not_released(store):
    request = {
        "extra_body": {"api_key": "sk-private", "top_k": 20},
        "headers": {"Authorization": "sk-private"},
    }
    trace = TRACES[FEW[0]].replace(metadata={"request": request, "key": "the answer key"})
    store.add_traces([trace])
    add(store, [by_person(trace.id, A)])
    released = everything_in(build_release(store, "1").folder)
    assert [text in released for text in ("sk-private", "top_k", "the answer key")] == [False, True, True]
