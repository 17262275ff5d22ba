"""What only large sites meet, brought down to a test's size."""

import numpy as np
import pytest

from tagloop.errors import InputError
from tagloop.methods import live_method
from tagloop.methods.default import counts as counts_module
from tagloop.methods.default import rows as rows_module
from tagloop.methods.default.rows import HEAD_WIDTH, Block, Rows
from tagloop.questions import Question
from tagloop.room import with_room


def test_a_new_tag_keeps_its_words_when_rare_terms_are_not_served(monkeypatch):
    method = live_method()
    counts = method.load_counts(None)
    counts.fold((), [Question(f"topic{n % 30} once{n}", "", (f"t{n % 30}",)) for n in range(600)])
    counts.fold((), [Question("quokka wombat", "", ("marsupials",))])
    every_term = len(counts.serve()["keys"])
    monkeypatch.setattr(counts_module, "_SERVED_CELLS", 1000)
    served = counts.serve()
    assert len(served["keys"]) < every_term / 10
    (prediction,) = method.load_model(served).predict([Question("quokka wombat")], 5).predictions()
    assert prediction.ranked[0] == "marsupials"


def test_loaded_postings_grow_where_they_are():
    cells = with_room((2_200_000, 4), np.int32)
    cells[:] = 7
    heads = np.zeros((1, HEAD_WIDTH), np.int32)
    heads[0, :3] = 0, len(cells), len(cells)
    rows = Rows(Block(np.array([1], np.uint64), heads, cells))
    rows.reserve(np.array([2], np.uint64), np.array([5000], np.int32), extend=False)
    assert len(rows.block.cells) == 2_205_000
    assert np.shares_memory(rows.block.cells, cells)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (rows_module, "_MOST_CELLS", "over 20 cells"),
        (counts_module, "MOST_TAGS", "20 tags at most"),
    ],
)
def test_counts_past_a_limit_are_refused_and_not_wrapped_round(monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 20)
    counts = live_method().load_counts(None)
    counts.fold((), [Question("quokka", "", ("marsupials",))])
    with pytest.raises(InputError, match=cause):
        counts.fold((), [Question("wombat", "", (f"tag{number}",)) for number in range(20)])
