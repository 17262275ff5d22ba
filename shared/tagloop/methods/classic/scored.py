"""From any method's scores to suggestions."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

import numpy as np

from tagloop.errors import InputError
from tagloop.methods.choice import count_by_expected_f1
from tagloop.methods.classic import calibration
from tagloop.methods.classic.bags import Analyzer
from tagloop.methods.classic.calibration import CANDIDATES, CHUNK, Reals, Scorer
from tagloop.methods.options import Options
from tagloop.questions import Tagged, Text
from tagloop.suggestions import PLACES, SUGGESTIONS, SuggestionBatch


class ClassicMethod(ABC):
    """A way to score tags. Probabilities and the number of tags come from here."""

    vocabulary = "frequent"
    title_pairs = False

    def __init__(self, language: str, options: Options) -> None:
        self.language = language
        self.analyzer = Analyzer(language, options, self.vocabulary, self.title_pairs)

    @abstractmethod
    def learn(self, history: Sequence[Tagged]) -> Scorer: ...

    def train(self, history: Sequence[Tagged]) -> ScoredModel:
        if not history:
            raise InputError("there is no tagged question to learn from")
        scorer = self.learn(history)
        one_tag = all(len(question.tags) == 1 for question in history)
        return ScoredModel(scorer, calibration.calibrate(self.learn, history), one_tag)


class ScoredModel:
    def __init__(
        self, scorer: Scorer, weights: Reals | None, one_tag: bool, blocked: Collection[str] = ()
    ) -> None:
        self._scorer = scorer
        self._weights = calibration.UNFITTED if weights is None else weights
        self._one_tag = one_tag
        self._allowed = np.flatnonzero([name not in blocked for name in scorer.names])

    def predict(self, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        width = max(SUGGESTIONS, max_tags)
        ranked = np.full((len(questions), width), -1, np.int32)
        probabilities = np.zeros((len(questions), width))
        chosen = np.zeros(len(questions), np.int32)
        filled = min(width, len(self._allowed))
        for start in range(0, len(questions) if filled else 0, CHUNK):
            rows = slice(start, start + CHUNK)
            scores = self._scorer.scores(questions[rows])[:, self._allowed]
            columns, best = calibration.best_tags(scores, max(width, CANDIDATES))
            chances = np.maximum(calibration.probabilities(best, self._weights), 1e-30)
            ranked[rows, :filled] = self._allowed[columns[:, :filled]]
            probabilities[rows, :filled] = chances[:, :filled].astype(float).round(PLACES)
            chosen[rows] = count_by_expected_f1(chances, 1 if self._one_tag else max_tags)
        return SuggestionBatch(self._scorer.names, ranked, probabilities, chosen)
