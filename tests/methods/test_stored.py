"""Stored arrays are checked before a kernel reads them."""

import random

import numpy as np
import pytest

from support.damage import copied, fuzz_loading
from support.made_up import made_up_questions
from tagloop.errors import DamagedError
from tagloop.methods import live_method
from tagloop.methods.default.schema import LENGTH, START
from tagloop.questions import Question

HISTORY = made_up_questions(400)


def tag_past_the_end(arrays):
    arrays["cells"][0, 0] = arrays["tags"].max() + 1


def bad_row_start(arrays):
    arrays["rows"][0, START] = len(arrays["cells"])


def overlapping_rows(arrays):
    arrays["rows"][1, START] = arrays["rows"][0, START]


def long_row(arrays):
    arrays["rows"][-1, LENGTH] += 1


def repeated_key(arrays):
    arrays["keys"][1] = arrays["keys"][0]


def too_few_names(arrays):
    arrays["names"] = np.frombuffer(b'["bread"]', np.uint8)


@pytest.mark.parametrize(
    "spoil",
    [tag_past_the_end, bad_row_start, overlapping_rows, long_row, repeated_key, too_few_names],
)
def test_a_spoiled_table_is_damage_and_changes_nothing(spoil):
    method = live_method()
    counts = method.load_counts(None)
    counts.fold((), HISTORY[:300])
    dump, served = copied(counts.dump()), copied(counts.serve())
    follower, model = method.load_counts(copied(dump)), method.load_model(copied(served))
    before = model.predict(HISTORY, 5).predictions()
    delta = counts.fold((), HISTORY[300:])
    for load, whole in (
        (method.load_model, served),
        (follower.apply, delta),
        (model.apply, counts.serve_delta(delta)),
    ):
        spoil(arrays := copied(whole))
        with pytest.raises(DamagedError):
            load(arrays)
    assert follower.differences(method.load_counts(dump)) == []
    assert model.predict(HISTORY, 5).predictions() == before


@pytest.mark.parametrize(
    ("keys", "packed", "fault"),
    [
        ([2, 1], [1, 1, 0, 0, 1, 1, 0, 0], "out of order"),
        ([1], [1, 1, 0, 128], "cut short"),
        ([1], [], "cut short"),
        ([1], [1, 1, 0, 4], "unknown tag"),
        ([1], [1, 1, 0, 2, 0], "bad count"),
        ([1], [1, 1, 0], "bad end"),
        ([1], [1, 1, 0, 0, 0], "bad end"),
    ],
)
def test_spoiled_packed_rows_are_damage(keys, packed, fault):
    method = live_method()
    counts = method.load_counts(None)
    counts.fold((), [Question("Rye", "", ("bread",))])

    def load(keys, packed):
        rows = {"keys": np.array(keys, np.uint64), "packed": np.array(packed, np.uint8)}
        return method.load_counts(counts.dump() | rows)

    assert load([1], [1, 1, 0, 0]).questions == 1
    with pytest.raises(DamagedError, match=fault):
        load(keys, packed)


def test_a_ranker_that_is_one_signal_too_wide_is_damage():
    method = live_method()
    fit, model = method.fit(HISTORY), method.train(HISTORY)
    for name in ("second_means", "second_deviations", "second_hidden"):
        fit[name] = np.concatenate([fit[name], fit[name][-1:]])
    with pytest.raises(DamagedError, match="second_means has the shape"):
        model.use_fit(fit)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["nb", "nb-entropy"])
def test_spoiled_arrays_are_refused_or_harmless(name):
    """`kernels/fuzz_kernels.py` does this to the default method, with bounds checks."""
    assert fuzz_loading(live_method(name), random.Random(0), 100) > 20
