"""Every route against every role and a foreign site."""

import pytest
from starlette.routing import Route

from support.console import Console
from tagloop.errors import InputError
from tagloop.settings import Settings, load_settings
from tagloop_console.access import ROLES
from tagloop_console.app import build_app

EVERY_ROLE = ("suggest", "send", "moderate", "admin")
OWN, FOREIGN = "cooking", "secret-site"
QUESTION = {"id": "open", "title": "A runny yolk"}
STALE = {"key": "k", "revision": "old"}  # It gets past the guard, and then gets 409.
FINDING = "faded-" + "0" * 20

# For each route, the roles that may use it, and a good request without its site.
ROUTES = {
    "GET /openapi.json": (EVERY_ROLE, None),
    "GET /v1/sites": (EVERY_ROLE, None),
    "GET /v1/tags": (EVERY_ROLE, {}),
    "POST /v1/suggest": (EVERY_ROLE, QUESTION),
    "POST /v1/questions": (("send", "admin"), QUESTION),
    "POST /v1/confirmations": (("send", "admin"), {"id": "other", "deleted": True}),
    "GET /v1/events": (("send", "admin"), {"topic": "questions"}),
    "GET /": (("moderate", "admin"), None),
    "GET /v1/status": (("moderate", "admin"), {}),
    "GET /v1/review": (("moderate", "admin"), {}),
    "GET /v1/review/question": (("moderate", "admin"), {"id": "open"}),
    "GET /v1/review/recent": (("moderate", "admin"), {}),
    "POST /v1/review/open": (("moderate", "admin"), {"ids": ["open"]}),
    "POST /v1/review/confirm": (("moderate", "admin"), STALE | {"id": "open", "tags": ["eggs"]}),
    "POST /v1/review/undo": (("moderate", "admin"), STALE | {"undoes": "none"}),
    "GET /v1/audit": (("moderate", "admin"), {}),
    "POST /v1/audit/actions": (("moderate", "admin"), {"action": "dismiss", "key": FINDING}),
    "GET /v1/rules": (("moderate", "admin"), {}),
    "POST /v1/rules": (("moderate", "admin"), {"action": "block", "tag": "eggs"}),
    "GET /v1/models": (("moderate", "admin"), {}),
    "POST /v1/models": (("admin",), {"action": "unpin"}),
    "GET /metrics": ((), None),  # It tells of every site.
}


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    tokens = {role: {"secret": f"{role}-key", "role": role, "sites": [OWN]} for role in EVERY_ROLE}
    tokens["anywhere"] = {"secret": "anywhere-key", "role": "send", "sites": ["*"]}
    folder = tmp_path_factory.mktemp("access")
    console = Console(Settings(data=folder, token="root-key", tokens=tokens, review_threshold=1))
    console.headers["Authorization"] = "Bearer root-key"
    for site in (FOREIGN, OWN):
        console.teach(site).loop.ask(QUESTION | {"site": site})
    yield console
    console.close()


def call(console, token, route, fields=None):
    method, path = route.split()
    sent = {"params" if method == "GET" else "json": fields}
    return console.request(method, path, headers={"Authorization": f"Bearer {token}-key"}, **sent)


def test_every_route_has_roles_and_is_tried_here():
    assert ROUTES.keys() == ROLES.keys()
    with pytest.raises(LookupError, match="no roles to PUT /v1/rules"):
        build_app(Settings(), [Route("/v1/rules", lambda _: None, methods=["PUT"])])


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_is_open_to_its_roles_and_for_their_sites_alone(console, route):
    roles, fields = ROUTES[route]
    own = None if fields is None else fields | {"site": OWN}
    assert call(console, "wrong", route, own).status_code == 401
    success = (200, 202, 409)
    assert call(console, "root", route, own).status_code in success
    for role in EVERY_ROLE:
        reply = call(console, role, route, own)
        assert reply.status_code in (success if role in roles else [403]), (role, reply.text)
        assert FOREIGN not in reply.text
        if fields is not None:
            for site in (FOREIGN, f" {FOREIGN} ", "no-such-site", "*"):
                assert call(console, role, route, fields | {"site": site}).status_code == 403
            # Without a site, a request is about the site `default`, or about the token's own.
            reply = call(console, role, route, fields)
            assert reply.status_code == 403 or route in ("GET /v1/status", "GET /v1/events")
            assert FOREIGN not in reply.text


def test_a_list_with_one_foreign_event_is_refused_whole(console):
    events = [{"site": site, "id": "listed", "title": "Hello"} for site in (OWN, FOREIGN)]
    for route in ("POST /v1/suggest", "POST /v1/questions"):
        assert not call(console, "send", route, events).ok
    assert "listed" not in [event["id"] for event in console.events("questions")]
    assert call(console, "anywhere", "POST /v1/questions", events).ok
    assert call(console, "anywhere", "GET /metrics").status_code == 403


@pytest.mark.parametrize(
    "topic", ["questions", "confirmations", "predictions", "review", "rejected"]
)
def test_a_topic_shows_a_token_all_of_its_sites_events_and_no_others(console, topic):
    bad = [{"site": site, "id": 1, "title": []} for site in (FOREIGN, OWN)]
    console.loop.ask(*bad, b'{"site": "secret-site", "title": "cut sh')
    seen, query = [], {"topic": topic, "limit": 1}
    while (page := call(console, "send", "GET /v1/events", query).json())["events"]:
        seen += page["events"]
        query["after"] = page["cursor"]
    everything = console.events(topic)
    assert FOREIGN in str(everything)
    own = [event for event in everything if OWN in str(event)]
    assert sorted(map(str, seen)) == sorted(map(str, own)) != []


def test_nobody_signs_a_confirmation_with_anothers_name(console):
    event = {"site": OWN, "id": "signed", "tags": ["eggs"], "source": "console", "by": "moderate"}
    call(console, "send", "POST /v1/confirmations", event)
    assert event | {"by": "send"} in console.events("confirmations")


def test_tokens_come_from_the_file_and_variables_and_mistakes_are_named(tmp_path, monkeypatch):
    file = tmp_path / "tagloop.toml"
    file.write_text('[tokens.ada]\nrole = "moderate"\nsites = ["cooking"]\n')
    with pytest.raises(InputError, match=r"tokens\.ada\.secret"):
        load_settings(file)
    monkeypatch.setenv("TAGLOOP_TOKENS__ADA__SECRET", "sesame")
    assert load_settings(file).secrets == ["sesame"]
    with pytest.raises(InputError, match="the same secret"):
        load_settings(file, token="sesame")
    for wrong in ({"secret": ""}, {"secret": " "}, {"role": "root"}, {"sites": []}):
        with pytest.raises(InputError, match=f"tokens.ada.{next(iter(wrong))}"):
            load_settings(file, tokens={"ada": wrong})
