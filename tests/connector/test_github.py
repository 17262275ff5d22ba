"""GitHub's own ways, and what needs a service that fails on demand. GitHub is a mock here."""

import random
import time
from itertools import count

import jsonschema_rs
import pytest
from click.testing import CliRunner

from support.services.connected import BREAD, HISTORY, TEA, VAGUE
from support.services.github import MockGitHub
from support.services.github_description import check_exchange
from support.services.mock import BOT
from tagloop.errors import InputError
from tagloop.ledger import delete_site
from tagloop_cli.connect import command
from tagloop_connector.client import ServiceError
from tagloop_connector.state import LeaseLostError


class Killed(BaseException):
    pass


def test_the_default_address_is_githubs_api():
    assert "https://api.github.com" in CliRunner().invoke(command, ["github", "--help"]).output


@pytest.mark.parametrize(
    ("query", "reply"), [({"limit": "1"}, []), ({"since": "now"}, []), ({}, [{"number": 1}])]
)
def test_the_description_refuses_what_github_does_not_document(query, reply):
    with pytest.raises(jsonschema_rs.ValidationError):
        check_exchange("GET", "/repos/a/b/issues", query, None, 200, reply)


def test_redirects_pull_requests_bots_and_deleted_labels(github, connect):
    github.open(BREAD, ["tea"], pull_request=True)
    loop = connect(github).start(bots=["Helper"], people=["talbot"])
    assert loop.ledger.totals().confirmed == HISTORY
    moved, new, tea = github.open(BREAD), github.open(BREAD), github.open(TEA)
    others = {name: github.open(VAGUE) for name in ("actions[bot]", "rustbot", "helper", "talbot")}
    for name, id in others.items():
        github.retag(id, name, add=["fish"])
    loop.read()
    github.questions[moved].extra["moved_to"] = "owner/other"
    github.repository = "owner/renamed"
    github.known_tags.remove("tea")
    loop.write()
    assert github.writes() == [("POST", f"/repos/owner/renamed/issues/{new}/labels")]
    assert loop.entry(moved).deleted and not loop.entry(tea).deleted
    assert [name for name, id in others.items() if loop.learned(id)] == ["talbot"]


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (403, "You have exceeded a secondary rate limit.", {}, 60),
        (403, "Slow down.", {"Retry-After": "90"}, 90),
        (429, "Slow down.", {"X-RateLimit-Remaining": "0"}, 600),
    ],
)
def test_a_rate_limit_is_waited_out(github, connect, status, message, headers, seconds):
    loop = connect(github).start()
    id, calls = github.open(BREAD), count()
    limit = status, {"message": message}, headers | {"X-RateLimit-Reset": str(time.time() + 600)}
    github.intercept = lambda method, _: limit if next(calls) == 0 else None
    loop.read()
    assert max(loop.waits) == pytest.approx(seconds, abs=20)
    github.intercept = lambda method, _: (
        limit if len(github.writes()) == 1 and method != "GET" else None
    )
    loop.write()
    assert (github.tags(id), len(github.writes())) == ({"bread"}, 2)


@pytest.mark.parametrize(("status", "is_tried_again"), [(403, True), (500, True), (422, False)])
def test_one_refused_question_holds_up_no_other(github, connect, status, is_tried_again):
    loop = connect(github).start()
    first, refused, last = (github.open(BREAD) for _ in range(3))
    github.intercept = lambda _, path: path.endswith(f"/{refused}/labels") and (status, {}, {})
    loop.run()
    assert [bool(github.tags(id)) for id in (first, refused, last)] == [True, False, True]
    github.intercept = lambda *_: None
    loop.start().run()
    assert bool(github.tags(refused)) == is_tried_again


@pytest.mark.parametrize("status", [401, 404])
def test_a_token_that_loses_its_access_loses_and_deletes_nothing(github, connect, status):
    loop = connect(github).start()
    id = github.open(BREAD)
    loop.read()
    github.intercept = lambda *_: (status, {"message": "No."}, {})
    with pytest.raises(ServiceError, match=str(status)):
        loop.write()
    github.intercept = lambda *_: None
    loop.start().run()
    assert github.tags(id) == {"bread"} and not loop.entry(id).deleted


def test_the_token_is_not_sent_where_a_redirect_points(github, connect):
    other = MockGitHub()
    github.intercept = lambda _, path: (301, {}, {"Location": other.url + path})
    with pytest.raises(ServiceError, match="check --url"):
        connect(github).start()
    other.stop()
    assert other.requests == []


def test_a_site_has_one_connector_and_one_source(github, connect):
    first = connect(github).start()
    with pytest.raises(LeaseLostError):
        connect(github).start()
    first.close()
    other = MockGitHub()
    with pytest.raises(InputError, match="choose another --site"):
        connect(other).start()
    other.stop()
    delete_site(first.loop.store, "default")
    with pytest.raises(LeaseLostError):
        first.read()
    assert first.start().ledger.totals().confirmed == HISTORY


def test_a_history_that_is_cut_short_goes_on_and_obeys_a_later_ignore(github, connect):
    id = github.open(BREAD, ["needs-triage"])
    github.intercept = lambda *_: len(github.requests) > 1 and (401, {}, {})
    loop = connect(github)
    with pytest.raises(ServiceError):
        loop.start()
    github.intercept = lambda *_: None
    loop.start()
    assert len(github.requests) == 3 and loop.ledger.totals().confirmed == HISTORY + 1
    loop.run()
    assert github.writes() == []
    loop.change_rules(lambda rules: rules.ignore("needs-*"))
    loop.run()
    loop.loop.fold()
    loop.run()
    assert github.tags(id) == {"needs-triage", "bread"}


def test_only_a_question_that_a_worker_answered_too_early_is_asked_again(
    github, connect, monkeypatch
):
    early = github.open(BREAD)
    loop = connect(github).start()
    with monkeypatch.context() as patch:
        patch.setattr(loop.loop.worker.models, "get", lambda site: None)
        loop.run()
    assert github.writes() == []
    vague = github.open(VAGUE)
    loop.run()
    loop.start().run()
    assert github.tags(early) == {"bread"}
    assert [event["id"] for event in loop.loop.read("questions")].count(str(vague)) == 1


def test_a_prediction_adds_nothing_to_a_group_that_is_taken(github, connect):
    loop = connect(github).start()
    loop.change_rules(lambda rules: rules.group("*ea*", "at-most-one"))
    taken, free = github.open(BREAD, ["tea"]), github.open(BREAD)
    loop.run()
    assert (github.tags(taken), github.tags(free)) == ({"tea"}, {"bread"})


def test_a_decision_waits_for_apply_and_a_plain_one_only_adds(github, connect):
    loop = connect(github).start(apply=False)
    id = github.open(VAGUE, ["needs-triage"])
    loop.run()
    loop.loop.send("confirmations", {"id": id, "tags": ["fish"], "source": "console"})
    loop.run()
    assert github.writes() == []
    loop.start(apply=True).run()
    assert github.tags(id) == {"needs-triage", "fish"}
    loop.loop.send("confirmations", {"id": id, "tags": [], "source": "console"})
    loop.run()
    assert github.tags(id) == {"needs-triage"}


@pytest.mark.slow
def test_kills_before_any_commit_or_request_lose_and_repeat_no_write(github, connect, monkeypatch):
    loop = connect(github).start()
    generator, store = random.Random(0), loop.loop.store
    commit, kills = store.commit, []

    def commit_or_die(transaction):
        is_connectors = any(table.name == "connector-questions" for table in transaction.written)
        if is_connectors and generator.random() < 0.25:
            kills.append(generator.random() < 0.5 and commit(transaction))
            raise Killed
        return commit(transaction)

    def run_to_the_end():
        while True:
            try:
                return loop.start().run()
            except Killed:
                pass

    monkeypatch.setattr(store, "commit", commit_or_die)
    tagged = [github.open(BREAD) for _ in range(8)]
    decided = [github.open(VAGUE) for _ in range(4)]
    for id in decided:
        github.retag(id, BOT, add=["needs-triage"])
    run_to_the_end()
    for id in decided:
        loop.decide(id, f"do-{id}", ["fish"])
    run_to_the_end()
    assert all(github.tags(id) == {"fish"} for id in decided)
    for id in decided:
        loop.decide(id, f"undo-{id}", [], undoes=f"do-{id}")
    run_to_the_end()
    assert len(kills) > 15 and len(github.writes()) == 8 + 4 * 4
    assert [github.tags(id) for id in tagged + decided] == [{"bread"}] * 8 + [{"needs-triage"}] * 4
    assert not any(loop.learned(id) for id in tagged + decided)
