"""No single event hurts the others: not by its size, its time, its wrapping or its model."""

import json
import os
import random
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest

from support.stepped import SteppedLoop
from tagloop.histories import History
from tagloop.ledger import Ledger, log, sizes
from tagloop.questions import Question
from tagloop.registry import cache
from tagloop_worker import pacing

DEBEZIUM = Path(__file__).with_name("cases") / "debezium.jsonl"
UNAVAILABLE = "__debezium_unavailable_value"


@pytest.fixture
def loop(store, tmp_path):
    with closing(SteppedLoop(store, tmp_path / "bus")) as loop:
        yield loop


def stored(loop, id):
    return Ledger(loop.store, "default").get([id])[0]


@pytest.mark.parametrize("questions", [1, 100])
def test_memory_follows_a_batchs_own_bytes(loop, monkeypatch, questions):
    for module in (pacing, sizes, log):
        monkeypatch.setattr(module, "MAX_STEP_BYTES", 1 << 20)
    body = random.Random(0).randbytes(100_000).hex()
    loop.confirm(*({"id": id, "body": body, "tags": ["big"]} for id in range(questions)))
    ledger = Ledger(loop.store, "default")
    position = ledger.log.head()
    loop.send("questions", *({"id": n % questions, "title": f"Edit {n}"} for n in range(100)))
    tracemalloc.start()
    try:
        loop.drain()
        while position != ledger.log.head():
            updates, position = ledger.log.read(position)
            assert len(updates) < 12
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 << 20  # All the texts together have 20 MB.
    assert len(loop.read("predictions")) == 100
    assert stored(loop, str(99 % questions)).question() == Question("Edit 99", body, ("big",))


def taught(loop):
    loop.confirm(*({"id": tag, "title": f"My {tag}", "tags": [tag]} for tag in ("bread", "tea")))
    loop.fold()


def break_once(monkeypatch, target, name, error):
    """Make a function raise an error, until the returned function is called."""
    original = getattr(target, name)

    def broken(*_, **__):
        raise error

    monkeypatch.setattr(target, name, broken)
    return lambda: monkeypatch.setattr(target, name, original)


def test_a_failed_prediction_is_marked_reviewed_and_not_scored(store, tmp_path, monkeypatch):
    with closing(SteppedLoop(store, tmp_path / "bus", review_threshold=0)) as loop:
        taught(loop)
        model = type(loop.worker.models.get("default").model)
        break_once(monkeypatch, model, "predict", IndexError("My secret"))
        loop.ask({"id": 1, "title": "My secret"})
        (event,) = loop.read("predictions")
        assert event["error"] == "the model failed on this question (IndexError)"
        assert (loop.read("review"), loop.status()["review"]) == ([event], 1)
        loop.confirm({"id": 1, "tags": ["tea"]})
        assert loop.status()["quality"]["scored"] == 0


@pytest.mark.parametrize("passes", [True, False])
@pytest.mark.parametrize("step", ["loading", "predicting"])
def test_trouble_that_may_pass_is_waited_out_for_a_while(loop, monkeypatch, step, passes):
    monkeypatch.setattr(cache, "RETRY_SECONDS", 0)
    monkeypatch.setattr(pacing, "PAUSE_SECONDS", 0)
    taught(loop)
    if step == "loading":
        mend = break_once(monkeypatch, cache, "load", MemoryError())
    else:
        model = type(loop.worker.models.get("default").model)
        mend = break_once(monkeypatch, model, "predict", MemoryError())
    loop.ask({"id": 1, "title": "My bread"}, {"site": "other", "id": 1, "title": "My tea"})
    assert [event["site"] for event in loop.read("predictions")] == ["other"]
    if passes:
        mend()
    else:
        monkeypatch.setattr(pacing, "WAIT_SECONDS", 0)
    loop.worker.models.refresh(wait=True)
    loop.drain()
    _, event = loop.read("predictions")
    assert (event["tags"], "error" in event) == ((["bread"], False) if passes else ([], True))


def test_a_time_ahead_of_its_record_does_not_outrank_later_events(loop):
    ahead = time.time() + 9 * 3600
    loop.confirm({"id": 1, "title": "Old", "tags": ["old"], "at": ahead})
    loop.confirm({"id": 1, "title": "New", "tags": ["new"]})
    assert stored(loop, "1").question() == Question("New", "", ("new",))


def test_a_row_from_the_future_is_as_old_as_its_file(tmp_path):
    path = tmp_path / "history.jsonl"
    path.write_text(json.dumps({"title": "a", "tags": ["x"], "created": time.time() + 9 * 3600}))
    os.utime(path, (1e9, 1e9))
    assert [row.at for row in History(path)] == [1e9]


def test_change_data_capture_as_confirmations(loop):
    loop.confirm(*DEBEZIUM.read_bytes().splitlines())
    assert [stored(loop, id).question() for id in "123"] == [
        Question("Image build is very slow", "Every layer is rebuilt", ("docker",)),
        *[Question("Undo a commit", "", ("git",))] * 2,
    ]
    assert stored(loop, "4").deleted
    loop.confirm({"id": 2, "title": "Redo a commit", "tags": [UNAVAILABLE], "__deleted": "false"})
    assert stored(loop, "2").question() == Question("Redo a commit", "", ("git",))
    assert loop.read("rejected") == []


def test_change_data_capture_as_questions(loop):
    def change(op, **rows):
        return {"schema": {}, "payload": {"before": None, "after": None, "op": op, **rows}}

    loop.ask(
        change("r", after={"id": 1, "title": "Kept"}),
        change("c", after={"id": 2, "title": "Removed"}),
        change("d", before={"id": 2, "title": None, "at": -1}),
        change("t"),
        change("d", before={"id": 1, "site": None, "title": None}),  # of a site unknown
    )
    assert [event["id"] for event in loop.read("predictions")] == ["1", "2"]
    assert (stored(loop, "1").question().title, stored(loop, "2").deleted) == ("Kept", True)
    assert [event["offset"] for event in loop.read("rejected")] == [3, 4]


def test_change_data_capture_as_a_history():
    history = History(DEBEZIUM)
    bodies = [(row.id, row.content.body) for row in history]
    assert bodies == [("1", "Every layer is rebuilt"), ("1", None), ("2", None), ("3", None)]
    assert "deleted (line 5)" in history.report()
