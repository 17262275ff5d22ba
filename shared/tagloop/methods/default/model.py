"""The default model at work: words, candidates, signals, probabilities, a choice."""

from collections.abc import Collection, Sequence

import numpy as np

from tagloop.kernels import Flags, Floats, Ints, kernel
from tagloop.methods.default.candidates import keep_best
from tagloop.methods.default.explain import explain
from tagloop.methods.default.fitted import Fitted, fitted_signals
from tagloop.methods.default.margins import features
from tagloop.methods.default.ranker import CANDIDATES, Ranker, candidate_signals, default_ranker
from tagloop.methods.default.served import Served
from tagloop.methods.default.vectors import vectorize
from tagloop.methods.interface import Arrays
from tagloop.questions import Text
from tagloop.suggestions import SUGGESTIONS, Evidence, SuggestionBatch
from tagloop.text.words import Words, word_keys

_BATCH = 256  # few enough questions for their signals to stay in the processor's cache
_UNSEEN_TAGS = 0.3  # expected among a question's tags but not its candidates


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
        served, shape = self._served, (len(questions), max(SUGGESTIONS, max_tags))
        ranked, probabilities = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        chosen = np.zeros(len(questions), np.int32)
        most = 1 if served.one_tag_each else max_tags
        for start in range(0, len(questions), _BATCH):
            batch = slice(start, start + _BATCH)
            scored = self._score(word_keys(questions[batch], served.language), max_tags)
            _choose(
                *scored, served.blocked, most, ranked[batch], probabilities[batch], chosen[batch]
            )
        return SuggestionBatch(served.names, ranked, probabilities, chosen)

    def explain(self, question: Text, tags: Sequence[str]) -> list[Evidence]:
        return explain(question, tags, self._served, self._score)

    def _score(self, words: Words, max_tags: int = 0) -> tuple[Ints, Floats]:
        served = self._served
        vectors = vectorize(served, words)
        width = min(max(CANDIDATES, max_tags), 127)
        candidates, signals = candidate_signals(served, vectors, width)
        if self._fitted:
            found = features(vectors, served.tags.questions, self._fitted.table_size)
            fitted_signals(found, self._fitted, self._numbers, candidates, signals)
        return candidates, self._ranker.probabilities(served, candidates, signals)

    def _number_tags(self) -> None:
        if self._fitted:
            self._numbers = self._fitted.numbers(self._served)


@kernel
def _choose(
    candidates: Ints,
    chances: Floats,
    blocked: Flags,
    most: int,
    ranked: Ints,
    probabilities: Floats,
    chosen: Ints,
) -> None:
    """Rank each question's candidates, and propose as many as give the best expected F1."""
    for question in range(len(candidates)):
        best, best_chances = ranked[question], probabilities[question]
        expected_tags = _UNSEEN_TAGS
        for index, tag in enumerate(candidates[question]):
            if tag < 0 or blocked[tag]:
                continue
            chance = max(chances[question, index], np.float32(1e-6))
            expected_tags += chance
            keep_best(best, best_chances, tag, chance)
        hits = best_f1 = 0.0
        for count in range(1, most + 1):
            hits += best_chances[count - 1]
            if 2 * hits / (count + expected_tags) > best_f1:
                chosen[question], best_f1 = count, 2 * hits / (count + expected_tags)
