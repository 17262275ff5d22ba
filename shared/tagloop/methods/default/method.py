"""The default method: trains a model, or the parts that a live site keeps apart."""

import random
from collections.abc import Sequence
from itertools import pairwise

from tagloop.methods.default import schema
from tagloop.methods.default.index.counts import TermCounts
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.model import DefaultModel
from tagloop.methods.default.training.train import BATCH, adapt_ranker, train
from tagloop.methods.interface import FIT_WINDOW, Arrays
from tagloop.questions import Tagged
from tagloop.text.stems import check_language
from tagloop.text.words import ANALYZER

_MIN_FOR_SVMS = 50
_MIN_FOR_RANKER = 300
_HELD_BACK = 0.3  # of the history
_MAX_HELD_BACK = 10_000


class DefaultMethod:
    def __init__(self, language: str) -> None:
        check_language(language)
        self.language = language

    @property
    def signature(self) -> str:
        return f"default/{schema.DIGEST} analyzer/{ANALYZER} {self.language}"

    def load_counts(self, dumped: Arrays | None) -> TermCounts:
        return TermCounts(self.language, dumped)

    def load_model(self, served: Arrays) -> DefaultModel:
        return DefaultModel(ServingIndex(self.language, served))

    def fit(self, history: Sequence[Tagged]) -> Arrays | None:
        return self._fit(history)[1] if len(history) >= _MIN_FOR_SVMS else None

    def train(self, history: Sequence[Tagged]) -> DefaultModel:
        if _MIN_FOR_SVMS <= len(history) <= FIT_WINDOW:
            return DefaultModel(*self._fit(history))
        counts = self.load_counts(None)
        for start in range(0, len(history), BATCH):
            counts.fold((), history[start : start + BATCH])
        return DefaultModel(ServingIndex(self.language, counts.serve()), self.fit(history))

    def _fit(self, history: Sequence[Tagged]) -> tuple[ServingIndex, Arrays]:
        """Return the index of the latest `FIT_WINDOW` questions, and a fit to them."""
        window = list(history[-FIT_WINDOW:])
        if _is_sorted_by_tag(window):
            random.Random(0).shuffle(window)
        held_back = min(int(_HELD_BACK * len(window)), _MAX_HELD_BACK)
        held_back *= len(window) >= _MIN_FOR_RANKER
        index, svms, examples = train(window, self.language, held_back)
        return index, svms._asdict() | (adapt_ranker(examples).arrays() if examples else {})


def _is_sorted_by_tag(history: Sequence[Tagged]) -> bool:
    """A file saved one category after another: its end says nothing of what comes next."""
    runs = 1 + sum(first.tags[:1] != second.tags[:1] for first, second in pairwise(history))
    return runs <= 2 * len({tuple(row.tags[:1]) for row in history}) and 2 * runs < len(history)
