"""Trains the SVMs, by dual coordinate descent on the squared hinge loss (Hsieh et al. 2008)."""

import numpy as np

from tagloop.kernels import Bounds, Flags, Floats, Ints, kernel, step
from tagloop.kernels.lanes import LANES
from tagloop.kernels.machine import prefetch
from tagloop.methods.default.margins import BIAS, Features

_SLACK = (np.float32(0.4), np.float32(5.0))  # 1 / 2C, for each view
_SETTLED = np.float32(1.25)  # a margin past which a candidate is not looked at again


@kernel
def descend(
    found: Features,
    bounds: Bounds,
    candidates: Ints,
    labels: Flags,
    order: Ints,
    weights: Floats,
    duals: Floats,
) -> None:
    """One pass over the questions in `order`. A dual of -1 marks a settled candidate."""
    one = np.float32(1)
    for turn, question in enumerate(order):
        _send_for(found, bounds, candidates, order, turn, weights, duals)
        features = range(np.uint64(bounds[question]), np.uint64(bounds[question + 1]))
        for place in range(candidates.shape[1]):
            tag, dual = candidates[question, place], duals[question, place]
            if tag < 0 or dual[0] < 0:
                continue
            sign = one if labels[question, place] else -one
            wording = subject = np.float32(0)
            for feature in features:
                cell = found.places[feature] + np.uint32(tag)
                wording += found.wording[feature] * weights[cell, 0]
                subject += found.subject[feature] * weights[cell, 1]
            wording, subject = sign * (wording - one), sign * (subject - one)
            first, second = _move(wording, dual[0], _SLACK[0]), _move(subject, dual[1], _SLACK[1])
            if first != 0 or second != 0:
                dual[0] += first
                dual[1] += second
                for feature in features:
                    cell = found.places[feature] + np.uint32(tag)
                    weights[cell, 0] += sign * first * found.wording[feature]
                    weights[cell, 1] += sign * second * found.subject[feature]
            elif min(wording, subject) > _SETTLED:
                dual[0] = -1


@step
def _send_for(
    found: Features,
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
    for place in range(0, candidates.shape[1] + 1, 8):
        prefetch(duals[second], place)
    for feature in range(bounds[second], bounds[second + 1] + LANES, LANES):
        prefetch(found.places, feature)
        prefetch(found.wording, feature)
        prefetch(found.subject, feature)
    for place, tag in enumerate(candidates[first]):
        if tag >= 0 and duals[first, place, 0] >= 0:
            for feature in range(np.uint64(bounds[first]), np.uint64(bounds[first + 1])):
                prefetch(weights, found.places[feature] + np.uint32(tag))


@step
def _move(margin: np.float32, dual: np.float32, slack: np.float32) -> np.float32:
    one = np.float32(1)
    return max(-dual, (one - margin - dual * slack) / (one + BIAS * BIAS + slack))
