"""A network with one hidden layer, from a candidate's signals to its probability."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Flags, Floats, Ints, kernel

_BATCH = 16  # questions


class Network(NamedTuple):
    """The last row of `hidden` holds its biases, and the last of `output` its bias."""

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

    def probabilities(self, signals: Floats, candidates: Ints) -> Floats:
        weights = self.hidden[:-1] / self.spreads[:, None]
        # A small product for each question: BLAS starts no threads, and the batch changes nothing.
        sums = signals[:, :, : len(self.means)] @ weights
        return _activate(sums, self.hidden[-1] - self.means @ weights, self.output, candidates)

    def trained(
        self, signals: Floats, candidates: Ints, labels: Flags, *, epochs: int, rate: float
    ) -> "Network":
        """Adam on the log loss, from these weights, at a rate that falls to nothing."""
        width = len(self.means)
        inputs = np.ones((*candidates.shape, width + 1), np.float32)
        inputs[:, :, :width] = (signals[:, :, :width] - self.means) / self.spreads
        weights = np.concatenate([self.hidden.ravel(), self.output])
        hidden = weights[: self.hidden.size].reshape(self.hidden.shape)
        output, no_bias = weights[self.hidden.size :], np.zeros_like(hidden[-1])
        moments = np.zeros((2, len(weights)), np.float32)
        random = np.random.default_rng(0)
        order = np.concatenate([random.permutation(len(inputs)) for _ in range(epochs)])
        steps = len(order) // _BATCH
        for done, batch in enumerate(order[: steps * _BATCH].reshape(steps, _BATCH)):
            given = inputs[batch]
            sums = given @ hidden
            errors = _activate(sums, no_bias, output, candidates[batch]) - labels[batch]
            output_slope = _back(sums, output, errors)
            hidden_slope = (given.transpose(0, 2, 1) @ sums).sum(axis=0)
            slope = np.concatenate([hidden_slope.ravel(), output_slope])
            pace = rate * (1 - done / steps) * min(1, (done + 1) / 20)
            _adam(weights, slope, moments, pace, done + 1)
        return self._replace(hidden=hidden, output=output)


@kernel
def _activate(sums: Floats, biases: Floats, output: Floats, candidates: Ints) -> Floats:
    probabilities = np.zeros(candidates.shape, np.float32)
    for question in range(sums.shape[0]):
        for place in range(sums.shape[1]):
            if candidates[question, place] >= 0:
                logit = output[-1]
                for unit in range(sums.shape[2]):
                    logit += (
                        max(sums[question, place, unit] + biases[unit], np.float32(0))
                        * output[unit]
                    )
                probabilities[question, place] = np.float32(1) / (np.float32(1) + np.exp(-logit))
    return probabilities


@kernel
def _back(sums: Floats, output: Floats, errors: Floats) -> Floats:
    """The loss's slope in the output weights; `sums` is replaced by the slope in it."""
    slope = np.zeros(len(output), np.float32)
    for question in range(sums.shape[0]):
        for place in range(sums.shape[1]):
            error = errors[question, place]
            slope[-1] += error
            for unit in range(sums.shape[2]):
                active = error * np.float32(sums[question, place, unit] > 0)
                slope[unit] += active * sums[question, place, unit]
                sums[question, place, unit] = active * output[unit]
    return slope


@kernel
def _adam(weights: Floats, slope: Floats, moments: Floats, pace: float, steps: int) -> None:
    memory = np.float32(max(0.01, 1 / steps))
    for index in range(len(weights)):
        moments[0, index] += np.float32(0.1) * (slope[index] - moments[0, index])
        moments[1, index] += memory * (slope[index] * slope[index] - moments[1, index])
        spread = np.sqrt(moments[1, index]) + np.float32(1e-5)
        weights[index] -= np.float32(pace) * moments[0, index] / spread
