"""Trains a network of the ranker, by Adam on the log loss."""

from typing import Any

import numpy as np

from tagloop.kernels import Flags, Floats, Ints, kernel
from tagloop.kernels.simd import LANES, load, store, total
from tagloop.methods.default.ranking.network import Layers, Network, forward

_BATCH = 16  # questions


def untrained_network(signals: Floats, units: int, seed: int) -> Network:
    """Return random weights, standardized for `signals`, which are (examples, signals)."""
    random, width = np.random.default_rng(seed), signals.shape[-1]
    return Network(
        signals.mean(0, np.float64).astype(np.float32),
        signals.std(0, np.float64).astype(np.float32) + np.float32(0.01),
        random.normal(0, width**-0.5, (width + 1, units)).astype(np.float32),
        np.append(random.normal(0, 0.1, units), -2.5).astype(np.float32),
    )


def train_network(
    start: Network, signals: Floats, candidates: Ints, labels: Flags, epochs: int, rate: float
) -> Network:
    """Go on from `start`, at a learning rate that falls from `rate` to nothing.

    `signals` is (questions, signals, CANDIDATES). The other two are (questions, CANDIDATES).
    """
    weights = np.concatenate([start.hidden.ravel(), start.output])
    hidden = weights[: start.hidden.size].reshape(start.hidden.shape)
    layers = Layers(hidden, weights[start.hidden.size :])
    moments, random = np.zeros((2, len(weights)), np.float32), np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(signals)) for _ in range(epochs)])
    steps = len(order) // _BATCH
    for done, batch in enumerate(order[: steps * _BATCH].reshape(steps, _BATCH)):
        inputs = _standardized(signals, batch, start.means, start.deviations)
        by_unit, by_output = _gradients(layers, inputs, candidates[batch] >= 0, labels[batch])
        # There is a small product for each question, so that BLAS starts no threads.
        by_hidden = (inputs @ by_unit.transpose(0, 2, 1)).sum(axis=0)
        gradient = np.concatenate([by_hidden.ravel(), by_output])
        learning_rate = rate * (1 - done / steps) * min(1, (done + 1) / 20)
        _adam(weights, gradient, moments, learning_rate, done + 1)
    return start._replace(**layers._asdict())


@kernel
def _standardized(signals: Floats, batch: Any, means: Floats, deviations: Floats) -> Floats:
    """Return the batch's signals, with a last row of ones for the biases."""
    inputs = np.empty((len(batch), len(means) + 1, LANES), np.float32)
    for index, question in enumerate(batch):
        given, taken = signals[question], inputs[index]
        for row in range(len(means)):
            store(taken, row, (load(given, row) - means[row]) / deviations[row])
        store(taken, len(means), 1)
    return inputs


@kernel
def _gradients(
    layers: Layers, inputs: Floats, present: Flags, labels: Flags
) -> tuple[Floats, Floats]:
    """Return the loss's gradient in each question's hidden sums, and in the output weights."""
    by_unit = np.empty((len(inputs), layers.hidden.shape[1], LANES), np.float32)
    by_output = np.zeros(len(layers.output), np.float32)
    for question in range(len(inputs)):
        units = by_unit[question]
        probabilities = forward(layers, inputs[question], units)
        errors = load(present, question) * (probabilities - load(labels, question))
        by_output[-1] += total(errors)
        for unit in range(len(units)):
            by_output[unit] += total(errors * load(units, unit))
            store(units, unit, errors * (load(units, unit) > 0) * layers.output[unit])
    return by_unit, by_output


@kernel
def _adam(weights: Floats, gradient: Floats, moments: Floats, rate: float, steps: int) -> None:
    memory = np.float32(max(0.01, 1 / steps))
    for index in range(len(weights)):
        moments[0, index] += np.float32(0.1) * (gradient[index] - moments[0, index])
        moments[1, index] += memory * (gradient[index] * gradient[index] - moments[1, index])
        deviation = np.sqrt(moments[1, index]) + np.float32(1e-5)
        weights[index] -= np.float32(rate) * moments[0, index] / deviation
