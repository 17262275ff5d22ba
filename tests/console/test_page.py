import json

from playwright.sync_api import expect
from pydantic import SecretStr

from support.browsing import open_id, press
from support.console import Client, lessons
from testbed.ports import free_port
from testbed.waiting import wait_for

SITE = {"site": "cooking"}
EGG = SITE | {"id": "egg", "title": "A runny Yolk", "body": "<p>How long to <b>boil</b> it?</p>"}
LOAF = SITE | {"id": "loaf", "title": "A dense loaf", "body": "The dough is stiff."}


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
    expect(page.locator("#body")).to_contain_text("Image")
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


def test_tags_are_typed_completed_and_kept_with_their_question(page, console):
    console.post("/v1/rules", json=SITE | {"action": "declare", "tag": "eggs-benedict"})
    wait_for(lambda: "benedict" in console.get("/v1/tags", params=SITE).text)
    console.loop.ask(EGG)
    page.goto(console.url)
    expect(page.locator("#title mark.chosen", has_text="Yolk")).to_be_visible()
    chips, box = page.locator(".chip"), page.locator("#add-tag")
    console.loop.ask(LOAF)

    press(page, *["Backspace"] * 5, "1", "a", "k", "n")
    expect(page.locator(".options").get_by_text("knives")).to_be_visible()
    press(page, "Tab", "y", "e", "ArrowDown", "Enter")
    page.keyboard.type("<u>Soft boiled, BREAD")
    press(page, "Enter", "x", "Backspace", "Backspace")
    chosen = ["eggs", "knives", "yeast", "<u>Soft boiled", "bread"]
    expect(chips).to_have_text(chosen)
    page.keyboard.type("eggs")
    press(page, "Tab")
    expect(box).to_have_value("eggs")

    expect(page.locator("#queue li")).to_have_count(2)
    press(page, "j")
    expect(page.locator("#title")).to_have_text(LOAF["title"])
    expect(box).to_be_empty()
    press(page, "k")
    expect(chips).to_have_text(chosen)
    expect(box).to_have_value("eggs")


def test_a_question_is_shown_as_its_author_meant_it(page, console):
    body = (
        "# Steps\n\n[the *yolk*](https://eggs.example/a?b) ![shell](https://eggs.example/i.png)\n\n"
    )
    body += "| a | b |\n|-|-|\n| 1 | 2 |\n\n" + "- a runny yolk\n" * 200
    console.loop.ask(EGG | {"body": body, "url": "https://forum.example/t/1"})
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(console.url)
    links = page.locator("#question a")
    expect(links).to_have_text(["Question egg", "the yolk", "Image: shell"])
    assert links.evaluate_all("links => links.map(link => link.href)") == [
        "https://forum.example/t/1",
        "https://eggs.example/a?b",
        "https://eggs.example/i.png",
    ]
    expect(page.locator("#body td")).to_have_text(["1", "2"])
    expect(page.locator("#body a em mark.chosen")).to_have_text("yolk")
    press(page, "Escape", "PageDown")
    assert page.locator("#question").evaluate("question => question.scrollTop") > 100
    assert all(url.startswith(console.url) for url in requested)


def test_skipping_and_filters_reach_the_whole_queue(page, console):
    console.loop.ask(*(LOAF | {"id": number} for number in range(52)), EGG)
    page.goto(console.url)
    seen = set()
    for _ in range(53):
        seen.add(id := open_id(page))
        press(page, "j")
        expect(page.locator("#question-id")).not_to_have_text(f"Question {id}")
    assert len(seen) == 53

    press(page, "/")
    page.keyboard.type("nowhere")
    page.get_by_role("button", name="Clear the filter").click()
    expect(page.locator("#queue li")).to_have_count(50)
    page.get_by_label("Filter by tag").fill("eggs")
    expect(page.locator("#queue li")).to_have_count(1)
    expect(page.locator("#title")).to_have_text(EGG["title"])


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
