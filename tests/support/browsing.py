"""Working the console's page as a moderator would."""

from playwright.sync_api import expect


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def ready(page):
    """Wait out the moment in which the page takes a press for a slip."""
    expect(page.locator("#confirm")).not_to_have_attribute("aria-disabled", "true")


def confirm(page):
    ready(page)
    press(page, "Enter")


def open_id(page):
    expect(page.locator("#question")).to_be_visible()
    return page.locator("#question-id").inner_text().removeprefix("Question ")


def says(page, text):
    expect(page.locator("#message")).to_contain_text(text)
