"""The default model at work: words, candidates, signals, probabilities, a choice."""

from collections.abc import Collection, Sequence

import numpy as np

from tagloop.kernels import Flags, Floats, Ints, kernel
from tagloop.methods.choice import count_by_expected_f1
from tagloop.methods.default.candidates import keep_best
from tagloop.methods.default.explain import explain
from tagloop.methods.default.fitted import Fitted, fitted_signals
from tagloop.methods.default.margins import features
from tagloop.methods.default.matching import chance_by_name
from tagloop.methods.default.ranker import CANDIDATES, Ranker, candidate_signals, default_ranker
from tagloop.methods.default.served import Served
from tagloop.methods.default.signals import FIRST_NAME_SIGNAL
from tagloop.methods.default.vectors import vectorize
from tagloop.methods.interface import Arrays
from tagloop.questions import Text
from tagloop.suggestions import SUGGESTIONS, Evidence, SuggestionBatch
from tagloop.text.words import Words, word_keys

_BATCH = 256  # few enough questions for their signals to stay in the processor's cache
_MOST_CANDIDATES = 127  # their places are kept in single bytes


class DefaultModel:
    def __init__(self, served: Served) -> None:
        self._served = served
        self.use_fit(None)

    def apply(self, served_change: Arrays) -> None:
        self._served.apply(served_change)
        self._number_tags()

    def use_fit(self, fit: Arrays | None) -> None:
        self._fitted = Fitted(*(fit[part] for part in Fitted._fields)) if fit else None
        self._ranker = Ranker.of(fit) if fit and "first_hidden" in fit else default_ranker()
        self._number_tags()

    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None:
        self._served.use_rules(blocked, declared)
        self._number_tags()

    def tag_counts(self) -> dict[str, int]:
        sizes = zip(self._served.names, self._served.tags.sizes.tolist(), strict=True)
        return {name: size for name, size in sizes if size}

    def predict(self, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        served = self._served
        width = min(max(CANDIDATES, max_tags), _MOST_CANDIDATES)
        shape = (len(questions), max(width, max_tags))
        ranked, probabilities = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        for start in range(0, len(questions), _BATCH):
            batch = slice(start, start + _BATCH)
            scored = self._score(word_keys(questions[batch], served.language), width)
            _rank(*scored, served.blocked, ranked[batch], probabilities[batch])
        chosen = count_by_expected_f1(probabilities, 1 if served.one_tag_each else max_tags)
        shown = max(SUGGESTIONS, max_tags)
        return SuggestionBatch(served.names, ranked[:, :shown], probabilities[:, :shown], chosen)

    def explain(self, question: Text, tags: Sequence[str]) -> list[Evidence]:
        return explain(question, tags, self._served, self._score)

    def _score(self, words: Words, width: int = CANDIDATES) -> tuple[Ints, Floats]:
        served = self._served
        vectors = vectorize(served, words)
        candidates, signals = candidate_signals(served, vectors, width)
        if self._fitted:
            found = features(vectors, served.tags.questions, self._fitted.table_size)
            fitted_signals(found, self._fitted, self._numbers, candidates, signals)
        probabilities = self._ranker.probabilities(served, candidates, signals)
        _weigh_unused(served.tags.sizes, served.trust_in_names, candidates, signals, probabilities)
        return candidates, probabilities

    def _number_tags(self) -> None:
        if self._fitted:
            self._numbers = self._fitted.numbers(self._served)


@kernel
def _weigh_unused(
    sizes: Ints, trust: float, candidates: Ints, signals: Floats, probabilities: Floats
) -> None:
    for question in range(len(candidates)):
        for place, tag in enumerate(candidates[question]):
            if tag >= 0 and sizes[tag] == 0:
                least = chance_by_name(signals[question, place, FIRST_NAME_SIGNAL:])
                probabilities[question, place] = trust * max(probabilities[question, place], least)


@kernel
def _rank(
    candidates: Ints, chances: Floats, blocked: Flags, ranked: Ints, probabilities: Floats
) -> None:
    # Blocked tags go only now: without them as rivals, a poor second would look like a sure first.
    for question in range(len(candidates)):
        for place, tag in enumerate(candidates[question]):
            if tag >= 0 and not blocked[tag]:
                chance = max(chances[question, place], np.float32(1e-6))
                keep_best(ranked[question], probabilities[question], tag, chance)
