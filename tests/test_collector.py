import gc

import numpy as np
import pytest

from tagloop.collector import without_collections
from tagloop.suggestions import SuggestionBatch


def test_a_long_batch_sets_off_no_run_of_collections():
    ranked, chosen = np.zeros((20_000, 1), np.int32), np.ones(20_000, np.int32)
    batch, started = SuggestionBatch(["bread"], ranked, ranked + 0.5, chosen), []
    gc.callbacks.append(note := lambda phase, _: started.append(phase == "start"))
    try:
        assert len(batch.predictions()) == 20_000
    finally:
        gc.callbacks.remove(note)
    assert sum(started) <= 2  # one just before it, and one just after


@pytest.mark.parametrize("collects", [True, False])
def test_the_collector_is_left_as_it_was_even_after_an_error(collects):
    (gc.enable if collects else gc.disable)()
    try:
        with pytest.raises(ZeroDivisionError):
            without_collections(lambda: 1 / gc.isenabled())()
        assert gc.isenabled() == collects
    finally:
        gc.enable()
