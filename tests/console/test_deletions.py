"""What the HTTP API says and hides when questions are deleted."""

import json
from contextlib import closing

from support.stepped import SteppedLoop
from tagloop.ledger import delete_site
from tagloop_console.event_pages import EventPages
from tagloop_console.messages import answer


def test_event_pages_withhold_deleted_text(store, tmp_path):
    with (
        closing(SteppedLoop(store, tmp_path / "bus")) as loop,
        closing(EventPages(loop.settings, loop.bus, store)) as pages,
    ):

        def served():
            topics = ("questions", "confirmations", "rejected")
            found = [json.loads(answer(pages.read(t, "start", 99, None)).body) for t in topics]
            assert [len(page["events"]) for page in found][::2] == [4, 1]
            return json.dumps(found)

        secret = {"id": 1, "title": "secret"}
        captured = {"op": "u", "before": secret, "after": secret}
        loop.ask(secret, captured, {**secret, "at": "never"}, {"id": 2, "title": "public"})
        loop.confirm({**secret, "tags": ["a"]})
        assert served().count("secret") == 6
        loop.send("confirmations", {**secret, "deleted": True})
        for _ in ("before a worker has read the deletion", "and after"):
            assert "secret" not in served() and "public" in served()
            loop.drain()
        assert '{"site": "default", "id": "1", "deleted": true}' in served()
        delete_site(store, "default")
        assert "secret" not in served()


def test_a_deletion_for_an_unknown_site_is_accepted_with_a_warning(console):
    deletions = [{"site": site, "id": "1", "deleted": True} for site in ("cooking", "cokking")]
    for _ in range(2):
        reply = console.post("/v1/confirmations", json=deletions)
        assert (reply.status_code, reply.json()["unknown_sites"]) == (202, ["cokking"])
        assert "unknown site 'cokking'" in reply.json()["warning"]
    assert console.post("/v1/confirmations", json=deletions[0]).json() == {"accepted": 1}
