"""A site that is slow, or whose model is loading, holds up no other, and loses nothing."""

import random
import threading
from collections import Counter
from contextlib import ExitStack, closing
from itertools import pairwise

import orjson
import pytest

from support.changes import change_of
from support.following import read_all
from support.help_desk import ENCODER, events
from support.stepped import SteppedLoop, in_review
from tagloop.bus import open_bus
from tagloop.ledger import Ledger, delete_site, sizes
from tagloop.registry import cache
from tagloop.status import read_status
from tagloop.store import SHARED, Table, Transaction, open_store
from tagloop.waitlists import Waitlists
from tagloop_trainer.trainer import Trainer
from tagloop_worker import front, turns
from tagloop_worker.worker import Worker
from testbed.waiting import wait_for

TURN = 5


class Killed(BaseException):
    pass


class Deployment(ExitStack):
    """The sites `slow` and `fast`, whose events share one partition, and a worker in the group."""

    def __init__(self, settings):
        super().__init__()
        self.settings = settings.model_copy(update={"partitions": 1, "review_threshold": 1})
        self.store = self.enter_context(closing(open_store(self.settings)))
        self.bus = self.enter_context(closing(open_bus(self.settings)))
        self.bus.create_topics(self.settings.topics)
        self.waitlists = Waitlists(self.store)
        self.start()
        self.callback(lambda: self.worker.close())
        for site in ("slow", "fast"):
            taught = ({"id": tag, "title": f"My {tag}", "tags": [tag]} for tag in ("bread", "tea"))
            self.send("confirmations", site, *taught)
        self.drain()
        with Trainer(self.store, self.settings) as trainer:
            trainer.step(wait_for_refits=True)
        self.worker.models.refresh(wait=True)

    def start(self):
        self.worker = Worker(self.settings, self.bus, self.store)

    def restart(self):
        self.worker.close()
        self.start()
        for site in ("slow", "fast"):
            self.worker.models.get(site)

    def send(self, topic, site, *events):
        messages = [(None, orjson.dumps({"site": site, **event})) for event in events]
        self.bus.publish({self.settings.topics.resolve(topic): messages})

    def ask(self, site, ids, title="My bread"):
        self.send("questions", site, *({"id": id, "title": title} for id in ids))

    def until(self, condition):
        wait_for(lambda: (self.worker.step(0.05), condition())[1], interval=0)

    def drain(self):
        self.until(lambda: not read_status(self.settings, self.store, self.bus, [])["lag"])

    def predictions(self, site=None):
        records = read_all(self.bus, self.settings.topics.predictions)
        found = [orjson.loads(record.value) for record in records]
        return [event for event in found if site in (None, event["site"])]


@pytest.fixture
def deploy(monkeypatch):
    """The site `slow` counts as having an encoder, which spares these tests the encoding."""
    monkeypatch.setattr(turns, "SLOW_TURN", TURN)
    monkeypatch.setattr(turns.Turns, "_is_slow", lambda _, site: site.startswith("slow"))
    with ExitStack() as stack:

        def deploy(settings):
            deployment = stack.enter_context(Deployment(settings))
            for site in ("slow", "fast"):
                deployment.worker.models.get(site)
            return deployment

        yield deploy


@pytest.fixture
def both(deploy, settings):
    return deploy(settings)


@pytest.fixture
def embedded(deploy, embedded_settings):
    return deploy(embedded_settings)


def test_a_fast_site_is_answered_before_a_backlog_that_came_first(both):
    both.ask("slow", range(3000))
    both.ask("fast", [1])
    both.until(lambda: both.waitlists.length() > 3000 - 4 * TURN)
    both.until(lambda: Ledger(both.store, "fast").totals().unconfirmed)
    assert [event["site"] for event in both.predictions()].index("fast") <= TURN
    before = len(both.predictions())
    both.ask("fast", [2])
    both.until(lambda: Ledger(both.store, "fast").totals().unconfirmed == 2)
    assert [event["site"] for event in both.predictions()[before:]].index("fast") <= 2 * TURN


@pytest.mark.parametrize("moment", ["before the commit", "after it"])
def test_a_kill_in_a_turn_loses_no_answer_and_counts_nothing_twice(both, monkeypatch, moment):
    both.ask("slow", range(8 * TURN))
    both.until(lambda: 0 < both.waitlists.length() < 7 * TURN)
    commit = both.store.commit

    def die(transaction):
        if not transaction.removed:
            return commit(transaction)
        if moment == "after it":
            commit(transaction)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(both.store, "commit", die)
        both.drain()
    both.restart()
    both.drain()
    answered = Counter(event["id"] for event in both.predictions())
    assert list(answered) == [str(id) for id in range(8 * TURN)]
    assert answered.total() - len(answered) == (TURN if moment == "before the commit" else 0)
    assert len(in_review(Ledger(both.store, "slow"))) == 8 * TURN
    assert both.store.keys(Table("slow", "tickets")) == []
    both.send("confirmations", "slow", *({"id": id, "tags": ["bread"]} for id in answered))
    both.drain()
    site = read_status(both.settings, both.store, both.bus)["sites"]["slow"]
    assert (site["confirmed"], site["quality"]["scored"]) == (2 + 8 * TURN, 8 * TURN)


def test_a_store_that_steps_back_before_its_tickets_still_has_them_answered(both):
    offsets = Table(SHARED, "offsets")
    keys = both.store.keys(offsets)
    older = dict(zip(keys, both.store.get(offsets, keys), strict=True))
    both.ask("slow", range(8 * TURN))
    both.until(lambda: 0 < both.waitlists.length() < 7 * TURN)
    both.restart()  # which tells the bus how far the worker had come
    transaction = Transaction()
    for table in (offsets, Table(SHARED, "waitlists"), Table("slow", "tickets")):
        transaction.remove(table, both.store.keys(table))
    transaction.put(offsets, older)
    both.store.commit(transaction)
    both.drain()
    assert {event["id"] for event in both.predictions()} == {str(id) for id in range(8 * TURN)}


def test_a_waiting_question_is_answered_as_it_stands_at_its_turn(embedded):
    embedded.ask("slow", [*range(4 * TURN), "edited", "deleted", "confirmed"])
    embedded.until(embedded.waitlists.length)
    embedded.ask("slow", ["edited"], "My tea")
    changes = {"id": "deleted", "deleted": True}, {"id": "confirmed", "tags": ["bread"]}
    embedded.send("confirmations", "slow", *changes)
    embedded.drain()
    last = [(event["id"], event["tags"]) for event in embedded.predictions()[4 * TURN :]]
    assert sorted(last) == [
        ("confirmed", ["bread"]),
        ("deleted", []),
        ("edited", ["tea"]),
        ("edited", ["tea"]),
    ]
    assert {"deleted", "confirmed"}.isdisjoint(in_review(Ledger(embedded.store, "slow")))


def test_a_race_in_a_turn_keeps_the_other_writers_change(embedded, monkeypatch):
    embedded.ask("slow", range(2 * TURN))
    embedded.until(embedded.waitlists.length)
    ledger, publish = Ledger(embedded.store, "slow"), embedded.bus.publish
    last = str(2 * TURN - 1)

    def confirm_meanwhile(messages):
        if embedded.waitlists.length() == TURN:
            ledger.apply([change_of(last, (1, 1, 1, 1, 1), tags=("tea",))])
        publish(messages)

    monkeypatch.setattr(embedded.bus, "publish", confirm_meanwhile)
    embedded.drain()
    assert len(embedded.predictions()) == 2 * TURN
    assert ledger.get([last])[0].tags == ("tea",)
    assert len(in_review(ledger)) == 2 * TURN - 1


def test_slow_sites_take_turns(embedded):
    for site in ("slow", "slower"):
        embedded.ask(site, range(3 * TURN))
    embedded.drain()
    assert [event["site"] for event in embedded.predictions()[::TURN]] == ["slow", "slower"] * 3


def test_a_slow_site_has_turns_while_the_worker_never_catches_up(embedded, monkeypatch):
    monkeypatch.setattr(turns, "RECORDS_BETWEEN_TURNS", 1)
    embedded.ask("slow", range(TURN + 1))
    embedded.ask("fast", range(5000))
    embedded.drain()
    assert embedded.predictions()[-1]["site"] == "fast"


def test_a_fast_site_and_a_slow_trickle_never_join_a_waitlist(embedded, monkeypatch):
    monkeypatch.setattr(Waitlists, "join", None)
    embedded.ask("fast", range(3000))
    embedded.drain()
    embedded.ask("slow", range(TURN))
    embedded.drain()
    assert len(embedded.predictions()) == 3000 + TURN


def test_a_deleted_site_leaves_no_waitlist(embedded):
    embedded.ask("slow", range(4 * TURN))
    embedded.until(embedded.waitlists.length)
    answered = len(embedded.predictions())
    delete_site(embedded.store, "slow")
    embedded.drain()
    assert (embedded.waitlists.spans(), len(embedded.predictions())) == ({}, answered)
    assert embedded.store.keys(Table("slow", "questions")) == []


def test_a_turn_holds_little_text(embedded, monkeypatch):
    for module in (front, sizes):
        monkeypatch.setattr(module, "MAX_STEP_BYTES", 1 << 19)
    monkeypatch.setattr(turns, "SLOW_TURN", 50)
    body = random.Random(0).randbytes(100_000).hex()
    embedded.send("questions", "slow", *({"id": id, "body": body} for id in range(60)))
    embedded.until(embedded.waitlists.length)
    lengths = [embedded.waitlists.length()]
    embedded.until(lambda: lengths.append(embedded.waitlists.length()) or not lengths[-1])
    assert max(before - after for before, after in pairwise(lengths)) == 3
    assert len(embedded.predictions()) == 60


def test_a_site_waits_alone_for_its_model_and_is_then_answered_by_it(both, monkeypatch):
    may_load, load = threading.Event(), cache.load
    monkeypatch.setattr(cache, "load", lambda *arguments: may_load.wait() and load(*arguments))
    both.worker.close()
    both.start()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "load", load)
        both.worker.models.get("slow")
    both.ask("fast", range(50))
    both.ask("slow", [1])
    both.until(lambda: both.predictions("slow"))
    assert both.predictions("fast") == []
    may_load.set()
    both.drain()
    assert [event["tags"] for event in both.predictions("fast")] == [["bread"]] * 50


@pytest.mark.slow
def test_a_burst_for_a_real_encoder_is_answered_in_turns(embedded_settings, monkeypatch):
    monkeypatch.setattr(turns, "SLOW_TURN", 10)
    with (
        closing(open_store(embedded_settings)) as store,
        closing(SteppedLoop(store, embedded_settings.data, encoder=ENCODER)) as loop,
    ):
        loop.confirm(*events())
        loop.fold()
        asked = [{"site": "desk", "id": n, "title": f"Shipment {n} is missing"} for n in range(60)]
        loop.ask(*asked, {"site": "other", "id": 1, "title": "Why?"})
        assert [each["tags"] for each in loop.read("predictions")] == [[], *[["delivery"]] * 60]
