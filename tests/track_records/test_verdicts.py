from math import log

import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from tagloop.rules import NO_RULES, Rules
from tagloop.track_records.outcomes import MAX_OUTCOMES, add_outcomes
from tagloop.track_records.verdicts import BIAS_SPREAD, CAUTION, TrackRecords


def outcomes(story, probability=0.95, tag="I-ICE"):
    """`story` has a + for each time that the tag was right and a - for each time it was wrong."""
    made = {}
    for sign in story:
        add_outcomes(made, [tag], [probability], ["i-ice" if sign == "+" else "other"], NO_RULES)
    return made


def verdict(held_back, live=None, rules=NO_RULES, threshold=0.9):
    (only,) = TrackRecords(held_back, live or {}, rules).verdicts(threshold)
    return only


@pytest.mark.parametrize(
    ("story", "applied", "right", "sample"),
    [
        ("++", False, 2, 2),
        ("+++", True, 3, 3),
        ("+-+-+-+-+", False, 5, 9),
        ("+++-" * 6 + "++-", False, 20, 27),
        ("+++++++++-" * 10, True, 27, 30),
        ("+" * 95 + "-" * 6, True, 24, 30),
        ("+" * 95 + "-" * 7, False, 23, 30),
        ("-" * 50 + "+" * 30, True, 30, 30),
    ],
)
def test_a_tag_is_applied_while_its_latest_outcomes_keep_the_promise(story, applied, right, sample):
    found = verdict(outcomes(story))
    assert (found.tag, found.applied, found.right, found.sample) == (
        "I-ICE",
        applied,
        right,
        sample,
    )


def test_the_more_a_tag_is_overrated_the_more_probable_it_must_be():
    stories = ["+" * (30 - wrong) + "-" * wrong for wrong in range(7)]
    minimums = [verdict(outcomes(story)).min_probability for story in stories]
    assert minimums[0] == 0.9 and minimums[-1] > 0.95
    assert minimums == sorted(set(minimums))
    records = TrackRecords(outcomes(stories[-1]), {}, NO_RULES)
    assert records.confident(["I-ICE"], [minimums[-1] - 0.001], 0.9) == []
    assert records.confident(["I-ICE"], [minimums[-1]], 0.9) == ["I-ICE"]


@pytest.mark.parametrize("wrong", [0, 3, 6])
def test_the_minimum_follows_from_the_most_probable_bias(wrong):
    def cost(bias):
        stated = expit(logit(0.95) + bias)
        return -(30 - wrong) * log(stated) - wrong * log(1 - stated) + (bias / BIAS_SPREAD) ** 2 / 2

    bias = minimize_scalar(cost).x
    curvature = (cost(bias + 1e-3) - 2 * cost(bias) + cost(bias - 1e-3)) / 1e-6
    expected = max(0.9, expit(logit(0.9) - bias + CAUTION / curvature**0.5))
    found = verdict(outcomes("+" * (30 - wrong) + "-" * wrong))
    assert found.min_probability == pytest.approx(expected, abs=1e-3)


def test_live_outcomes_come_after_held_back_ones():
    found = verdict(outcomes("+" * 200), outcomes("+-" * 8))
    assert (found.applied, found.right, found.sample, found.live) == (False, 22, 30, 16)
    assert verdict(outcomes("-" * 200), outcomes("+" * 30)).applied


def test_outcomes_under_the_threshold_fill_in_but_must_beat_even_odds():
    assert verdict(outcomes("+++-" * 2, probability=0.7)).applied
    assert not verdict(outcomes("+--" * 3, probability=0.2)).applied


@pytest.mark.parametrize("threshold", [0, 0.5, 0.9999, 1])
def test_any_threshold_can_be_earned(threshold):
    assert verdict(outcomes("+" * 300, probability=1), threshold=threshold).applied


def test_a_higher_threshold_takes_more_evidence():
    assert not verdict(outcomes("+" * 29, probability=1), threshold=0.99).applied
    assert verdict(outcomes("+" * 30, probability=1), threshold=0.99).applied


def test_rules_hold():
    proven = outcomes("+" * 20)
    assert verdict(proven, rules=Rules().manual("i-*")).reason == "a rule keeps it manual"
    assert not verdict(proven, rules=Rules().block("i-ice")).applied
    assert verdict(proven, rules=Rules().add_synonym("i-ice", "Crash"))[:2] == ("Crash", True)
    assert TrackRecords(proven, {}, Rules().ignore("I-*")).verdicts(0.9) == []


def test_only_probable_tags_with_a_record_are_confident():
    records = TrackRecords(outcomes("+" * 30), {}, NO_RULES)
    assert records.confident(["new", "i-ice"], [0.99, 0.9], 0.9) == ["i-ice"]
    assert records.confident(["i-ice"], [0.8999], 0.9) == []


def test_a_record_is_bounded():
    assert len(outcomes("+" * 2 * MAX_OUTCOMES)["I-ICE"]) == MAX_OUTCOMES
