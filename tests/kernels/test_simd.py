"""Vector instructions beside NumPy."""

import numba
import numpy as np
import pytest

from tagloop.kernels.selection import sort_greatest
from tagloop.kernels.simd import LANES, gather, largest, load, log, sigmoid, store, total


@numba.njit
def logs_and_sigmoids(values):
    logs, sigmoids = np.empty_like(values), np.empty_like(values)
    for at in range(0, len(values), LANES):
        store(logs, at, log(load(values, at)))
        store(sigmoids, at, sigmoid(load(logs, at)))
    return logs, sigmoids


def test_log_and_sigmoid_are_as_close_as_they_say():
    values = np.geomspace(1e-35, 1e35, 16_000).astype(np.float32)
    logs, sigmoids = logs_and_sigmoids(values)
    assert logs == pytest.approx(np.log(values), abs=1e-4)
    assert sigmoids == pytest.approx(1 / (1 + np.exp(-logs.astype(float))), abs=1e-5)


@pytest.mark.parametrize("kind", [np.int16, np.int32, np.float32])
def test_gathered_values_keep_their_signs(kind):
    summary = numba.njit(lambda a, at: (total(2 - gather(a, at)), largest(gather(a, at) * 1)))
    generator = np.random.default_rng(0)
    values = generator.integers(-30_000, 30_000, 100).astype(kind)
    indexes = generator.integers(0, 100, LANES).astype(np.int32)
    assert summary(values, indexes) == (
        (2 - values[indexes].astype(int)).sum(),
        values[indexes].max(),
    )


@numba.njit
def sort(items, scores, count, best, best_scores):
    return sort_greatest(items, scores, count, best, best_scores)


@pytest.mark.parametrize("seed", range(5))
def test_the_greatest_come_in_the_order_of_a_stable_sort(seed):
    generator = np.random.default_rng(seed)
    for count in (0, 1, 15, 16, 17, 40, 700):
        values = generator.choice(generator.pareto(0.5, 1 + count // 2), count).astype(np.float32)
        values *= generator.random(count) < 0.8
        scores = np.append(values, np.full(LANES, 9e9, np.float32))
        best, best_scores = np.empty(LANES, np.int32), np.empty(LANES, np.float32)
        found = sort(np.arange(count, dtype=np.int32), scores, count, best, best_scores)
        expected = [at for at in np.argsort(-values, kind="stable") if values[at] > 0][:LANES]
        assert best.tolist() == expected + [-1] * (LANES - found)
        assert best_scores[:found].tolist() == values[expected].tolist()
