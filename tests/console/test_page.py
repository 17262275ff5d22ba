import json

import pytest
from playwright.sync_api import expect
from pydantic import SecretStr

from support.console import Client, lessons
from testbed.ports import free_port
from testbed.waiting import wait_for

SITE = {"site": "cooking"}
EGG = SITE | {"id": "egg", "title": "A runny Yolk", "body": "<p>How long to <b>boil</b> it?</p>"}
LOAF = SITE | {"id": "loaf", "title": "A dense loaf", "body": "The dough is stiff."}


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def from_console(console):
    return [
        (event["id"], event["tags"])
        for event in console.events("confirmations")
        if event.get("source") == "console"
    ]


def test_a_tag_given_by_keyboard_is_learned_on_kafka_and_redis(page, tagloop, production_settings):
    port = free_port()
    settings = production_settings.model_copy(
        update={"review_threshold": 1, "token": SecretStr("sesame")}
    )
    process = tagloop.start("up", "--port", port, settings=settings)
    wait_for(lambda: "console at" in process.log())
    server = Client(f"http://127.0.0.1:{port}")
    server.auth = ("moderator", "sesame")
    server.post("/v1/confirmations", json=lessons())
    wait_for(lambda: server.suggest("dough")["model"])

    title = "Kombucha scoby went mouldy <script>alert(1)</script>"
    body = "<p>Fuzzy spots on my kombucha scoby. <img src=x onerror=alert(2)></p>"
    server.post("/v1/questions", json=SITE | {"id": 1, "title": title, "body": body})
    page.goto(f"http://moderator:sesame@127.0.0.1:{port}/")
    expect(page.locator("#title")).to_have_text(title)
    expect(page.locator("#body")).to_contain_text("<img src=x onerror=alert(2)>")
    assert page.locator("main img, main script").count() == 0

    press(page, *["Backspace"] * 5, "a")
    page.keyboard.type("fermentation")
    press(page, "Enter", "Enter")
    expect(page.get_by_text("Nothing to review")).to_be_visible()

    similar = "Is mould on a kombucha scoby dangerous?"
    wait_for(lambda: "fermentation" in server.suggest(similar)["tags"])

    def worker_gives_the_tag():
        server.post("/v1/questions", json=SITE | {"id": 2, "title": similar})
        return any("fermentation" in event["tags"] for event in server.events("predictions"))

    wait_for(worker_gives_the_tag, interval=0.3)
    assert process.stop() == 0


def test_an_empty_console_says_how_to_begin_and_takes_a_first_question(page, start_console):
    console = start_console()
    page.goto(console.url)
    expect(page.locator("#first-question")).to_contain_text(f"curl {console.url}/v1/questions")
    for view, text in [("Model", "No model yet."), ("Tag rules", "None yet.")]:
        page.get_by_role("link", name=view).click()
        expect(page.get_by_text(text).first).to_be_visible()

    page.get_by_role("link", name="Review").click()
    console.loop.ask({"site": "<i>odd</i> & '/?#", "id": "<b>1</b>", "title": "First"})
    expect(page.locator("#question-id")).to_have_text("Question <b>1</b>")
    expect(page.locator("#site")).to_have_text("<i>odd</i> & '/?#")
    press(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("Choose at least one tag")


def test_review_by_keyboard_with_completion_and_undo(page, console):
    console.loop.ask(EGG)
    page.goto(console.url)
    expect(page.locator("#body")).to_have_text("How long to boil it?")
    expect(page.locator("#title mark.chosen", has_text="Yolk")).to_be_visible()
    chips = page.locator(".chip")

    press(page, *["Backspace"] * 5, "1", "a", "k", "n")
    expect(page.locator(".options").get_by_text("knives")).to_be_visible()
    press(page, "Tab", "y", "e", "ArrowDown", "Enter")
    page.keyboard.type("<u>Soft boiled")
    press(page, "Enter")
    expect(chips).to_have_text(["eggs", "knives", "yeast", "<u>soft boiled"])
    press(page, "Backspace", "Backspace", "Enter")
    expect(page.locator("#toast")).to_contain_text("Confirmed eggs, knives")

    press(page, "u")
    expect(page.locator("#toast")).to_contain_text("Undone")
    expect(chips).to_have_text(["eggs", "knives"])
    assert from_console(console) == [("egg", ["eggs", "knives"]), ("egg", [])]


def test_a_question_settled_elsewhere_leaves_the_queue(page, console):
    console.loop.ask(EGG, LOAF)
    page.goto(console.url)
    expect(page.locator("#queue li")).to_have_count(2)
    expect(page.locator("#question-id")).not_to_be_empty()
    first = page.locator("#question-id").inner_text()
    press(page, "j")
    expect(page.locator("#question-id")).not_to_have_text(first)

    opened = page.locator("#question-id").inner_text().removeprefix("Question ")
    console.loop.confirm(SITE | {"id": opened, "tags": ["misc"]})
    expect(page.locator("#question-id")).to_have_text(first)
    expect(page.locator("#queue li")).to_have_count(1)


def test_a_failed_confirmation_keeps_the_question_and_its_tags(page, console):
    console.loop.ask(EGG)
    page.route("**/v1/confirmations", lambda route: route.abort())
    page.goto(console.url)
    expect(page.locator(".chip").first).to_be_visible()
    press(page, "a", "x", "Enter", "Enter")
    expect(page.locator("#toast")).to_contain_text("Not confirmed")
    expect(page.locator(".chip").last).to_have_text("x")


def test_trying_rules_and_the_model(page, console):
    questions = [EGG | {"id": number} for number in range(25)]
    console.loop.ask(*questions)
    console.loop.confirm(*(question | {"tags": ["eggs"]} for question in questions))
    page.goto(console.url)
    expect(page.locator("#site")).to_be_visible()
    press(page, "]")
    expect(page.get_by_label("Title")).to_be_focused()
    page.keyboard.type("whetstone blade")
    expect(page.locator("#try-suggestions .name").first).to_have_text("knives")

    press(page, "Escape", "]")
    expect(page.locator("#curve circle")).to_have_count(3)
    page.get_by_label("Pin default").press("Enter")
    expect(page.locator("#fits")).to_contain_text("live, pinned")

    press(page, "]")
    page.get_by_label("Tag to block").fill("knives")
    press(page, "Enter")
    wait_for(lambda: "knives" not in console.suggest("whetstone blade")["tags"])
    page.get_by_label("Unblock knives").press("Enter")
    expect(page.locator("#blocked")).to_have_text("None yet.")


@pytest.mark.parametrize(("width", "scheme"), [(340, "dark"), (900, "light")])
def test_nothing_overflows_or_comes_from_another_host(page, console, width, scheme):
    console.loop.ask(EGG | {"title": "x" * 400, "body": "```\n" + "y" * 400 + "\n```"})
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=scheme)
    for view, ready in [("review", "#body pre"), ("model", "#fits td"), ("rules", "#blocked li")]:
        page.goto(f"{console.url}/#{view}")
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
    assert all(url.startswith(console.url) for url in requested)


def test_a_page_from_another_origin_can_neither_confirm_nor_read(browser, console, other_origin):
    console.loop.ask(EGG)
    before = console.events("confirmations")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(other_origin)
        outcomes = page.evaluate(
            """async ([url, body]) => {
                const tries = (...call) => fetch(...call).then((got) => got.text(), () => "failed");
                return [
                    await tries(`${url}/v1/review?site=cooking`),
                    await tries(`${url}/v1/confirmations`, {method: "POST", body}),
                    await tries(`${url}/v1/confirmations`, {method: "POST", body, mode: "no-cors"}),
                ];
            }""",
            [console.url, json.dumps(EGG | {"tags": ["planted"]})],
        )
        assert outcomes == ["failed"] * 3
        page.set_content(f"<iframe src='{console.url}/'></iframe><a href='{console.url}/'>link</a>")
        assert page.frames[1].locator("#queue").count() == 0
        page.get_by_text("link").click()
        expect(page.locator("#title")).to_have_text(EGG["title"])
    assert console.events("confirmations") == before
