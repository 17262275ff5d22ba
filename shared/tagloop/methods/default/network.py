"""A network with one hidden layer, from a candidate's signals to its probability."""

from typing import Any, NamedTuple

import numpy as np

from tagloop.kernels import Flags, Floats, Ints, kernel, step
from tagloop.kernels.lanes import LANES, Lanes, load, maximum, sigmoid, spread, store, total

_BATCH = 16  # questions
_UNITS_AT_ONCE = 8  # so that no multiplication waits for the one before


class Layers(NamedTuple):
    """The last row of `hidden` holds its biases, and the last of `output` its bias."""

    hidden: Floats
    output: Floats


class Network(NamedTuple):
    """Layers that take standardized signals."""

    means: Floats
    spreads: Floats
    hidden: Floats
    output: Floats

    @classmethod
    def untrained(cls, signals: Floats, units: int, seed: int) -> "Network":
        random = np.random.default_rng(seed)
        width = signals.shape[-1]
        return cls(
            signals.mean(0, np.float64).astype(np.float32),
            signals.std(0, np.float64).astype(np.float32) + np.float32(0.01),
            random.normal(0, width**-0.5, (width + 1, units)).astype(np.float32),
            np.append(random.normal(0, 0.1, units), -2.5).astype(np.float32),
        )

    def layers(self) -> Layers:
        """The same, for signals as they come."""
        weights = self.hidden[:-1] / self.spreads[:, None]
        return Layers(np.vstack([weights, self.hidden[-1] - self.means @ weights]), self.output)

    def trained(
        self, signals: Floats, candidates: Ints, labels: Flags, *, epochs: int, rate: float
    ) -> "Network":
        """Adam on the log loss, from these weights, at a rate that falls to nothing."""
        weights = np.concatenate([self.hidden.ravel(), self.output])
        hidden = weights[: self.hidden.size].reshape(self.hidden.shape)
        layers = Layers(hidden, weights[self.hidden.size :])
        moments = np.zeros((2, len(weights)), np.float32)
        random = np.random.default_rng(0)
        order = np.concatenate([random.permutation(len(signals)) for _ in range(epochs)])
        steps = len(order) // _BATCH
        for done, batch in enumerate(order[: steps * _BATCH].reshape(steps, _BATCH)):
            inputs = _standardized(signals, batch, self.means, self.spreads)
            slopes, output_slope = _back(layers, inputs, candidates[batch] >= 0, labels[batch])
            # A small product for each question, so that BLAS starts no threads.
            hidden_slope = (inputs @ slopes.transpose(0, 2, 1)).sum(axis=0)
            slope = np.concatenate([hidden_slope.ravel(), output_slope])
            pace = rate * (1 - done / steps) * min(1, (done + 1) / 20)
            _adam(weights, slope, moments, pace, done + 1)
        return self._replace(**layers._asdict())


@step
def _add_four(sums: Any, signal: Lanes, weights: Floats, unit: int) -> Any:
    return (
        sums[0] + signal * weights[np.uint64(unit)],
        sums[1] + signal * weights[np.uint64(unit + 1)],
        sums[2] + signal * weights[np.uint64(unit + 2)],
        sums[3] + signal * weights[np.uint64(unit + 3)],
    )


@step
def probabilities(layers: Layers, signals: Floats, units: Floats) -> Lanes:
    """Of each candidate, from its first signals. Leaves the hidden units' values in `units`."""
    hidden, output = layers
    logits, zero = spread(output[-1]), spread(0)
    for first in range(0, hidden.shape[1], _UNITS_AT_ONCE):
        low = _add_four((zero, zero, zero, zero), spread(1), hidden[-1], first)
        high = _add_four((zero, zero, zero, zero), spread(1), hidden[-1], first + 4)
        for row in range(len(hidden) - 1):
            signal = load(signals, row)
            low = _add_four(low, signal, hidden[row], first)
            high = _add_four(high, signal, hidden[row], first + 4)
        for unit, sums in enumerate(low + high):
            store(units, first + unit, maximum(sums, 0))
    for unit in range(hidden.shape[1]):
        logits += load(units, unit) * output[unit]
    return sigmoid(logits)


@kernel
def _standardized(signals: Floats, batch: Any, means: Floats, spreads: Floats) -> Floats:
    """With a last row of ones, for the biases."""
    inputs = np.empty((len(batch), len(means) + 1, LANES), np.float32)
    for index, question in enumerate(batch):
        given, taken = signals[question], inputs[index]
        for row in range(len(means)):
            store(taken, row, (load(given, row) - means[row]) / spreads[row])
        store(taken, len(means), 1)
    return inputs


@kernel
def _back(layers: Layers, inputs: Floats, present: Flags, labels: Flags) -> tuple[Floats, Floats]:
    """The loss's slope in each question's hidden sums, and in the output weights."""
    slopes = np.empty((len(inputs), layers.hidden.shape[1], LANES), np.float32)
    output_slope = np.zeros(len(layers.output), np.float32)
    for question in range(len(inputs)):
        units = slopes[question]
        chances = probabilities(layers, inputs[question], units)
        errors = load(present, question) * (chances - load(labels, question))
        output_slope[-1] += total(errors)
        for unit in range(len(units)):
            output_slope[unit] += total(errors * load(units, unit))
            store(units, unit, errors * (load(units, unit) > 0) * layers.output[unit])
    return slopes, output_slope


@kernel
def _adam(weights: Floats, slope: Floats, moments: Floats, pace: float, steps: int) -> None:
    memory = np.float32(max(0.01, 1 / steps))
    for index in range(len(weights)):
        moments[0, index] += np.float32(0.1) * (slope[index] - moments[0, index])
        moments[1, index] += memory * (slope[index] * slope[index] - moments[1, index])
        spread = np.sqrt(moments[1, index]) + np.float32(1e-5)
        weights[index] -= np.float32(pace) * moments[0, index] / spread
