"""A network with one hidden layer, from a candidate's signals to its probability."""

from typing import Any, NamedTuple

import numpy as np

from tagloop.kernels import Floats, inline, stage
from tagloop.kernels.simd import FIT_ONE_REGISTER, Lanes, load, maximum, sigmoid, spread, store

# With eight sums no multiplication waits for the one before, but they must all stay in registers.
_UNITS_AT_ONCE = 8 if FIT_ONE_REGISTER else 4


class Layers(NamedTuple):
    hidden: Floats  # (signals + 1, units), with the biases last
    output: Floats  # (units + 1,), likewise


class Network(NamedTuple):
    """Layers that take standardized signals, with the signals' means and standard deviations."""

    means: Floats
    deviations: Floats
    hidden: Floats
    output: Floats

    def layers(self) -> Layers:
        """Return layers that give the same result from signals that are not standardized."""
        weights = self.hidden[:-1] / self.deviations[:, None]
        return Layers(np.vstack([weights, self.hidden[-1] - self.means @ weights]), self.output)


@stage
def forward(layers: Layers, signals: Floats, units: Floats) -> Lanes:
    """Return each candidate's probability, from as many rows of `signals` as the layers read.

    The hidden units' values are left in `units`, which is (units, CANDIDATES).
    """
    hidden, output = layers
    logits, zero = spread(output[-1]), spread(0)
    for first in range(0, hidden.shape[1], _UNITS_AT_ONCE):
        last_four = first + _UNITS_AT_ONCE - 4  # If they are also the first, `high` is dropped.
        low = _add_four((zero, zero, zero, zero), spread(1), hidden[-1], first)
        high = _add_four((zero, zero, zero, zero), spread(1), hidden[-1], last_four)
        for row in range(len(hidden) - 1):
            signal = load(signals, row)
            low = _add_four(low, signal, hidden[row], first)
            high = _add_four(high, signal, hidden[row], last_four)
        for unit, sums in enumerate((low + high)[:_UNITS_AT_ONCE]):
            store(units, first + unit, maximum(sums, 0))
    for unit in range(hidden.shape[1]):
        logits += load(units, unit) * output[unit]
    return sigmoid(logits)


@inline
def _add_four(sums: Any, signal: Lanes, weights: Floats, unit: int) -> Any:
    return (
        sums[0] + signal * weights[np.uint64(unit)],
        sums[1] + signal * weights[np.uint64(unit + 1)],
        sums[2] + signal * weights[np.uint64(unit + 2)],
        sums[3] + signal * weights[np.uint64(unit + 3)],
    )
