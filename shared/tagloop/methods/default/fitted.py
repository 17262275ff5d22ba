"""What the fitted SVMs, and each tag's recent use, say about each candidate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Floats, Indexes, Ints, Keys, kernel, prefetch, step
from tagloop.keyindex import KeyIndex
from tagloop.methods.default.margins import VIEWS, Features
from tagloop.methods.default.served import Served
from tagloop.methods.default.signals import COUNT_SIGNALS

# A candidate that the fit does not know keeps zeros here; the ranker is trained for that too.
IS_FITTED = COUNT_SIGNALS
TRENDS = 2
_TREND = IS_FITTED + 1
_MARGIN = _TREND + TRENDS
_BEHIND_BEST = _MARGIN + VIEWS
_AHEAD = _BEHIND_BEST + VIEWS
FIRST_SIGNALS = _AHEAD + VIEWS

WEIGHT_UNIT = 2048


class Fitted(NamedTuple):
    """Tags go by key and terms by hash, so a fit holds no words and suits any counts."""

    tag_keys: Keys
    tag_sizes: Ints
    trends: Floats
    weights: NDArray[np.int16]

    @property
    def table_size(self) -> int:
        # Tag numbers may carry a place past the end, and the biases come after that.
        return len(self.weights) - len(self.tag_keys)

    def numbers(self, served: Served) -> Ints:
        """Each served tag's number in the fit, or -1 if most of its questions came since."""
        numbers = KeyIndex(self.tag_keys).find(served.keys)
        numbers[2 * self.tag_sizes[numbers] <= served.tags.sizes] = -1
        return numbers


@step
def _margins(found: Features, question: int, cells: Ints, shifts: Indexes, margins: Floats) -> None:
    """A term at a time, since its weights for all tags lie together. A cell holds both views'."""
    margins.fill(0)
    terms = range(np.uint64(found.bounds[question]), np.uint64(found.bounds[question + 1]))
    for feature in terms:
        for shift in shifts:
            prefetch(cells, found.places[feature] + shift)
    for feature in terms:
        first = found.places[feature]
        wording, subject = found.values[feature, 0], found.values[feature, 1]
        for place in range(len(shifts)):
            both = cells[first + shifts[place]]
            margins[0, place] += wording * np.float32(np.int16(both))
            margins[1, place] += subject * np.float32(both >> 16)


@kernel
def fitted_signals(
    found: Features, fitted: Fitted, numbers: Ints, candidates: Ints, signals: Floats
) -> None:
    cells = fitted.weights.ravel().view(np.int32)
    shifts = np.empty(candidates.shape[1], np.uint32)
    margins = np.empty((VIEWS, len(shifts)), np.float32)
    for question in range(len(candidates)):
        rows = signals[question]
        for place, tag in enumerate(candidates[question]):
            shifts[place] = max(numbers[tag], 0) if tag >= 0 else 0
        _margins(found, question, cells, shifts, margins)
        for place, tag in enumerate(candidates[question]):
            if tag >= 0 and numbers[tag] >= 0:
                for view in range(VIEWS):
                    rows[place, _MARGIN + view] = margins[view, place] / WEIGHT_UNIT
                rows[place, IS_FITTED] = 1
                for trend in range(TRENDS):
                    rows[place, _TREND + trend] = fitted.trends[numbers[tag], trend]
        for view in range(VIEWS):
            best = second = np.float32(0)
            for row in rows:
                second = max(second, min(best, row[_MARGIN + view]))
                best = max(best, row[_MARGIN + view])
            for row in rows:
                row[_BEHIND_BEST + view] = row[IS_FITTED] * (best - row[_MARGIN + view])
                row[_AHEAD + view] = max(row[_MARGIN + view] - second, np.float32(0))
