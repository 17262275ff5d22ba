"""A tag is confident only while its track record supports that, and nothing falls between."""

import json
from contextlib import closing
from itertools import count

import pytest

from support.stepped import SteppedLoop
from support.training_site import made_up
from tagloop.ledger import quality
from tagloop.ledger.quality import Scoreboard
from tagloop.settings import Settings

BREAD, RICE = "knead dough yeast loaf", "rinse basmati risotto grain"
IDS = count(1000)


@pytest.fixture
def loop(store, tmp_path):
    with closing(SteppedLoop(store, tmp_path / "bus", auto_threshold=0.8)) as loop:
        loop.confirm(*({"id": id, **each.given()} for id, each in enumerate(made_up(90))))
        loop.fold()
        yield loop


def ask(loop, title, times=1):
    loop.worker.models.refresh(wait=True)
    loop.ask(*({"id": next(IDS), "title": title} for _ in range(times)))
    return loop.read("predictions")[-times:]


def settle(loop, title, times, tag):
    events = ask(loop, title, times)
    loop.confirm(*({"id": event["id"], "tags": [tag]} for event in events))
    return events


def verdicts(loop):
    return {each["tag"]: each for each in loop.status()["quality"]["auto"]["tags"]}


def test_a_tag_loses_and_regains_its_standing_by_live_outcomes(loop):
    assert ask(loop, BREAD)[0]["confident"] == ["bread"]
    assert (verdicts(loop)["bread"]["applied"], verdicts(loop)["bread"]["live"]) == (True, 0)
    settle(loop, BREAD, 20, "fish")
    (event,) = ask(loop, BREAD)
    assert (event["tags"], event["confident"]) == (["bread"], [])
    assert event["suggestions"][0]["probability"] >= 0.8
    assert event in loop.read("review")
    assert not verdicts(loop)["bread"]["applied"]
    assert ask(loop, RICE)[0]["confident"] == ["rice"]
    settle(loop, BREAD, 30, "bread")
    assert ask(loop, BREAD)[0]["confident"] == ["bread"]


def test_undone_confirmations_leave_the_record(loop):
    events = settle(loop, BREAD, 20, "fish")
    loop.confirm(*({"id": event["id"], "tags": []} for event in events))
    assert ask(loop, BREAD)[0]["confident"] == ["bread"]


def test_a_record_outlasts_the_window_of_live_quality(loop, monkeypatch):
    monkeypatch.setattr(quality, "WINDOW", 10)
    settle(loop, BREAD, 20, "fish")
    settle(loop, RICE, 20, "rice")
    before = verdicts(loop)
    Scoreboard(loop.store, "default").compact(outcomes=True)
    assert verdicts(loop) == before
    assert (before["bread"]["applied"], before["rice"]["live"]) == (False, 20)


def test_all_without_a_confident_tag_and_a_few_with_one_are_reviewed(loop):
    events = [*ask(loop, BREAD, 400), *(ask(loop, each.title[:9])[0] for each in made_up(20, 1))]
    reviewed = {event["id"] for event in loop.read("review")}
    unsure = {event["id"] for event in events if not event["confident"]}
    assert unsure and unsure < reviewed
    assert 8 < len(reviewed - unsure) < 40
    assert loop.status()["review"] == len(reviewed)


def test_an_import_leaves_records_for_a_threshold_that_is_set_later(tagloop, tmp_path):
    history = tmp_path / "history.jsonl"
    history.write_text("".join(json.dumps(each.given()) + "\n" for each in made_up(90)))
    tagloop.run("import", history, settings=Settings(data=tmp_path / "data"))
    settings = Settings(data=tmp_path / "data", auto_threshold=0.8)
    event = json.loads(tagloop.run("suggest", "--title", BREAD, settings=settings).stdout)
    assert event["confident"] == ["bread"]
    rows = map(str.split, tagloop.run("status", settings=settings).stdout.splitlines())
    assert ["bread", "yes"] in [row[:2] for row in rows]
