"""No single event hurts the others: not by its size, its time, its wrapping or its model."""

import json
import os
import time
from contextlib import closing
from pathlib import Path

import pytest

from support.stepped import SteppedLoop
from tagloop.histories import History
from tagloop.ledger import Ledger
from tagloop.questions import Question

DEBEZIUM = Path(__file__).with_name("cases") / "debezium.jsonl"
UNAVAILABLE = "__debezium_unavailable_value"


@pytest.fixture
def loop(store, tmp_path):
    with closing(SteppedLoop(store, tmp_path / "bus")) as loop:
        yield loop


def stored(loop, id):
    return Ledger(loop.store, "default").get([id])[0]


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
    )
    assert [event["id"] for event in loop.read("predictions")] == ["1", "2"]
    assert (stored(loop, "1").question().title, stored(loop, "2").deleted) == ("Kept", True)
    assert [event["offset"] for event in loop.read("rejected")] == [3]


def test_change_data_capture_as_a_history():
    history = History(DEBEZIUM)
    bodies = [(row.id, row.content.body) for row in history]
    assert bodies == [("1", "Every layer is rebuilt"), ("1", None), ("2", None), ("3", None)]
    assert "deleted (line 5)" in history.report()
