"""A moderator in a real browser, deciding about an issue on a real Gitea."""

from contextlib import closing

from playwright.sync_api import expect, sync_playwright

from support.browsing import ready
from support.console import Console
from support.services.connected import VAGUE, Connected
from support.services.mock import BOT
from tagloop.settings import Settings


def test_a_decision_and_its_undo_reach_gitea(gitea, chromium, tmp_path):
    expect.set_options(timeout=60_000)
    with (
        closing(Console(Settings(data=tmp_path, review_threshold=1))) as console,
        closing(Connected(gitea, console.loop).start()) as loop,
        sync_playwright() as playwright,
    ):
        id = gitea.open(VAGUE, ["needs-triage"])
        loop.run()
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(console.url)
        expect(page.locator("#present")).to_contain_text("needs-triage")
        expect(page.locator(f"a[href='{gitea.url}/{gitea.name}/issues/{id}']")).to_be_visible()

        gitea.retag(id, BOT, add=["P-critical"])  # The connector has yet to see it.
        page.get_by_label("Remove needs-triage").click()
        page.locator("#add-tag").fill("i-ice")
        ready(page)
        with page.expect_response("**/v1/review/confirm") as reply:
            page.locator("#confirm").click()
        loop.write()
        chosen = set(reply.value.json()["tags"])
        assert gitea.tags(id) == chosen - {"i-ice"} | {"I-ICE", "P-critical"}
        assert "needs-triage" not in chosen

        with page.expect_response("**/v1/review/undo"):
            page.get_by_role("button", name="Undo").first.click()
        loop.write()
        assert gitea.tags(id) == {"needs-triage", "P-critical"}
