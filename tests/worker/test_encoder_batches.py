from contextlib import closing
from itertools import pairwise

import pytest

from support.help_desk import ENCODER, events
from support.stepped import SteppedLoop
from tagloop.store import open_store
from tagloop_worker import pacing


@pytest.mark.slow
def test_a_burst_for_an_encoder_is_answered_once_in_small_batches(embedded_settings, monkeypatch):
    monkeypatch.setattr(pacing, "MAX_ENCODED", 10)
    with (
        closing(open_store(embedded_settings)) as store,
        closing(SteppedLoop(store, embedded_settings.data, encoder=ENCODER)) as loop,
    ):
        loop.confirm(*events())
        loop.fold()
        asked = [{"site": "desk", "id": n, "title": f"Shipment {n} is missing"} for n in range(60)]
        loop.send("questions", *asked)
        answered = [0]
        while loop.worker.step(timeout=0):
            answered.append(len(loop.read("predictions")))
        assert max(after - before for before, after in pairwise(answered)) <= 10
        assert [each["tags"] for each in loop.read("predictions")] == [["delivery"]] * 60
