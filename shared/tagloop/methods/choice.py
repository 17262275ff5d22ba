"""How many tags to propose."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Ints, kernel

_UNSEEN_TAGS = 0.2  # the true tags that are expected to lie outside the candidates


@kernel
def count_by_expected_f1(chances: NDArray[Any], max_tags: int) -> Ints:
    """For each row of probabilities, best first, how many give the best expected F1."""
    counts = np.zeros(len(chances), np.int32)
    for question, row in enumerate(chances):
        true = row.sum() + _UNSEEN_TAGS
        best = 0.0
        for count in range(1, min(max_tags, len(row)) + 1):
            # Where a tag is a hit, it counts as one whole true tag, whatever its probability.
            half_f1 = 0.0
            for chance in row[:count]:
                half_f1 += chance / (count + true + 1 - chance)
            if half_f1 > best:
                counts[question], best = count, half_f1
    return counts
