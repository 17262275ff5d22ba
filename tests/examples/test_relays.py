"""Each relay between a real tagloop and a mock of its site, which echoes changes as webhooks."""

import hashlib
import hmac
import json
import socket
import threading
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from urllib.error import HTTPError

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from support.console import Client, Console
from tagloop.settings import Settings

SECRET = "webhook secret"
TITLE = "How long do I boil an egg for a runny yolk?"


class MockSite:
    """Holds one question, number 7."""

    def __init__(self):
        self.tags, self.writes, self.failure = [], 0, None
        routes = [
            Route(self.read_path, self.read),
            Route(self.write_path, self.write, methods=["PUT"]),
        ]
        self.app = Starlette(routes=routes)

    async def read(self, request):
        assert self.credentials.items() <= dict(request.headers).items()
        return JSONResponse(self.resource())

    async def write(self, request):
        assert self.credentials.items() <= dict(request.headers).items()
        if self.failure:
            return JSONResponse({}, self.failure)
        self.tags = list(map(self.spell, (await request.json())[self.write_field]))
        self.writes += 1
        return JSONResponse({})

    def deliver(self, kind, payload, secret=SECRET):
        body = json.dumps(payload).encode()
        digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {self.kind_header: kind, self.signature_header: f"sha256={digest}"}
        return self.webhook.post("/webhook", data=body, headers=headers).status_code


class MockDiscourse(MockSite):
    module, name = "discourse", "Discourse"
    kind_header, signature_header = "X-Discourse-Event", "X-Discourse-Event-Signature"
    read_path, write_path, write_field = "/t/7.json", "/t/-/7.json", "tags"
    credentials = {"api-key": "key", "api-username": "system"}  # noqa: RUF012

    def spell(self, tag):
        return tag.replace(" ", "-")

    def resource(self):
        tags = [{"id": 1, "name": tag, "slug": tag} for tag in self.tags]
        return {"id": 7, "title": TITLE, "archetype": "regular", "tags": tags}

    def post(self, **changes):
        post = {"id": 99, "topic_id": 7, "post_number": 1, "topic_archetype": "regular"}
        return {"post": post | {"topic_title": TITLE, "cooked": "<p>Soft.</p>"} | changes}

    def open(self, **options):
        self.deliver("topic_created", {"topic": self.resource()}, **options)
        return self.deliver("post_created", self.post(), **options)

    def announce_tags(self, by):
        self.deliver("topic_edited", {"topic": self.resource()})

    def delete(self):
        self.deliver("topic_destroyed", {"topic": self.resource()})

    def deliver_what_is_no_question(self):
        message = self.resource() | {"archetype": "private_message", "tags": ["secret"]}
        return [
            self.deliver("ping", {"ping": "OK"}),
            self.deliver("post_created", self.post(post_number=2)),
            self.deliver("post_created", self.post(topic_archetype="private_message")),
            self.deliver("topic_created", {"topic": message}),
        ]


class MockGitHub(MockSite):
    module, name = "github", "GitHub"
    kind_header, signature_header = "X-GitHub-Event", "X-Hub-Signature-256"
    read_path, write_path = "/repos/o/r/issues/7", "/repos/o/r/issues/7/labels"
    write_field = "labels"
    credentials = {"authorization": "Bearer key"}  # noqa: RUF012

    def spell(self, tag):
        return tag

    def resource(self):
        labels = [{"id": 1, "name": tag} for tag in self.tags]
        issue = {"id": 99, "number": 7, "title": TITLE, "body": None, "labels": labels}
        return issue | {"updated_at": "2025-01-01T00:00:00Z"}

    def payload(self, action, by="person", repository="o/r", **changes):
        return {
            "action": action,
            "issue": self.resource() | changes,
            "repository": {"full_name": repository},
            "sender": {"login": by, "type": "User"},
        }

    def open(self, **options):
        return self.deliver("issues", self.payload("opened"), **options)

    def announce_tags(self, by):
        self.deliver("issues", self.payload("labeled", by))

    def delete(self):
        self.deliver("issues", self.payload("deleted"))

    def deliver_what_is_no_question(self):
        return [
            self.deliver("ping", {"zen": "Hello."}),
            self.deliver("issue_comment", self.payload("edited")),
            self.deliver("pull_request", {"action": "opened", "number": 8}),
            self.deliver("issues", self.payload("opened", pull_request={})),
            self.deliver("issues", self.payload("opened", repository="o/other")),
        ]


def serve(stack, app):
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    stack.callback(thread.join)
    stack.callback(setattr, server, "should_exit", True)
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def console(tmp_path):
    with Console(Settings(data=tmp_path / "data", auto_threshold=0.1)) as console:
        yield console.teach()


@pytest.fixture(params=[MockDiscourse, MockGitHub])
def site(request, console, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "relays")
    site = request.param()
    with ExitStack() as stack:
        url = serve(stack, site.app)
        environment = {
            "RELAY_SECRET": SECRET,
            "RELAY_SITE": "cooking",
            "RELAY_TAGLOOP": console.url,
            "RELAY_STATE": str(tmp_path / "relay.db"),
            "DISCOURSE_URL": url,
            "DISCOURSE_API_KEY": "key",
            "GITHUB_API_URL": url,
            "GITHUB_TOKEN": "key",
            "GITHUB_LOGIN": "relay",
            "GITHUB_REPOSITORY": "o/r",
        }
        module = import_module(site.module)
        site.relay = module.Relay(getattr(module, site.name)(environment), environment)
        stack.callback(site.relay.state.close)
        site.relay.send_tags_back()
        site.webhook = stack.enter_context(closing(Client(serve(stack, site.relay.app))))
        yield site


def test_tags_go_out_and_only_a_persons_come_back_to_be_learned(site, console):
    def confirmed_after_a_turn():
        console.loop.drain()
        site.relay.send_tags_back()
        return console.loop.status("cooking")["confirmed"] - before

    before = console.loop.status("cooking")["confirmed"]
    site.open()
    assert confirmed_after_a_turn() == 0
    assert console.events("predictions")[0]["id"] == "7"
    assert site.tags == ["eggs"]

    site.announce_tags(by="relay")
    assert confirmed_after_a_turn() == 0
    assert console.events("confirmations")[-1]["automatic"]

    site.tags = []  # a person disagrees, and the next edit must not bring the tag back
    site.announce_tags(by="person")
    site.open()
    assert (confirmed_after_a_turn(), site.writes) == (0, 1)

    site.tags = ["timing"]
    site.announce_tags(by="person")
    assert confirmed_after_a_turn() == 1

    site.delete()
    assert confirmed_after_a_turn() == 0


def test_the_console_overrules_the_site_and_a_prediction_does_not(site, console):
    site.open()
    site.tags = ["by-hand"]
    console.loop.drain()
    site.relay.send_tags_back()
    assert site.writes == 0

    console.loop.confirm({"site": "cooking", "id": "7", "tags": ["soft"], "source": "console"})
    site.failure = 503
    with pytest.raises(HTTPError):
        site.relay.send_tags_back()
    site.failure = None
    site.relay.send_tags_back()
    assert site.tags == ["soft"]


def test_an_echo_is_known_however_the_site_spells_the_tags(site, console):
    site.open()
    console.loop.confirm({"site": "cooking", "id": "7", "tags": ["soft egg"], "source": "console"})
    site.relay.send_tags_back()
    site.announce_tags(by="relay")
    echo = console.events("confirmations")[-1]
    assert (echo["tags"], echo["automatic"]) == ([site.spell("soft egg")], True)


def test_forgeries_replies_messages_and_pull_requests_go_nowhere(site, console):
    before = console.events("confirmations")
    assert site.open(secret="a guess") == 401
    assert set(site.deliver_what_is_no_question()) == {204}
    assert (console.events("questions"), console.events("confirmations")) == ([], before)
