"""Probabilities for a method's scores, from a logistic regression on held-out questions."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from tagloop.questions import Tagged, Text

type Reals = NDArray[np.float64]

CANDIDATES = 10
CHUNK = 256  # questions scored at a time, since scores are dense in the tags
HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 3000
MIN_HELD_OUT = 10

# Until there is a history to fit on, only the rank counts: 0.5, 0.2, 0.1 and so on.
UNFITTED = np.array([0.0, -2.0, 0, 0, 0, 0, 0, 0])


class Scorer(Protocol):
    @property
    def names(self) -> Sequence[str]:
        """The tags, ascending."""

    def scores(self, questions: Sequence[Text]) -> Reals:
        """Questions × tags, higher for a better tag, on any scale."""


def best_tags(scores: Reals, width: int) -> tuple[NDArray[np.intp], Reals]:
    """The columns of each row's best scores, best first, and those scores."""
    width = min(width, scores.shape[1])
    columns = np.sort(np.argpartition(-scores, width - 1, axis=1)[:, :width], axis=1)
    order = np.argsort(-np.take_along_axis(scores, columns, 1), axis=1, kind="stable")
    columns = np.take_along_axis(columns, order, 1)
    return columns, np.take_along_axis(scores, columns, 1)


def probabilities(best: Reals, weights: Reals) -> Reals:
    """The chance that each candidate is right. It never rises, so the method's order stands."""
    chances: Reals = expit((_signals(best) * weights).sum(axis=2))
    return np.minimum.accumulate(chances, axis=1)


def calibrate(
    learn: Callable[[Sequence[Tagged]], Scorer], history: Sequence[Tagged]
) -> Reals | None:
    """Learn from the start of a history and fit on its end. None if it is too short."""
    held_out = min(int(HELD_OUT_SHARE * len(history)), MAX_HELD_OUT)
    if held_out < MIN_HELD_OUT:
        return None
    scorer = learn(history[:-held_out])
    names = scorer.names
    signals, right = [], []
    for start in range(len(history) - held_out, len(history), CHUNK):
        questions = history[start : start + CHUNK]
        columns, best = best_tags(scorer.scores(questions), CANDIDATES)
        signals.append(_signals(best).reshape(-1, len(UNFITTED))[:, 1:])
        for question, row in zip(questions, columns.tolist(), strict=True):
            right += [names[column] in question.tags for column in row]
    if all(right) or not any(right):
        return None
    regression = LogisticRegression(solver="newton-cholesky").fit(np.concatenate(signals), right)
    return np.concatenate([regression.intercept_, regression.coef_[0]])


def _signals(best: Reals) -> Reals:
    """Questions × candidates × signals. `arcsinh` tames Naive Bayes' scores in the hundreds."""
    known = best[:, :CANDIDATES]
    first, last = known[:, :1], known[:, -1:]
    second = known[:, 1:2] if known.shape[1] > 1 else first
    rank = np.arange(best.shape[1])
    lead = np.arcsinh(best - np.where(rank == 0, second, first))
    return np.stack(
        np.broadcast_arrays(
            1.0,
            np.log1p(rank),
            rank == 0,
            np.arcsinh(best),
            lead,
            lead * (rank == 0),
            np.arcsinh(best - last),
            np.maximum(best - last, 0) / (first - last + 1e-9),
        ),
        axis=2,
    )
