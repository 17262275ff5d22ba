"""What only large sites meet, brought down to a test's size."""

import numpy as np
import pytest

from support.made_up import made_up_questions
from tagloop.errors import InputError
from tagloop.methods import live_method
from tagloop.methods.default import schema
from tagloop.methods.default.index import count_table, postings, sparse_table
from tagloop.methods.default.index.sparse_table import SparseRows, SparseTable
from tagloop.methods.default.training import holdback
from tagloop.questions import Question
from tagloop.text.words import word_keys


def test_a_new_tag_keeps_its_words_when_rare_terms_are_not_served(monkeypatch):
    method = live_method()
    counts = method.load_counts(None)
    counts.fold((), [Question(f"topic{n % 30} once{n}", "", (f"t{n % 30}",)) for n in range(600)])
    counts.fold((), [Question("quokka wombat", "", ("marsupials",))])
    every_term = len(counts.serve()["keys"])
    monkeypatch.setattr(postings, "_MAX_SERVED_CELLS", 1000)
    served = counts.serve()
    assert len(served["keys"]) < every_term / 10
    (prediction,) = method.load_model(served).predict([Question("quokka wombat")], 5).predictions()
    assert prediction.ranked[0] == "marsupials"


def test_loaded_postings_grow_where_they_are():
    rows = np.array([[0, 80_000, 80_000, 1, 1]], np.int32)
    table = SparseTable(SparseRows(np.ones(1, np.uint64), rows, np.ones((80_000, 2), np.int32)))
    table.make_room()
    loaded = table.arrays.cells
    table.reserve(np.array([2], np.uint64), np.array([5000], np.int32), extend=False)
    assert len(table.arrays.cells) == 85_000
    assert np.shares_memory(table.arrays.cells, loaded)


def test_the_counts_hold_more_cells_than_positions_in_their_changes_reach(monkeypatch):
    history, method = made_up_questions(600), live_method()
    whole = method.load_counts(None)
    cells = len(whole.fold((), history)["cells"])
    monkeypatch.setattr(sparse_table, "_MAX_CELLS", cells // 3)
    monkeypatch.setattr(count_table, "_MAX_CHANGED_CELLS", cells // 12)
    counts = method.load_counts(None)
    for start in range(0, len(history), 5):
        counts.fold((), history[start : start + 5])
    assert counts.differences(whole) == []


def test_a_fit_is_the_same_when_its_words_are_read_again(monkeypatch):
    history, method = made_up_questions(600), live_method()
    monkeypatch.setattr(holdback, "BATCH", 100)
    kept = method.fit(history)
    monkeypatch.setattr(holdback, "_MAX_KEPT_BYTES", 1)
    assert all(np.array_equal(array, kept[name]) for name, array in method.fit(history).items())


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (sparse_table, "_MAX_CELLS", "over 20 cells"),
        (schema, "MAX_TAGS", "20 tags at most"),
    ],
)
def test_counts_past_a_limit_are_refused_and_not_wrapped_round(monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 20)
    counts = live_method().load_counts(None)
    counts.fold((), [Question("quokka", "", ("marsupials",))])
    with pytest.raises(InputError, match=cause):
        counts.fold((), [Question("wombat", "", (f"tag{number}",)) for number in range(20)])


def test_among_many_tags_a_common_word_follows_additions_in_steps_and_removals_at_once():
    counts = live_method().load_counts(None)
    counts.fold((), [Question("", f"the topic{n % 1200}", (f"t{n % 1200}",)) for n in range(3600)])
    counts.dump()
    common, rare = word_keys([Question("the topic7")], "english").keys[:2].tolist()
    question = Question("", "the topic7", ("t7",))

    def served_counts(removed, added):
        served = counts.serve_delta(counts.fold(removed, added))
        return dict(zip(served["keys"].tolist(), served["rows"][:, schema.DOC_FREQ], strict=True))

    deltas = [served_counts((), [question]) for _ in range(150)]
    assert [delta[rare] for delta in deltas] == list(range(4, 154))
    renewed = [delta[common] for delta in deltas if common in delta]
    assert len(renewed) == 4
    assert np.diff([3600, *renewed, 3750]).max() <= 38
    assert served_counts([question], ())[common] == 3749
