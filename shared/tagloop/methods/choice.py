"""How many tags to propose."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Ints, inline, kernel

_UNSEEN_TAGS = 0.2  # the true tags that are expected to lie outside the candidates


@inline
def best_count(probabilities: NDArray[Any], max_tags: int) -> int:
    """Return how many of the probabilities, which come best first, give the best expected F1."""
    true = probabilities.sum() + _UNSEEN_TAGS
    chosen, best = 0, 0.0
    for count in range(1, min(max_tags, len(probabilities)) + 1):
        # Where a tag is a hit, it counts as one whole true tag, whatever its probability.
        half_f1 = 0.0
        for at in range(count):
            half_f1 += probabilities[at] / (count + true + 1 - probabilities[at])
        if half_f1 > best:
            chosen, best = count, half_f1
    return chosen


@kernel
def count_by_expected_f1(probabilities: NDArray[Any], max_tags: int) -> Ints:
    """`best_count` of each row."""
    counts = np.zeros(len(probabilities), np.int32)
    for question, row in enumerate(probabilities):
        counts[question] = best_count(row, max_tags)
    return counts
