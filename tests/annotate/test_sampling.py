"""The recorded chances are checked against how often each trace is in fact drawn."""

from collections import Counter, defaultdict

import pytest

from annotate.assignment import Roster
from annotate.sample_design import SampleDesign
from annotate.sampling import Unit
from annotate.settings import AuditSettings
from annotate.timing import Pace

PEOPLE = ("annotator-a", "annotator-b", "annotator-c")


def corpus(sizes, prefix="t", questions=1000):
    units = [
        Unit(
            f"{prefix}{model}-{i}",
            f"q{i % questions}",
            f"q{i % questions}",
            (f"m{model}", "math"),
            500 + 90 * i,
        )
        for model, size in enumerate(sizes)
        for i in range(size)
    ]
    return {unit.trace_id: unit for unit in units}


def grown(units, count, **terms):
    design = SampleDesign()
    design.grow(units, AuditSettings(**terms), count)
    return design


def test_weights_are_unbiased_over_several_pushes_imports_suspects_and_blind_shares():
    early = corpus([1, 3, 6, 2], questions=4)
    late = early | corpus([3, 0, 0, 0, 2], "u")
    seeds = 1200
    drawn, recorded, weight = Counter(), defaultdict(set), defaultdict(float)
    for seed in range(seeds):
        design = SampleDesign()
        design.grow(early, AuditSettings(seed=seed), 0, [("t2-0", "uncertain")])
        design.grow(early, AuditSettings(seed=seed), 3)
        design.grow(late, AuditSettings(seed=seed, blind=0.6), 9)
        assert len(design.of("random")) == 9
        for pick in design.of("random"):
            drawn[pick.trace_id] += 1
            recorded[pick.trace_id].add(pick.drawn)
            weight[pick.trace_id, pick.condition] += 1 / pick.selection.probability / seeds
    for trace_id in late:
        (chance,) = recorded[trace_id]
        assert drawn[trace_id] / seeds == pytest.approx(chance, abs=0.05)
        # Each trace stands for itself once, on average, in the blind sample and in the assisted one.
        assert weight[trace_id, "blind"] == pytest.approx(1, abs=0.25)
        assert weight[trace_id, "assisted"] == pytest.approx(1, abs=0.25)


def test_models_with_the_same_questions_get_the_same_share():
    units = corpus([50, 50, 50])
    picks = grown(units, 30).picks.values()
    assert Counter(units[pick.trace_id].stratum[0] for pick in picks) == {"m0": 10, "m1": 10, "m2": 10}
    assert {(pick.drawn, pick.question_traces) for pick in picks} == {(0.2, 3)}


def test_many_models_on_a_few_questions_do_not_crowd_out_the_other_questions():
    units = corpus([200, *[5] * 9])
    drawn = Counter(units[trace_id].stratum[0] for trace_id in grown(units, 50).picks)
    assert len(drawn) == 10 and drawn["m0"] >= 39


def test_the_seed_decides_and_a_larger_sample_holds_the_smaller():
    units = corpus([40, 40])
    small = grown(units, 10)
    assert small == grown(dict(reversed(units.items())), 10)
    assert small.picks.keys() < grown(units, 20).picks.keys()
    assert small.picks.keys() != grown(units, 10, seed=1).picks.keys()


def test_one_question_in_three_is_blind_in_every_model():
    units = {id: unit._replace(question_id=id, family=id) for id, unit in corpus([60, 60, 60]).items()}
    blind = [pick for pick in grown(units, 90).picks.values() if pick.condition == "blind"]
    assert Counter(units[pick.trace_id].stratum[0] for pick in blind) == {"m0": 10, "m1": 10, "m2": 10}


def test_the_roster_is_even_with_the_core_and_the_overlap_doubled():
    units, terms = corpus([80, 80, 80], questions=50), AuditSettings(annotators=PEOPLE, overlap=0.2, core=12)
    design = grown(units, 112, **terms.model_dump())
    roster = Roster(design.picks, units, terms, Pace.of([], units))
    dealt = list(roster.deal())
    assert list(roster.deal()) == []
    sampled = design.of("random")
    core = [pick for pick in sampled if pick.core]
    assert len({units[pick.trace_id].family for pick in core}) == 12
    assert all(pick.condition == "blind" and len(set(roster.holders[pick.trace_id])) == 2 for pick in core)
    assert Counter(len(roster.holders[pick.trace_id]) for pick in sampled) == {2: 12 + 20, 1: 80}
    assert len({frozenset(roster.holders[pick.trace_id]) for pick in core}) == 3
    for person in PEOPLE:
        own = [pick for name, pick in dealt if name == person]
        assert [pick.method == "practice" for pick in own[:4]] == [True, True, True, False]
        assert 40 < len(own) < 62
        ways = {(units[pick.trace_id].family, pick.condition) for pick in own}
        assert len(ways) == len({family for family, _ in ways})


def test_nobody_gets_a_question_both_ways_when_two_families_turn_out_to_be_one():
    units, terms = corpus([2]), AuditSettings(annotators=PEOPLE[:2], practice=0, blind=0.5, core=0)
    design = grown(units, 2, **terms.model_dump())
    joined = {id: unit._replace(family="one") for id, unit in (units | corpus([4], "u")).items()}
    design.grow(joined, terms, 6)
    roster = Roster(design.picks, joined, terms, Pace.of([], joined))
    ways = {(name, pick.condition) for name, pick in roster.deal()}
    assert sorted(condition for _, condition in ways) == ["assisted", "blind"]
    assert len({name for name, _ in ways}) == 2
