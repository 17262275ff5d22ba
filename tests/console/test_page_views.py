"""The views around the review queue, the site that they are about, and how they all look."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from msgspec.structs import replace
from playwright.sync_api import expect

from support.browsing import press, ready, says
from support.untidy import untidy_history
from tagloop.audit.run import audit_site
from tagloop.ledger import delete_site
from tagloop.registry import promotion
from tagloop.registry.manifest import ACCEPTED, FitHistory, FitRecord, Flood
from testbed.waiting import wait_for

SITE = {"site": "cooking"}
EGG = SITE | {"id": "egg", "title": "A runny yolk"}


def rules_of(console, site="cooking"):
    return console.get("/v1/rules", params={"site": site}).json()


def untidy(start_console, **settings):
    console = start_console(review_threshold=1, **settings)
    rows = untidy_history().items()
    console.loop.confirm(*(SITE | {"id": id} | question.given() for id, question in rows))
    console.loop.fold()
    return console


def test_every_empty_view_says_what_to_do_and_has_no_form_that_cannot_work(page, start_console):
    console = start_console()
    page.goto(f"{console.url}/#rules")
    expect(page.locator("#first-question")).to_contain_text(f"curl {console.url}/v1/questions")
    expect(page.locator("input:visible, button.action:visible")).to_have_count(0)

    console.loop.ask({"site": "<i>odd</i> & '/?#", "id": "<b>1</b>", "title": "First"})
    expect(page.locator("#site")).to_have_text("<i>odd</i> & '/?#")
    for view in ("Tidy", "Try", "Model"):
        page.get_by_role("link", name=view).click()
        expect(page.get_by_role("heading", name="No model yet")).to_be_visible()
    page.get_by_role("link", name="Review").first.click()
    expect(page.locator("#question-id")).to_have_text("Question <b>1</b>")
    press(page, "Enter")
    says(page, "Choose at least one tag")


def test_an_alarm_shows_on_the_page_as_text(page, console):
    history = FitHistory(floods=(Flood("<b>spam</b>", 2000),))
    promotion._change(console.loop.store, "cooking", lambda _: history)
    page.goto(f"{console.url}/?site=cooking")
    expect(page.locator("#alarms")).to_contain_text(
        "2,000 confirmations carry the tag '<b>spam</b>'"
    )


def test_the_page_its_address_and_its_actions_agree_on_one_site(page, console):
    console.teach("other").post("/v1/rules", json=SITE | {"action": "block", "tag": "eggs"})
    page.goto(f"{console.url}/?site=Typo#rules")
    expect(page.get_by_text("There is no site named “Typo”")).to_be_visible()
    page.get_by_role("link", name="cooking").click()
    expect(page.locator("#blocked")).to_contain_text("eggs")

    # The next page has not come yet when the choice has been handled.
    is_old_site_shown = page.locator("#site").evaluate(
        """(select) => {
            select.value = "other";
            select.dispatchEvent(new Event("change"));
            return document.getElementById("blocked").checkVisibility({ visibilityProperty: true });
        }"""
    )
    assert not is_old_site_shown
    page.get_by_label("Tag to block").fill("knives")
    press(page, "Enter")
    says(page, "Saved: Block knives")
    assert (rules_of(console)["blocked"], rules_of(console, "other")["blocked"]) == (
        ["eggs"],
        ["knives"],
    )

    page.go_back()
    expect(page.locator("#site")).to_have_value("cooking")
    expect(page.locator("#blocked")).to_contain_text("eggs")
    delete_site(console.loop.store, "cooking")
    expect(page.get_by_text("There is no site named “cooking”")).to_be_visible()
    expect(page.locator("input:visible")).to_have_count(0)
    assert page.url.endswith("?site=cooking#rules")


def test_a_double_click_changes_one_rule_or_one_fit_and_can_be_undone(page, console):
    for tag in ("bread", "eggs"):
        console.post("/v1/rules", json=SITE | {"action": "block", "tag": tag})
    page.goto(f"{console.url}/#rules")
    page.get_by_label("Unblock bread").dblclick(delay=100)
    says(page, "Saved: Unblock bread")
    ready(page)
    assert rules_of(console)["blocked"] == ["eggs"]
    page.locator("#message button").click()
    says(page, "Saved: Block bread")
    ready(page)
    page.get_by_label("Tag to group").fill("kniv*")
    press(page, "Enter")
    says(page, "Saved: Group kniv* (exactly one). knives")

    fits = tuple(FitRecord(f"{number}-abc", ACCEPTED, 1.0, 100) for number in (1, 2))
    promotion._change(console.loop.store, "cooking", lambda _: replace(FitHistory(), fits=fits))
    page.get_by_role("link", name="Model").click()
    page.get_by_label("Roll back 2-abc").dblclick(delay=100)
    says(page, "Saved: Roll back fit 2-abc. Fit 1-abc is live.")
    page.get_by_label("Undo rollback 2-abc").click()
    says(page, "Fit 2-abc is live.")


def test_findings_are_accepted_or_dismissed_for_good(page, start_console):
    console = untidy(start_console)
    page.goto(f"{console.url}/#tidy")
    page.get_by_role("button", name="Run an audit").click()
    findings = page.locator("#found-mistagged li[data-key]")
    expect(findings).to_have_count(2)
    findings.first.locator(".title").click()
    expect(findings.first.locator(".prose")).not_to_be_empty()
    findings.first.get_by_role("button", name="Accept").click()
    expect(findings).to_have_count(1)
    (decision,) = console.decisions()
    assert (decision["tags"], decision["removed"]) == (["Bread"], ["fish"])
    findings.first.get_by_role("button", name="Dismiss").click()
    expect(findings).to_have_count(0)

    page.locator("#found-synonyms").get_by_label("Merge into eggs: ova").click()
    says(page, "Saved: Merge ova → eggs")
    page.locator("#found-faded").get_by_label("Merge into java: coffee").click()
    expect(page.locator("#findings li[data-key]")).to_have_count(0)
    console.loop.drain()
    report = audit_site(console.settings, console.loop.store, "cooking")
    assert report.mistagged == report.synonyms == report.faded == []


@pytest.mark.parametrize(("width", "scheme"), [(340, "dark"), (1280, "light")])
def test_every_view_fits_and_passes_the_accessibility_checks(page, start_console, width, scheme):
    console = untidy(start_console, auto_threshold=0.9)
    audit_site(console.settings, console.loop.store, "cooking")
    body = (
        f"### Hi\n[yolk](https://a.example)\n```\n{'y' * 400}\n```\n|a|b|\n|-|-|\n|{'z' * 200}|2|"
    )
    console.loop.ask(*(EGG | {"id": id, "title": f"yolk {'x' * 400}", "body": body} for id in "ab"))
    wait_for(lambda: console.suggest("yolk")["model"])
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=scheme)
    page.goto(console.url)
    page.locator("#confirm").click()
    says(page, "Confirmed")
    for view, drawn in [
        ("review", "#decisions button"),
        ("tidy", "#found-faded .tag"),
        ("try", "#try-suggestions .name"),
        ("model", "#fits td"),
        ("rules", "#blocked li"),
    ]:
        page.goto(f"{console.url}/?site=cooking#{view}")
        if view == "try":
            page.get_by_label("Title", exact=True).fill("yolk")
        expect(page.locator(drawn).first).to_be_visible()
        main, bar = page.locator("main").bounding_box(), page.locator("footer").bounding_box()
        assert main["y"] + main["height"] <= bar["y"] + 0.5, "the message covers the view"
        assert page.locator("main").evaluate("main => main.scrollWidth") <= width, view
        results = Axe().run(page)
        assert not results.violations_count, f"{view}: {results.generate_report()}"
