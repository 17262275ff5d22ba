"""The server decides conflicts. The worker reads only when a test says so, and so lags at will."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.console import Console
from tagloop.errors import UnavailableError
from tagloop.ledger import Ledger
from tagloop.ledger.write_batch import Tables
from tagloop.present_tags import write_present_tags
from tagloop.store import Transaction
from tagloop_console import decisions, unread
from tagloop_console.decisions import Decisions
from testbed.waiting import wait_for

SITE = {"site": "cooking"}
EGG = SITE | {"id": "egg", "title": "A runny yolk"}


def opened(console, *ids, **more):
    return console.post("/v1/review/open", json=SITE | {"ids": ids, **more}).json()["question"]


def confirm(console, question, tags, **more):
    fields = {"key": uuid.uuid4().hex, "id": question["id"], "revision": question["revision"]}
    return console.post("/v1/review/confirm", json=SITE | fields | {"tags": tags, **more})


def undo(console, decision, **more):
    fields = {"key": uuid.uuid4().hex, "undoes": decision.json()["key"]}
    return console.post("/v1/review/undo", json=SITE | fields | more)


def stored_tags(console, id="egg"):
    console.loop.drain()
    return Ledger(console.loop.store, "cooking").get([id])[0].tags


def test_of_many_moderators_at_two_consoles_exactly_one_wins(settings):
    with closing(Console(settings)) as first, closing(Console(settings)) as second:
        first.loop.ask(EGG)
        question = opened(first, "egg")

        def decide(number):
            return confirm(
                (first, second)[number % 2], question, [f"t{number}"], browser=f"b{number}"
            )

        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(decide, range(8)))
        assert sorted(reply.status_code for reply in replies) == [200, *[409] * 7]
        (tags,) = [reply.json()["tags"] for reply in replies if reply.ok]
        assert all(r.json()["question"]["confirmed_tags"] == tags for r in replies if not r.ok)
        assert {tuple(event["tags"]) for event in first.decisions()} == {tuple(tags)}


@pytest.mark.parametrize(
    ("topic", "event"),
    [
        ("confirmations", {"tags": ["theirs"]}),
        ("confirmations", {"deleted": True}),
        ("questions", {"title": "Edited"}),
    ],
)
def test_an_event_that_no_worker_has_read_yet_still_conflicts(console, topic, event):
    console.loop.ask(EGG)
    question = opened(console, "egg")
    console.loop.send(topic, SITE | {"id": "egg"} | event)
    assert confirm(console, question, ["mine"]).status_code == 409
    assert console.decisions() == []


def test_an_undo_puts_back_what_was_there_unless_it_has_changed(console):
    console.loop.ask(EGG)
    first = confirm(console, opened(console, "egg"), ["Eggs", "bug"], shown=["BUG", "triage"])
    assert console.get("/v1/review", params=SITE).json() == {
        "length": 0,
        "questions": [],
        "cursor": None,
    }
    console.loop.confirm(SITE | {"id": "egg", "tags": ["bug", "eggs"]})  # the site's echo
    assert undo(console, first, browser="another").status_code == 409
    assert undo(console, first, key="same").ok
    assert undo(console, first, key="same").ok
    assert "already undone" in undo(console, first).json()["error"]
    sent = [(e["tags"], e["added"], e["removed"], e.get("undoes")) for e in console.decisions()]
    assert sent == [
        (["Eggs", "bug"], ["Eggs"], ["triage"], None),
        ([], ["triage"], ["Eggs"], first.json()["key"]),
    ]

    second = confirm(console, opened(console, "egg"), ["eggs"])
    console.loop.send("confirmations", SITE | {"id": "egg", "tags": ["theirs"]})
    assert "now has theirs" in undo(console, second).json()["error"]
    retag = confirm(console, opened(console, "egg"), ["better"])
    assert stored_tags(console) == ("better",)
    assert undo(console, retag).ok
    assert stored_tags(console) == ("theirs",)


def test_a_decision_that_was_stored_but_not_published_is_published_once(console, monkeypatch):
    console.loop.ask(EGG)
    question, publish = opened(console, "egg"), Decisions._publish

    def fail_if_there_is_any(self):
        if self._store.keys(decisions._UNSENT):
            raise UnavailableError("the bus is away")

    monkeypatch.setattr(Decisions, "_publish", fail_if_there_is_any)
    assert confirm(console, question, ["eggs"], key="k").status_code == 503
    monkeypatch.setattr(Decisions, "_publish", publish)
    wait_for(console.decisions)
    assert confirm(console, question, ["eggs"], key="k").ok
    assert len(console.decisions()) == 1


def test_no_decision_is_made_blind_when_the_workers_are_far_behind(console, monkeypatch):
    monkeypatch.setattr(unread, "MAX_RECORDS", 2)
    console.loop.ask(EGG)
    console.loop.send("questions", *(EGG | {"id": number} for number in range(3)))
    reply = confirm(console, opened(console, "egg"), ["eggs"])
    assert (reply.status_code, reply.json()["error"]) == (503, "the workers are 3 events behind")


def test_a_decision_carries_its_tokens_name_and_is_listed_for_that_token(start_console):
    tokens = {name: {"secret": name, "role": "moderate", "sites": ["*"]} for name in ("ada", "bo")}
    console = start_console(tokens=tokens, token="root")
    console.loop.ask(EGG)
    console.auth = ("", "ada")
    confirm(console, opened(console, "egg"), ["eggs"], browser="at home", by="bo")
    for console.auth, count in ((("", "ada"), 1), (("", "bo"), 0), (("", "root"), 0)):
        assert len(console.get("/v1/review/recent", params=SITE).json()["decisions"]) == count
    assert [event["by"] for event in console.decisions()] == ["ada"]
    assert opened(console, "egg")["by"] == "ada"


def test_pages_are_given_different_questions_while_there_are_any(console):
    console.loop.ask(EGG, EGG | {"id": "other"})
    given = [opened(console, "egg", "other", page=page)["id"] for page in "abac"]
    assert given == ["egg", "other", "egg", "egg"]
    opened(console, page="b")
    assert opened(console, "egg", "other", page="c")["id"] == "other"


def test_the_queue_is_paged_and_filtered_while_questions_leave_it(console):
    titles = ["A runny yolk", "A dense LOAF of dough"]
    console.loop.ask(*(SITE | {"id": number, "title": titles[number % 2]} for number in range(30)))
    transaction = Transaction()
    write_present_tags(transaction, "cooking", {"7": ["P-high"]})
    console.loop.store.commit(transaction)

    def pages(**query):
        while True:
            page = console.get("/v1/review", params=SITE | {"limit": 4} | query).json()
            yield from (int(row["id"]) for row in page["questions"])
            if not page["cursor"]:
                return
            query["after"] = page["cursor"]

    assert sorted(pages(words="loaf dense")) == list(range(1, 30, 2))
    assert sorted(pages(tag="EGGS")) == list(range(0, 30, 2))
    assert list(pages(tag="p-high")) == [7]
    seen = []
    for id in pages():
        seen.append(id)
        console.loop.confirm(SITE | {"id": id, "tags": ["done"]})
    assert sorted(seen) == list(range(30))


def test_a_late_page_skips_only_the_questions_that_tie_with_its_cursor(console, monkeypatch):
    ids = [f"{number:02}" for number in range(60)]
    console.loop.ask(*(SITE | {"id": id, "title": "A runny yolk"} for id in ids))
    transaction, store = Transaction(), console.loop.store
    transaction.rank(Tables.of("cooking").review, {id: int(id[0]) / 10 for id in ids})
    store.commit(transaction)
    skips, lowest = [], type(store).lowest

    def noting(*arguments, skip=0, **bounds):
        skips.append(skip)
        return lowest(*arguments, skip=skip, **bounds)

    monkeypatch.setattr(type(store), "lowest", noting)
    for last in range(40, 60):
        query = SITE | {"limit": 2, "after": f"{last // 10 / 10}:{last}"}
        page = console.get("/v1/review", params=query).json()
        assert sorted(row["id"] for row in page["questions"]) == ids[last + 1 : last + 3]
        assert (page["cursor"] is None) == (last >= 57)
    assert 0 < max(skips) < 20
    assert console.get("/v1/review", params=SITE | {"after": "nan:1"}).status_code == 400
