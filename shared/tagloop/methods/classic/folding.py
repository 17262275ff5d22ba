"""What the two kinds of Naive Bayes share: scores that are linear in counts that fold."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from tagloop.kernels import Keys
from tagloop.methods.classic.bag_counts import BagCounts, change_of
from tagloop.methods.classic.bags import labels_of
from tagloop.methods.classic.calibration import calibrate
from tagloop.methods.classic.count_scorer import CountScorer, LinearScores
from tagloop.methods.classic.live import LiveCountModel
from tagloop.methods.classic.scored import ClassicMethod
from tagloop.methods.classic.vocabulary import select_terms
from tagloop.methods.interface import FIT_WINDOW, Arrays
from tagloop.questions import Tagged
from tagloop.text.words import ANALYZER

FORMAT = 1


class FoldingMethod(ClassicMethod):
    name: str

    @abstractmethod
    def weigh(self, counts: BagCounts, terms: Keys) -> LinearScores:
        """The weights of some terms, worked out from the counts as they stand."""

    @property
    def signature(self) -> str:
        return f"{self.name}/{self.language}/{ANALYZER}/{FORMAT}"

    def learn(self, history: Sequence[Tagged]) -> CountScorer:
        bags = select_terms(self.analyzer.bags(history), self.analyzer)
        counted = change_of(bags, labels_of(history), np.ones(len(history), np.int64))
        return CountScorer(self.analyzer, self.load_counts(counted), self.weigh)

    def load_counts(self, dumped: Arrays | None) -> BagCounts:
        return BagCounts(self.analyzer, dumped)

    def load_model(self, served: Arrays) -> LiveCountModel:
        return LiveCountModel(CountScorer(self.analyzer, self.load_counts(served), self.weigh))

    def train_parts(self, history: Sequence[Tagged]) -> tuple[BagCounts, Arrays, Arrays | None]:
        counts = self.load_counts(None)
        counts.fold((), history)
        return counts, counts.serve(), self.fit(history)

    def fit(self, history: Sequence[Tagged]) -> Arrays | None:
        weights = calibrate(self.learn, history[-FIT_WINDOW:])
        return None if weights is None else {"calibration": weights}
