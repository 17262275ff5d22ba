"""Rules and spellings in the running loop."""

from contextlib import closing

import pytest

from support.console import lessons
from support.stepped import SteppedLoop, in_review
from tagloop.ledger import Change, Ledger, import_stamp
from tagloop.registry.stored_rules import change_rules
from tagloop_trainer.admin.verify import verify

SITE = "default"
EGG = "How long do I boil an egg for a runny yolk?"


@pytest.fixture
def loop(store, tmp_path):
    with closing(SteppedLoop(store, tmp_path, review_threshold=1, auto_threshold=0.01)) as loop:
        loop.confirm(*lessons(SITE))
        loop.fold()
        yield loop
        loop.fold()
        assert verify(store, loop.settings, SITE, lambda _: None).problems == []


def edit(loop, change):
    change_rules(loop.store, SITE, change)
    loop.fold()


def answer(loop, title=EGG):
    loop.ask({"id": "asked", "title": title})
    return loop.read("predictions")[-1]


def totals(loop):
    status = loop.status()
    return status["confirmed"], status["unconfirmed"], status["review"], status["quality"]["scored"]


def test_a_question_with_only_ignored_tags_is_still_unconfirmed(loop):
    change_rules(loop.store, SITE, lambda rules: rules.ignore("needs-*"))
    loop.ask({"id": 1, "title": EGG})
    loop.confirm({"id": 1, "tags": ["Needs-Triage"]})
    loop.fold()
    assert totals(loop) == (7, 1, 1, 0)
    assert list(in_review(Ledger(loop.store, SITE))) == ["1"]
    assert "needs-triage" not in loop.worker.models.get(SITE).model.tag_counts()

    edit(loop, lambda rules: rules.unignore("needs-*"))
    assert totals(loop) == (8, 0, 0, 0)
    edit(loop, lambda rules: rules.add_synonym("needs-triage", "new").ignore("new"))
    assert totals(loop) == (7, 1, 1, 0)

    loop.confirm({"id": 1, "tags": ["needs-triage", "Eggs"]})
    loop.fold()
    assert totals(loop) == (8, 0, 0, 1)
    assert loop.status()["quality"]["recall"] == 1


def test_live_quality_follows_the_rules_as_they_stand(loop):
    assert answer(loop)["tags"] == ["eggs"]
    loop.confirm({"id": "asked", "tags": ["Ova", "Triaged"]})
    before = loop.status()["quality"]
    assert before["f1"] == 0
    assert {tag["tag"] for tag in before["worst_tags"]} == {"eggs", "Ova", "Triaged"}
    edit(loop, lambda rules: rules.add_synonym("ova", "eggs").ignore("triaged"))
    quality = loop.status()["quality"]
    assert quality["f1"] == quality["curve"][0]["f1"] == 1
    edit(loop, lambda rules: rules.remove_synonym("ova").unignore("triaged"))
    assert loop.status()["quality"] == before


def test_a_pattern_holds_for_a_tag_that_comes_later(loop):
    edit(loop, lambda rules: rules.block("S-*"))
    loop.confirm(*({"id": n, "title": f"filler {n}", "tags": ["other"]} for n in range(30)))
    loop.fold()
    live = loop.worker.models.get(SITE)
    loop.confirm({"id": "new", "title": "Kimchi brine", "tags": ["S-kimchi"]})
    loop.fold()
    assert loop.worker.models.get(SITE) is live
    assert "S-kimchi" not in str(answer(loop, "Kimchi brine"))
    edit(loop, lambda rules: rules.unblock("S-*"))
    assert "S-kimchi" in str(answer(loop, "Kimchi brine"))


def test_a_manual_tag_is_suggested_but_never_confident(loop):
    edit(loop, lambda rules: rules.manual("EGG*"))
    assert (answer(loop)["tags"], answer(loop)["confident"]) == (["eggs"], [])


def test_a_merge_that_waits_for_a_trainer_answers_with_the_new_name(loop):
    change_rules(loop.store, SITE, lambda rules: rules.add_synonym("eggs", "Ova"))
    loop.worker.models.refresh(wait=True)
    assert answer(loop)["tags"] == ["Ova"]


def test_the_commonest_spelling_wins_and_lowered_tags_have_no_say(loop):
    loop.confirm({"id": "stray", "title": "Poach an egg", "tags": ["EGGS"]})
    loop.fold()
    assert answer(loop)["tags"] == ["eggs"]
    lowered = [
        Change(f"lesson-{row}", import_stamp(4 * 10**15, 1, row), tags=("eggs",), spelt=False)
        for row in (3, 4)
    ]
    Ledger(loop.store, SITE).apply(lowered)
    loop.fold()
    assert answer(loop)["tags"] == ["EGGS"]
