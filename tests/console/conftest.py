import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from support.console import Console
from tagloop.settings import Settings


@pytest.fixture
def start_console(tmp_path):
    started = []

    def start(**settings):
        started.append(Console(Settings(data=tmp_path / "data", **settings)))
        return started[-1]

    yield start
    for console in started:
        console.close()


@pytest.fixture
def console(start_console):
    """Every question goes to review, and the site `cooking` has a model."""
    return start_console(review_threshold=1).teach()


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    """Each page is another browser's. A test fails if one raises, alerts, or breaks the policy."""
    expect.set_options(timeout=60_000)
    problems = []

    def note_dialog(dialog):
        if dialog.type != "beforeunload":
            problems.append(dialog)
        dialog.accept()

    def make():
        page = contexts.enter_context(browser.new_context()).new_page()
        page.on("pageerror", problems.append)
        page.on("dialog", note_dialog)
        page.on("console", lambda line: "Security Policy" in line.text and problems.append(line))
        return page

    with ExitStack() as contexts:
        yield make
    assert problems == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def other_origin(tmp_path_factory):
    """The address of an empty page on another loopback port."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path_factory.mktemp("other"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
