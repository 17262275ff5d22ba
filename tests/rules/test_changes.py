import pytest

from tagloop.errors import InputError
from tagloop.rules import EXACTLY_ONE, NO_RULES, Rules
from tagloop.rules.changes import RuleChange
from tagloop.tags import Spellings

SITE = Spellings.of([["E-easy", "I-ICE"], ["E-easy", "E-hard"], ["crash", "A*", "AI"]])


def change(rules, action, *tags, argument=None):
    edit = RuleChange(action, tags, argument)
    after = edit.apply(rules, SITE)
    return after, edit.answer(rules, after, SITE)


def test_an_answer_names_the_matches_and_the_nearest_spelling():
    rules, answer = change(NO_RULES, "block", "e-*", "i-ice", "I-IEC", "Ee-*")
    assert rules.blocked == {"e-*", "I-ICE", "I-IEC", "Ee-*"}
    assert answer.matches == ["E-easy", "E-hard", "I-ICE"]
    assert answer.effect == "E-easy, E-hard, I-ICE: still learned, but never suggested."
    assert answer.warnings == [
        "'I-IEC' is not a known tag; did you mean 'I-ICE'?",
        "no known tag matches 'Ee-*'; did you mean 'E-easy'?",
    ]


@pytest.mark.parametrize("rule", ["block", "ignore", "manual"])
def test_a_rule_can_be_undone_in_any_spelling_and_survives_storage(rule):
    rules, _ = change(NO_RULES, rule, "E-*", "Café", r"A\*")
    assert Rules.from_json(rules.as_json()) == rules
    with pytest.raises(InputError, match=r"undo the rule for 'E-\*'"):
        change(rules, f"un{rule}", "E-easy")
    assert change(rules, f"un{rule}", "e-*", "CAFE", "a*")[0] == NO_RULES


def test_rules_hold_through_a_merge_and_say_so():
    merged, _ = change(NO_RULES, "add_synonym", "i-ice", argument="Crash")
    assert merged.synonyms == {"I-ICE": "crash"}
    rules, answer = change(merged, "block", "I-ICE")
    assert rules.is_blocked("crash")
    assert answer.warnings == ["through a synonym, 'I-ICE' also stands for crash"]

    rules, answer = change(NO_RULES.block("I-ICE"), "add_synonym", "I-ICE", argument="crash")
    assert rules.is_blocked("crash")
    assert answer.warnings == ["blocked by another rule: crash"]
    assert merged.manual("I-*").is_manual("crash")
    assert merged.group("I-*", EXACTLY_ONE).groups_of("crash") == {"I-*"}


def test_a_second_synonym_says_what_it_replaces():
    rules, answer = change(
        NO_RULES.add_synonym("I-ICE", "crash"), "add_synonym", "i-ice", argument="AI"
    )
    assert rules.synonyms == {"I-ICE": "AI"}
    assert answer.warnings == ["'I-ICE' was a synonym of 'crash', and is now one of 'AI' instead"]


def test_a_rename_to_the_present_spelling_is_refused():
    with pytest.raises(InputError, match="cycle"):
        change(NO_RULES, "add_synonym", "i-ice", argument="I-ICE")


def test_rules_of_the_first_release_stay_literal_and_go_on_matching():
    synonyms = {"café": "tea", "téa": "cafe", "resume": "résumé"}
    rules = Rules.from_json({"blocked": ["a*", "İzin".lower()], "synonyms": synonyms}).checked()
    assert [rules.is_blocked(tag) for tag in ("A*", "AI", "izin")] == [True, False, True]
    assert rules.canonical(["Tea", "café", "resume"]) == ("cafe", "resume")
    assert Rules.from_json(rules.as_json()) == rules == NO_RULES.merge(rules)
    assert rules.add_synonym("x", "y").block("a*").is_blocked("AI")
    assert change(rules, "unblock", "a*")[1].matches == ["A*"]
