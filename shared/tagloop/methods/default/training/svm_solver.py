"""Trains the SVMs, by dual coordinate descent on the squared hinge loss (Hsieh et al. 2008)."""

import numpy as np

from tagloop.kernels import Bounds, Flags, Floats, Ints, inline, kernel
from tagloop.kernels.intrinsics import prefetch
from tagloop.kernels.simd import LANES
from tagloop.methods.default.signals.svm_features import BIAS, SvmFeatures

_SHRUNK = np.float32(1.25)  # a margin past which a candidate is not looked at again


@kernel
def descend(
    features: SvmFeatures,
    bounds: Bounds,
    candidates: Ints,
    labels: Flags,
    slack: Floats,
    order: Ints,
    weights: Floats,
    duals: Floats,
) -> None:
    """Make one pass over the questions in `order`, and update `weights`, which are (places, VIEWS).

    `candidates` and `labels` are (questions, CANDIDATES). `duals` has an axis more, for the views;
    -1 there marks a candidate that is not looked at again. `slack` is 1 / 2C for each view.
    """
    one = np.float32(1)
    for turn, question in enumerate(order):
        _prefetch_ahead(features, bounds, candidates, order, turn, weights, duals)
        span = range(np.uint64(bounds[question]), np.uint64(bounds[question + 1]))
        for lane in range(candidates.shape[1]):
            tag, dual = candidates[question, lane], duals[question, lane]
            if tag < 0 or dual[0] < 0:
                continue
            sign = one if labels[question, lane] else -one
            wording = subject = np.float32(0)
            for feature in span:
                cell = features.places[feature] + np.uint32(tag)
                wording += features.wording[feature] * weights[cell, 0]
                subject += features.subject[feature] * weights[cell, 1]
            wording, subject = sign * (wording - one), sign * (subject - one)
            first = _move(wording, dual[0], slack[0])
            second = _move(subject, dual[1], slack[1])
            if first != 0 or second != 0:
                dual[0] += first
                dual[1] += second
                for feature in span:
                    cell = features.places[feature] + np.uint32(tag)
                    weights[cell, 0] += sign * first * features.wording[feature]
                    weights[cell, 1] += sign * second * features.subject[feature]
            elif min(wording, subject) > _SHRUNK:
                dual[0] = -1


@inline
def _prefetch_ahead(
    features: SvmFeatures,
    bounds: Bounds,
    candidates: Ints,
    order: Ints,
    turn: int,
    weights: Floats,
    duals: Floats,
) -> None:
    """Prefetch for the next questions, each a stage further: most of descent is waiting."""
    last = len(order) - 1
    first, second = order[min(turn + 1, last)], order[min(turn + 2, last)]
    prefetch(bounds, order[min(turn + 3, last)])
    prefetch(candidates, second)
    for lane in range(0, candidates.shape[1] + 1, 8):
        prefetch(duals[second], lane)
    for feature in range(bounds[second], bounds[second + 1] + LANES, LANES):
        prefetch(features.places, feature)
        prefetch(features.wording, feature)
        prefetch(features.subject, feature)
    for lane, tag in enumerate(candidates[first]):
        if tag >= 0 and duals[first, lane, 0] >= 0:
            for feature in range(np.uint64(bounds[first]), np.uint64(bounds[first + 1])):
                prefetch(weights, features.places[feature] + np.uint32(tag))


@inline
def _move(margin: np.float32, dual: np.float32, slack: np.float32) -> np.float32:
    one = np.float32(1)
    return max(-dual, (one - margin - dual * slack) / (one + BIAS * BIAS + slack))
