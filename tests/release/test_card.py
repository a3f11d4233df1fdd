"""What the card tells a reviewer: from the rows, and from the publisher's answers."""

import json
import re
import shlex
from collections import Counter

import pytest
import yaml

from agreement.splits import remember_splits
from annotate.differences import restrict
from release.answers import ANSWERS_FILE, QUESTIONS, CardAnswers, read_answers
from release.versions import build_release
from schemas.errors import InputError
from schemas.taxonomy import Label
from tests.release.workspaces import (
    FEW,
    LABELS,
    TRACES,
    add,
    by_judge,
    by_person,
    contents,
    judged,
    read_rows,
)
from tests.support import labelled

ANSWERS = {
    "Purpose": "To test judges.\n\n### In detail\n\n```sh\n# Year\n```",
    "Language": "en, no",
    "Year": "2031",
    "Address": "https://example.org/my_set",
}


def card_of(folder):
    return (folder / "README.md").read_text(encoding="utf-8")


def fill_in(path, answers):
    text = path.read_text()
    for heading, said in answers.items():
        text = text.replace(f"{QUESTIONS[heading]} -->\n", f"{QUESTIONS[heading]} -->\n{said}\n")
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))


def test_the_template_is_written_once_and_its_answers_reach_the_card(store, cli, tmp_path):
    first = cli("release", "draft", "--json", "-w", judged(store).folder)
    assert first.json["unfilled"] == [heading for heading in QUESTIONS if heading != "Annotators"]
    assert ANSWERS_FILE in first.err
    assert "has not stated a purpose" in card_of(store.folder / "releases/draft")

    fill_in(form := store.folder / ANSWERS_FILE, ANSWERS)
    filled, built = form.read_bytes(), build_release(store, "1")
    card = card_of(built.folder)
    assert built.unfilled == ("Unsuitable uses", "Sources and sampling", "Maintainer")
    assert f"## Purpose\n\n{ANSWERS['Purpose']}\n\n## Unsuitable" in card and "<!--" not in card
    assert "  year = {2031}," in card and "  url = {https://example.org/my_set}\n" in card
    assert yaml.safe_load(card.split("---\n")[1])["language"] == ["en", "no"]
    assert form.read_bytes() == filled and cli("verify", built.folder).code == 0

    form.write_text("## Maintainer\nThe lab.\n## Year\n2032")
    assert contents(build_release(store, "1", tmp_path / "again").folder) == contents(built.folder)
    later = card_of(build_release(store, "2").folder)
    assert "The lab." in later and "year = {2032}" in later and "To test judges." in later


def test_about_comes_before_the_template_and_gives_the_same_version_again(store, cli, tmp_path):
    (judged(store).folder / ANSWERS_FILE).write_text("## Purpose\nOne.\n## Maintainer\nThe lab.")
    (tmp_path / "about.md").write_text("## Purpose\nTwo.\n## Thanks\nTo all.")
    for out in ("first", "again"):
        assert cli("release", "1", "--about", tmp_path / "about.md", "-o", tmp_path / out).code == 0
    card = card_of(tmp_path / "again")
    assert "## Thanks\nTo all.\n\n## Purpose\n\nTwo.\n" in card and "The lab." in card and "One." not in card


@pytest.mark.parametrize(("heading", "said"), [("Year", "soon"), ("Address", "https://a}b"), ("Year", "")])
def test_what_is_no_year_or_address_is_no_answer(heading, said):
    assert CardAnswers.parse(f"## {heading}\n{said}").get(heading) is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("## Purpose\nOne. <!-- ask the lab\n\n## Year\n2031", "line 2: the comment is not closed"),
        ("## Purpose\n\n<!-- Why?\n\n## Unsuitable uses\n<!-- What? -->\nHiring.", "line 3: the comment"),
        ("## Purpose\n```sh\nls\n\n## Year\n2031", "code or HTML that is not closed"),
    ],
)
def test_answers_that_leave_a_comment_or_code_open_stop_a_release(store, text, words):
    (store.folder / ANSWERS_FILE).write_text(text)
    with pytest.raises(InputError, match=words):
        build_release(store, "1")


def test_comments_stay_private_where_the_headings_were_deleted(tmp_path):
    (form := tmp_path / ANSWERS_FILE).write_text("<!-- ask the lab -->\nA --> B")
    assert read_answers(form).markdown() == "A --> B"


def test_languages_in_words_stay_out_of_the_header():
    assert CardAnswers.parse("## Language\nen, and some Chinese").language_codes == []


def test_the_card_counts_labels_and_scripts(released):
    card = card_of(released)
    counts = Counter(node["label"] for row in read_rows(released, "gold") for node in row["nodes"])
    assert "| Label | gold | example-labels | judge-1 |" in card or "| Label | gold | judge-1 | ex" in card
    for label, count in counts.items():
        assert f"| {label} | {count} ({count / counts.total():.1%}) |" in card
    han = sum(bool(re.search("[一-鿿]", trace.reasoning)) for trace in TRACES.values())
    assert han and f"Han ({han})" in card and "has not stated who the annotators were" in card


def test_the_card_does_not_call_japanese_or_korean_chinese(store):
    texts = ["答えは四。", "ケーキ代。", "답은 四다", "答案是四。"]
    pairs = [labelled("D", id=f"t{i}", reasoning=text, license="MIT") for i, text in enumerate(texts)]
    add(store, [trace for trace, _ in pairs])
    add(store, [annotation for _, annotation in pairs])
    card = card_of(build_release(store, "1").folder)
    assert "characters: Han (4); Japanese kana (2); Korean Hangul (1). Han characters are used in" in card


def test_the_card_gives_blind_assisted_and_light_times_separately(store):
    terms = [("blind", 300), ("blind", 420), ("assisted", 30), ("assisted", 60), ("assisted", 600)]
    people = [by_person(i, "a", condition=c, seconds=s) for i, (c, s) in zip(FEW, terms, strict=False)]
    add(judged(store), [*people, restrict(by_person(FEW[5], "a", seconds=90), ("answers", "path"))])
    rows = "| assisted | 3 | 1.0 |\n| blind | 2 | 6.0 |\n| blind, light task | 1 | 1.5 |\n"
    assert f"| Median minutes |\n|---|--:|--:|\n{rows}" in card_of(build_release(store, "1").folder)


@pytest.mark.parametrize(
    ("in_test", "conditions", "flags"),
    [
        ((), {}, "--split dev"),
        (FEW[2:4], {FEW[0]: "blind", FEW[2]: "assisted"}, "--split dev"),
        (FEW[2:4], {FEW[0]: "blind", FEW[2]: "blind"}, "--split test"),
        (FEW[2:4], {FEW[2]: "assisted"}, "--split test --assisted"),
    ],
)
def test_the_card_scores_a_judge_on_a_split_that_has_labels(store, cli, tmp_path, in_test, conditions, flags):
    remember_splits(store, {TRACES[i].question_id: "test" if i in in_test else "dev" for i in FEW})
    judged(store)
    for trace_id, condition in conditions.items():
        add(store, [by_person(trace_id, "a", condition=condition)])
    card = card_of(folder := build_release(store, "1").folder)
    assert f"--gold PATH {flags}\n" in card and f"\ncotgold leaderboard judges {flags}" in card
    assert ("This version has only a `dev` split" in card) == (not in_test)
    assert ("so these commands use `dev`" in card) == ("dev" in flags)
    if conditions:
        scored = cli("validate", "judge-1", "--gold", folder, *flags.split(), "--min=link_f1=0", "--json")
        assert scored.json["traces"] == 1


def test_the_limits_point_to_the_lengths_of_the_gold_traces(released):
    card = card_of(released)
    assert "(#leaderboard-of-judges) say how long the gold traces are" in card
    section = card.split("\n## Leaderboard of judges\n")[1].split("\n## ")[0]
    assert re.search(r"gold traces .*[\d,]+ to [\d,]+ characters", section)


def test_the_card_gives_each_models_sampling(store):
    collected = {"collected_with": {"model": "x", "temperature": 0, "extra_body": {"top_k": 20}}}
    metadata = [collected, collected, {"top_p": 0.9, "system": "Be brief."}, {}]
    add(store, [TRACES[i].replace(model="m", metadata=m) for i, m in zip(FEW, metadata, strict=False)])
    add(store, [by_judge(i) for i in FEW[:4]] + [LABELS[i] for i in FEW[:4]])
    card = card_of(build_release(store, "1").folder).replace("\\_", "_")
    settings = "temperature 0, top_k 20 (2); not recorded (1); top_p 0.9, with a system prompt (1)"
    assert f"| m | 4 | 2 | {settings} |" in card


def test_the_cards_way_to_score_predictions_works(released, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    needed = ("trace_id", "nodes", "links", "path", "path_ends_at")
    rows = ({name: row[name] for name in needed} for row in read_rows(released, "gold"))
    lines = (json.dumps(row | {"annotator_kind": "judge"}) for row in rows)
    (tmp_path / "predictions.jsonl").write_text("\n".join(lines))
    *steps, last = (
        [released if word == "PATH" else word for word in shlex.split(line)[1:]]
        for line in re.findall(r"```sh\n(.*?)```", card_of(released), re.DOTALL)[1].splitlines()
    )
    assert [cli(*step).code for step in steps] == [0, 0]
    scores = {
        row["name"]: row["figures"]["label_kappa"]["value"] for row in cli(*last, "--json").json["rows"]
    }
    assert scores["my-judge"] == 1 > scores["judge-1"]


def test_the_card_counts_gold_that_is_the_judges_labels_unchanged(store):
    shown = by_judge(FEW[0]).judging.judge.fingerprint
    people = [by_person(i, "annotator-a", condition="assisted", seeded_by="judge-1") for i in FEW[:3]]
    people = [p.replace(audit=p.audit.replace(seed_fingerprint=shown)) for p in people]
    kept = [p.replace(nodes=by_judge(p.trace_id).nodes) for p in people]
    add(judged(store), [kept[0], people[1]])
    card = card_of(build_release(store, "1").folder)
    assert "For 1 trace, the gold is identical to the judge's" in card and "cannot say whether" not in card

    add(store, [kept[2].replace(audit=kept[2].audit.replace(seed_fingerprint="0" * 16))])
    card = card_of(build_release(store, "2").folder)
    assert "For at least 1 trace, the gold" in card and "For 1 trace, this release lacks the labels" in card


def test_the_card_says_why_two_people_have_no_kappa(store):
    def summaries(name):
        own = by_person(FEW[0], name, core=True)
        return own.replace(
            nodes=tuple(n.replace(label=Label.SUMMARY.value, sublabel=None) for n in own.nodes), links=()
        )

    add(judged(store), map(summaries, ("annotator-a", "annotator-b")))
    card = card_of(build_release(store, "1").folder)
    assert "Between the two people it cannot be computed (the reference rater used one category" in card
