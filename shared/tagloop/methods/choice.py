"""How many tags to propose."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Ints, kernel

_UNSEEN_TAGS = 0.3  # the true tags that are expected to lie outside the candidates


@kernel
def count_by_expected_f1(chances: NDArray[Any], max_tags: int) -> Ints:
    """For each row of probabilities, best first, how many give the best expected F1."""
    counts = np.zeros(len(chances), np.int32)
    for question, row in enumerate(chances):
        true = row.sum() + _UNSEEN_TAGS
        hits = best = 0.0
        for count in range(1, min(max_tags, len(row)) + 1):
            hits += row[count - 1]
            if hits / (count + true) > best:
                counts[question], best = count, hits / (count + true)
    return counts
