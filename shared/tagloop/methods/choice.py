"""How many tags to propose."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Ints, kernel, step

_UNSEEN_TAGS = 0.2  # the true tags that are expected to lie outside the candidates


@step
def best_count(chances: NDArray[Any], max_tags: int) -> int:
    """For probabilities, best first, how many give the best expected F1."""
    true = chances.sum() + _UNSEEN_TAGS
    chosen, best = 0, 0.0
    for count in range(1, min(max_tags, len(chances)) + 1):
        # Where a tag is a hit, it counts as one whole true tag, whatever its probability.
        half_f1 = 0.0
        for at in range(count):
            half_f1 += chances[at] / (count + true + 1 - chances[at])
        if half_f1 > best:
            chosen, best = count, half_f1
    return chosen


@kernel
def count_by_expected_f1(chances: NDArray[Any], max_tags: int) -> Ints:
    """`best_count` of each row."""
    counts = np.zeros(len(chances), np.int32)
    for question, row in enumerate(chances):
        counts[question] = best_count(row, max_tags)
    return counts
