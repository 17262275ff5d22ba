"""The greatest of some scores, found by counting: a processor cannot predict a sort's branches.

Scores are not negative, and their array has `LANES` spare elements at its end.
"""

import numpy as np

from tagloop.kernels import Floats, Ints, inline
from tagloop.kernels.intrinsics import count_bits, lowest_bit
from tagloop.kernels.simd import LANES, bits, largest, load, maximum, spread, store

_HALVINGS = 8


@inline
def _count_above(scores: Floats, count: int, least: np.float32) -> int:
    above = 0
    for at in range(0, count, LANES):
        above += count_bits(bits(load(scores, at) > least))
    return above


@inline
def greatest(scores: Floats, count: int) -> np.float32:
    """The lanes after the last score must hold zeros."""
    tops = spread(0)
    for at in range(0, count, LANES):
        tops = maximum(tops, load(scores, at))
    return largest(tops)


@inline
def keep_greatest(items: Ints, scores: Floats, count: int, wanted: int) -> int:
    """Keep that many, or a few more, in their order. None that scores zero is kept."""
    store(scores, count, 0)
    low = np.float32(0)
    if count > wanted:
        high = greatest(scores, count)
        for _ in range(_HALVINGS):
            middle = (low + high) / np.float32(2)
            is_too_high = _count_above(scores, count, middle) < wanted
            low, high = (low, middle) if is_too_high else (middle, high)
    kept = np.uint64(0)
    for at in range(0, count, LANES):
        above = bits(load(scores, at) > low)
        while above:
            source = np.uint64(at + lowest_bit(above))
            items[kept], scores[kept] = items[source], scores[source]
            above, kept = above & (above - np.uint64(1)), kept + np.uint64(1)
    return int(np.int64(kept))


@inline
def sort_greatest(items: Ints, scores: Floats, count: int, best: Ints, best_scores: Floats) -> int:
    """Fill `best` with the greatest in order, then with -1; return how many there are."""
    count = keep_greatest(items, scores, count, len(best))
    store(scores, count, 0)
    best.fill(-1)
    best_scores.fill(0)
    for at in range(count):
        place = _count_above(scores, count, scores[at])
        while place < len(best) and best[place] >= 0:  # an earlier one has the same score
            place += 1
        if place < len(best):
            best[place], best_scores[place] = items[at], scores[at]
    return min(count, len(best))
