"""What the fitted SVMs, and each tag's recent use, say about each candidate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Floats, Ints, Keys, kernel, step
from tagloop.kernels.lanes import (
    Lanes,
    bits,
    gather,
    largest,
    maximum,
    rounded,
    spread,
    store,
)
from tagloop.kernels.machine import count_bits
from tagloop.keyindex import KeyIndex
from tagloop.methods.default.field import Field
from tagloop.methods.default.margins import VIEWS, Features
from tagloop.methods.default.served import Served
from tagloop.methods.default.signals import COUNT_SIGNALS

# A candidate that the fit does not know keeps zeros here; the ranker is trained for that too.
IS_FITTED = COUNT_SIGNALS
TRENDS = 2
_TREND = IS_FITTED + 1
MARGIN = _TREND + TRENDS
_BEHIND_BEST = MARGIN + VIEWS
_AHEAD = _BEHIND_BEST + VIEWS
FIRST_SIGNALS = _AHEAD + VIEWS

# A stored cell is 256 times the subject's weight plus the wording's, each a byte in these units.
_WEIGHT_UNIT = 32


class Svms(NamedTuple):
    """A fit, as kernels read it for one site."""

    numbers: Ints  # each served tag's number in the fit, or -1
    trends: Floats
    weights: NDArray[np.int16]
    table_size: int


class Fitted(NamedTuple):
    """Tags go by key and terms by hash, so a fit holds no words and suits any counts."""

    tag_keys: Keys
    tag_sizes: Ints
    trends: Floats  # a row for each span of time
    weights: NDArray[np.int16]

    def svms(self, served: Served) -> Svms:
        numbers = KeyIndex(self.tag_keys).find(served.keys)
        # The fit says little of a tag if most of its questions came since.
        numbers[2 * np.append(self.tag_sizes, 0)[numbers] <= served.tags.sizes] = -1
        # Tag numbers may carry a place past the table's end, and the biases come after that.
        return Svms(numbers, self.trends, self.weights, len(self.weights) - len(self.tag_keys))


UNFITTED = Fitted(
    np.zeros(0, np.uint64),
    np.zeros(0, np.int32),
    np.zeros((TRENDS, 0), np.float32),
    np.zeros(1, np.int16),
)


@kernel
def to_cells(weights: Floats, cells: NDArray[np.int16]) -> NDArray[np.int16]:
    for cell in range(len(cells)):
        wording = min(max(np.rint(weights[cell, 0] * _WEIGHT_UNIT), -127), 127)
        subject = min(max(np.rint(weights[cell, 1] * _WEIGHT_UNIT), -127), 127)
        cells[cell] = 256 * subject + wording
    return cells


@step
def number_candidates(svms: Svms, field: Field, shown: Lanes, numbers: Ints) -> Lanes:
    """Note the candidates' numbers in the fit, and return which of those `shown` it knows."""
    for place, tag in enumerate(field.tags):
        numbers[place] = max(svms.numbers[np.uint32(tag)], 0)
    return shown * (gather(svms.numbers, field.tags) >= 0)


@step
def fitted_signals(
    svms: Svms, found: Features, count: int, numbers: Ints, known: Lanes, signals: Floats
) -> None:
    if not bits(known):
        signals[IS_FITTED:FIRST_SIGNALS].fill(0)
        return
    wording = subject = spread(0)
    # A term at a time, since its weights for all tags lie together.
    for feature in range(count):
        cells = gather(svms.weights[found.places[feature] :], numbers)
        high = rounded(cells * (1 / 256))
        wording += found.wording[feature] * (cells - 256 * high)
        subject += found.subject[feature] * high
    store(signals, IS_FITTED, known)
    for trend in range(TRENDS):
        store(signals, _TREND + trend, known * gather(svms.trends[trend], numbers))
    _add_view(0, wording, known, signals)
    _add_view(1, subject, known, signals)


@step
def _add_view(view: int, sums: Lanes, known: Lanes, signals: Floats) -> None:
    margins = known * sums * (1 / _WEIGHT_UNIT)
    best = max(largest(margins), np.float32(0))
    is_best = margins == best
    second = best if count_bits(bits(is_best)) > 1 else largest(maximum(margins * (1 - is_best), 0))
    store(signals, MARGIN + view, margins)
    store(signals, _BEHIND_BEST + view, known * (best - margins))
    store(signals, _AHEAD + view, maximum(margins - second, 0))
