import pytest

from tagloop.rules import NO_RULES, Rules
from tagloop.track_records.outcomes import MAX_OUTCOMES, add_outcomes
from tagloop.track_records.verdicts import TrackRecords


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
        ("+++++++++-" * 10, True, 90, 100),
        ("-" * 50 + "+++++++++-" * 10, True, 90, 100),
        ("+" * 95 + "----", True, 95, 99),
        ("+" * 95 + "-----", False, 5, 10),
        ("-" * 50 + "+" * 28, False, 28, 78),
        ("-" * 50 + "+" * 29, True, 29, 29),
    ],
)
def test_a_tag_is_applied_while_its_latest_outcomes_keep_the_promise(story, applied, right, sample):
    assert verdict(outcomes(story))[:5] == ("I-ICE", applied, right, sample, 0)


def test_live_outcomes_come_after_held_back_ones():
    assert verdict(outcomes("+" * 200), outcomes("++-" * 12))[1:5] == (False, 88, 100, 36)
    assert verdict(outcomes("-" * 200), outcomes("+" * 40))[1:5] == (True, 40, 40, 40)


def test_outcomes_under_the_threshold_fill_in_but_must_beat_even_odds():
    assert verdict(outcomes("+++-" * 2, probability=0.7)).applied
    assert not verdict(outcomes("++--" * 2, probability=0.7)).applied
    assert not verdict(outcomes("+--" * 3, probability=0.2)).applied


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
    records = TrackRecords(outcomes("+" * 20), {}, NO_RULES)
    assert records.confident(["new", "i-ice"], [0.99, 0.9], 0.9) == ["i-ice"]
    assert records.confident(["i-ice"], [0.8999], 0.9) == []


def test_a_record_is_bounded():
    assert len(outcomes("+" * 2 * MAX_OUTCOMES)["I-ICE"]) == MAX_OUTCOMES
