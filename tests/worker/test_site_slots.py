"""Which events make a site, and when a site gives its slot back."""

from contextlib import closing

import pytest

from support.stepped import SteppedLoop
from support.training_site import Faulty, Site
from tagloop.admission import free_if_empty
from tagloop.ledger import Ledger, list_sites
from tagloop.registry.stored_rules import change_rules
from testbed.waiting import wait_for


@pytest.fixture
def loop(store, tmp_path, monkeypatch):
    monkeypatch.setattr("tagloop_worker.decode.SECONDS_BETWEEN_SEARCHES", 0)
    with closing(SteppedLoop(store, tmp_path / "bus", max_sites=2)) as loop:
        yield loop


def question(site, id=1, **fields):
    return {"site": site, "id": id, "title": "Why is my bread flat?", **fields}


def test_a_deletion_makes_no_site_and_still_holds_when_the_site_comes(loop):
    loop.confirm(*({"site": site, "id": 1, "deleted": True} for site in ("a", "b", "late")))
    assert (list_sites(loop.store), loop.read("rejected")) == ([], [])
    loop.ask(question("late"))
    loop.confirm(question("late", tags=["bread"]), question("late", 2, tags=["bread"]))
    ledger = Ledger(loop.store, "late")
    assert list(ledger.history(9)) == ["2"]
    assert ledger.events_after_deletion() == 2


def test_a_deletion_holds_for_a_site_that_is_over_the_limit(loop):
    loop.ask(question("a"), question("b"))
    loop.confirm(question("c", tags=["bread"]), {"site": "c", "id": 2, "deleted": True})
    assert len(loop.read("rejected")) == 1
    assert [entry.deleted for entry in Ledger(loop.store, "c").get(["1", "2"])] == [False, True]


def test_an_emptied_site_makes_room_and_keeps_its_markers(loop):
    loop.confirm(question("a", tags=["bread"]), question("junk", tags=["bread"]))
    loop.fold()
    loop.ask(question("new"))
    assert list_sites(loop.store) == ["a", "junk"]
    loop.confirm({"site": "junk", "id": 1, "deleted": True})
    loop.ask(question("new"))
    assert list_sites(loop.store) == ["a", "new"]
    assert Ledger(loop.store, "junk").get(["1"])[0].deleted
    assert len(loop.read("rejected")) == 1


def test_a_site_with_rules_or_with_a_write_on_its_way_is_not_freed(store, store_settings):
    Site(store, store_settings, "ruled")
    change_rules(store, "ruled", lambda rules: rules.block("homework"))
    assert not free_if_empty(store, "ruled")
    busy = Site(store, store_settings, "busy")
    assert not free_if_empty(Faulty(store, lambda _: busy.change("1", title="Why?")), "busy")
    assert list_sites(store) == ["busy", "ruled"]


def test_a_site_whose_questions_have_expired_goes_by_itself(store, tmp_path):
    with closing(SteppedLoop(store, tmp_path / "bus", keep_unconfirmed=1)) as loop:
        loop.ask(question("junk"))
        loop.confirm(question("real", tags=["bread"]))
        wait_for(lambda: loop.drain() or list_sites(store) == ["real"], "the junk site to go")
