"""Moderators in browsers, on Kafka and Redis, with a worker that reads only when it is told to."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from support.browsing import confirm, open_id, press, says
from support.console import Console
from tagloop.present_tags import write_present_tags
from tagloop.store import Transaction

SITE = {"site": "cooking"}
EGG = SITE | {"id": "egg", "title": "A runny yolk"}
LOAF = SITE | {"id": "loaf", "title": "A dense loaf of dough"}


@pytest.fixture
def console(production_settings):
    with closing(
        Console(production_settings.model_copy(update={"review_threshold": 1}))
    ) as console:
        console.teach().loop.ask(EGG, LOAF)
        yield console


def sent(console):
    return [(event["id"], event["tags"]) for event in console.decisions()]


def choose(page, tags):
    press(page, *["Backspace"] * 5, "a")
    page.keyboard.type(tags)
    press(page, "Enter")


def test_two_moderators_get_different_questions_and_the_second_to_confirm_is_told(
    new_page, console
):
    ada, bo = new_page(), new_page()
    for page in (ada, bo):
        page.goto(console.url, wait_until="commit")
    id = open_id(ada)
    assert open_id(bo) != id
    press(bo, "j")
    expect(bo.locator("#notice")).to_contain_text("Another moderator has this open")
    choose(ada, "first")
    press(bo, *["Backspace"] * 5, "a")
    bo.keyboard.type("kub")

    confirm(ada)
    says(ada, "Confirmed first for")
    expect(bo.locator("#notice")).to_contain_text("confirmed elsewhere as first")
    bo.keyboard.type("ernetes")
    press(bo, "Enter", "Enter")
    says(bo, "Not saved")
    assert open_id(bo) == id
    expect(bo.locator(".chip")).to_have_text(["kubernetes"])
    assert sent(console) == [(id, ["first"])]

    bo.get_by_role("button", name="Replace with mine").click()
    says(bo, "Confirmed kubernetes")
    press(ada, "u")
    says(ada, "it has changed since, and now has kubernetes")
    assert sent(console) == [(id, ["first"]), (id, ["kubernetes"])]


def test_a_page_that_has_not_heard_of_a_change_cannot_overwrite_it(page, console):
    page.goto(console.url)
    id = open_id(page)
    page.route("**/v1/sites*", lambda route: route.abort())  # From here on, no poll gets through.
    expect(page.locator("#outage")).to_be_visible()
    for topic, event, notice in [
        ("questions", {"title": "Edited yolk and dough"}, "has just been edited"),
        ("confirmations", {"tags": ["theirs"]}, "confirmed elsewhere as theirs"),
    ]:
        console.loop.send(topic, SITE | {"id": id} | event)
        confirm(page)
        expect(page.locator("#notice")).to_contain_text(notice)
        says(page, "Not saved")
    expect(page.locator("#title")).to_have_text("Edited yolk and dough")
    assert sent(console) == []


def test_a_double_press_is_one_decision_and_an_undone_question_follows_others(page, console):
    page.goto(console.url)
    id = open_id(page)
    page.locator("#confirm").dblclick(delay=60)
    expect(page.locator("#question-id")).not_to_have_text(f"Question {id}")
    page.reload()
    page.locator("#decisions").get_by_role("button", name="Undo").click()
    expect(page.locator("#question-id")).to_have_text(f"Question {id}")
    assert [(each, bool(tags)) for each, tags in sent(console)] == [(id, True), (id, False)]

    console.loop.send("confirmations", SITE | {"id": id, "deleted": True})
    expect(page.locator("#notice")).to_contain_text("has been deleted")
    expect(page.locator("#body")).to_be_empty()
    expect(page.locator("#question-id")).not_to_have_text(f"Question {id}")
    says(page, "has been deleted")


@pytest.mark.parametrize("fault", ["the reply is lost", "the server hangs"])
def test_a_decision_in_doubt_is_called_so_until_the_truth_is_known(page, console, fault):
    page.goto(console.url)
    first = open_id(page)
    choose(page, "one")
    confirm(page)
    expect(page.locator("#question-id")).not_to_have_text(f"Question {first}")
    second = open_id(page)

    def fail(route):
        if fault == "the reply is lost":
            route.fetch()
            route.abort()

    page.route("**/v1/review/confirm", fail)
    choose(page, "two")
    confirm(page)
    says(page, "Not known to be saved: two")
    expect(page.locator("#pulse")).to_have_text("1 not saved yet")
    press(page, "u")
    expect(page.locator(".chip")).to_have_text(["two"])

    with page.expect_event("dialog", lambda dialog: dialog.type == "beforeunload"):
        page.reload()
    page.unroute_all(behavior="ignoreErrors")
    says(page, "Confirmed two")
    assert sent(console) == [(first, ["one"]), (second, ["two"])]


def test_a_double_enter_is_one_decision_and_an_undo_may_follow_at_once(page, console):
    page.goto(console.url)
    id = open_id(page)
    press(page, "Enter", "Enter", "u")
    says(page, "Undone")
    expect(page.locator("#question-id")).to_have_text(f"Question {id}")
    assert [(each, bool(tags)) for each, tags in sent(console)] == [(id, True), (id, False)]


def test_a_decision_names_the_tags_on_the_site_that_were_shown(page, console):
    def label(*tags):
        transaction = Transaction()
        write_present_tags(transaction, "cooking", {"egg": tags, "loaf": tags})
        console.loop.store.commit(transaction)

    label("Needs-Triage")
    page.goto(console.url)
    expect(page.locator("#present")).to_contain_text("Needs-Triage")
    page.get_by_label("Remove Needs-Triage").click()
    label("Needs-Triage", "P-high")
    expect(page.get_by_label("Remove P-high")).to_be_visible()
    confirm(page)
    says(page, "Confirmed")
    (event,) = console.decisions()
    assert (event["shown"], event["removed"]) == (["Needs-Triage", "P-high"], ["Needs-Triage"])
    assert [*event["added"], "P-high"] == event["tags"]
