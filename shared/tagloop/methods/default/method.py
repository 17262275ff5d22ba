"""The default method: trains a model, or the parts that a live site keeps apart."""

import random
from collections.abc import Sequence
from itertools import pairwise

from tagloop.methods.default.counts import TermCounts
from tagloop.methods.default.lessons import add_company
from tagloop.methods.default.model import DefaultModel
from tagloop.methods.default.ranker import Ranker, default_ranker
from tagloop.methods.default.served import Served
from tagloop.methods.default.study import BATCH, Examples, Study
from tagloop.methods.interface import FIT_WINDOW, Arrays
from tagloop.questions import Tagged
from tagloop.text.stems import check_language
from tagloop.text.words import ANALYZER

# Changes whenever the arrays or the signals do.
_FORMAT = 2
_LEAST_FOR_SVMS = 50
_LEAST_FOR_RANKER = 300
_HELD_BACK = 0.3  # of the history
_MOST_HELD_BACK = 10_000
_EPOCHS = 3
_RATE = 0.004


class DefaultMethod:
    def __init__(self, language: str) -> None:
        check_language(language)
        self.language = language

    @property
    def signature(self) -> str:
        return f"default/{_FORMAT} analyzer/{ANALYZER} {self.language}"

    def load_counts(self, dumped: Arrays | None) -> TermCounts:
        return TermCounts(self.language, dumped)

    def load_model(self, served: Arrays) -> DefaultModel:
        return DefaultModel(Served(self.language, served))

    def fit(self, history: Sequence[Tagged]) -> Arrays | None:
        return _fit(self._study(history)) if len(history) >= _LEAST_FOR_SVMS else None

    def train(self, history: Sequence[Tagged]) -> DefaultModel:
        if _LEAST_FOR_SVMS <= len(history) <= FIT_WINDOW:
            study = self._study(history)
            model, fit = DefaultModel(study.served), _fit(study)
            model.use_fit(fit)
            return model
        counts = self.load_counts(None)
        for start in range(0, len(history), BATCH):
            counts.fold((), history[start : start + BATCH])
        model = self.load_model(counts.serve())
        model.use_fit(self.fit(history))
        return model

    def _study(self, history: Sequence[Tagged]) -> Study:
        window = list(history[-FIT_WINDOW:])
        if _is_sorted_by_tag(window):
            random.Random(0).shuffle(window)
        held_back = (
            min(int(_HELD_BACK * len(window)), _MOST_HELD_BACK)
            if len(window) >= _LEAST_FOR_RANKER
            else 0
        )
        return Study(window, self.language, held_back)


def _is_sorted_by_tag(history: Sequence[Tagged]) -> bool:
    """A file saved one category after another: its end says nothing of what comes next."""
    runs = 1 + sum(first.tags[:1] != second.tags[:1] for first, second in pairwise(history))
    return runs <= 2 * len({tuple(row.tags[:1]) for row in history}) and 2 * runs < len(history)


def _fit(study: Study) -> Arrays:
    ranker = _adapted_ranker(study.examples).arrays() if study.examples else {}
    return {**study.fitted._asdict(), **ranker}


def _adapted_ranker(examples: Examples) -> Ranker:
    """The default ranker, moved gently towards one site."""
    served, candidates, signals, labels = examples
    first, second = default_ranker()
    first = first.trained(signals, candidates, labels, epochs=_EPOCHS, rate=_RATE)
    add_company(served.site, first.layers(), candidates, signals)
    return Ranker(first, second.trained(signals, candidates, labels, epochs=_EPOCHS, rate=_RATE))
