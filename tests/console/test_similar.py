"""Similar questions, on a site with the real encoder."""

import pytest
from playwright.sync_api import expect

from support.help_desk import ENCODER

pytestmark = pytest.mark.slow
ASKED = {"site": "cooking", "title": "Cooking time for soft eggs"}


def test_only_tokens_that_may_read_questions_get_similar_ones(start_console):
    roles = ("suggest", "moderate")
    tokens = {role: {"secret": f"{role}-secret", "role": role, "sites": ["*"]} for role in roles}
    console = start_console(encoder=ENCODER, tokens=tokens)
    console.headers["Authorization"] = "Bearer moderate-secret"
    console.teach()

    def ask(sent, **params):
        return console.post("/v1/suggest", json=sent, params=params).json()

    nearest = ask(ASKED, explain="true")["similar"][0]
    assert (nearest["id"], nearest["tags"]) == ("lesson-3", ["eggs"])
    assert "similar" not in ask(ASKED)
    assert "boil" not in str(ask(ASKED | {"id": "lesson-3"}, explain="true")["similar"])
    console.headers["Authorization"] = "Bearer suggest-secret"
    assert "similar" not in ask(ASKED, explain="true") | ask([ASKED], explain="true")[0]
    console.headers["Authorization"] = "Bearer moderate-secret"
    console.loop.confirm({"site": "cooking", "id": "lesson-3", "deleted": True})
    assert "boil" not in str(ask(ASKED, explain="true")["similar"]), "even before the next fold"


def test_the_page_shows_similar_questions_as_text(start_console, page):
    console = start_console(encoder=ENCODER, review_threshold=1)
    title = "<b>Cooking</b> time for soft eggs"
    console.loop.confirm({"site": "cooking", "id": "twin", "title": title, "tags": ["timing"]})
    console.teach().loop.ask(ASKED | {"id": "open"})
    page.goto(console.url)
    expect(page.locator("#similar li").first).to_contain_text(title)
    expect(page.locator("#similar li").first.locator(".tag")).to_have_text(["timing"])
