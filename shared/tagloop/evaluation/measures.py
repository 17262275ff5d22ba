"""How good a set of predictions is."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from tagloop.metrics import RunningScores, share
from tagloop.suggestions import SUGGESTIONS, Prediction

BINS = 10
THRESHOLDS = np.arange(1, 100) / 100
Z_95 = 1.96


class Bin(NamedTuple):
    """Suggestions of about the same probability."""

    suggestions: int
    probability: float
    precision: float


class Threshold(NamedTuple):
    """What a bot would do, if it applied the chosen tags from this probability up."""

    probability: float
    applied: int
    precision: float
    coverage: float  # the share of questions that get a tag

    @property
    def least_precision(self) -> float:
        """The lower end of Wilson's 95% interval."""
        spread = Z_95**2 / self.applied
        margin = (spread * (self.precision * (1 - self.precision) + spread / 4)) ** 0.5
        return float((self.precision + spread / 2 - margin) / (1 + spread))


class Measures:
    def __init__(
        self, predictions: Sequence[Prediction], truths: Sequence[Collection[str]]
    ) -> None:
        self.scores = RunningScores()
        width = max([SUGGESTIONS, *(len(prediction.ranked) for prediction in predictions)])
        self._probabilities = np.full((len(predictions), width), -1.0)
        self._right = np.zeros((len(predictions), width), np.bool_)
        for row, (prediction, true) in enumerate(zip(predictions, truths, strict=True)):
            self.scores.add(prediction.tags, true)
            filled = len(prediction.ranked)
            self._probabilities[row, :filled] = prediction.probabilities
            self._right[row, :filled] = [tag in true for tag in prediction.ranked]
        chosen = np.array([prediction.chosen for prediction in predictions])
        self._chosen = np.arange(width) < chosen[:, None]
        self._true_counts = np.array(list(map(len, truths)))

    def summary(self) -> dict[str, float]:
        scores = self.scores
        return {
            "f1": scores.f1,
            "precision": scores.precision,
            "recall": scores.recall,
            "p_at_1": float(self._right[:, 0].mean()),
            "recall_at_5": float((self._right[:, :5].sum(axis=1) / self._true_counts).mean()),
            "micro_f1": scores.micro_f1,
            "macro_f1": scores.macro_f1,
            "count_mse": scores.count_mse,
            "calibration_error": self.calibration_error(),
        }

    def bins(self) -> list[Bin]:
        """The five suggestions of every question in ten equal bins, without the empty ones."""
        probabilities, right = self._probabilities[:, :SUGGESTIONS], self._right[:, :SUGGESTIONS]
        bins = np.minimum(np.floor(probabilities * BINS), BINS - 1)
        return [
            Bin(int(inside.sum()), float(probabilities[inside].mean()), float(right[inside].mean()))
            for inside in (bins == number for number in range(BINS))
            if inside.any()
        ]

    def calibration_error(self) -> float:
        """The mean gap between a bin's probability and its precision, weighted by its size."""
        bins = self.bins()
        gaps = sum(part.suggestions * abs(part.probability - part.precision) for part in bins)
        return share(gaps, sum(part.suggestions for part in bins))

    def thresholds(self) -> list[Threshold]:
        """Every threshold, in steps of 0.01, that at least one chosen tag reaches, lowest first."""
        thresholds = []
        for probability in THRESHOLDS.tolist():
            applied = self._chosen & (self._probabilities >= probability)
            if applied.any():
                precision, coverage = self._right[applied].mean(), applied.any(axis=1).mean()
                thresholds.append(
                    Threshold(probability, int(applied.sum()), float(precision), float(coverage))
                )
        return thresholds

    def safe_threshold(self, precision: float) -> Threshold | None:
        """The lowest threshold at which the sample shows this precision beyond chance."""
        return next((at for at in self.thresholds() if at.least_precision >= precision), None)
