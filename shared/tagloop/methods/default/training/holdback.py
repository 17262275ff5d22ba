"""Counts a history and trains its SVMs in two steps, so that the ranker has examples to learn from.

The ranker must learn from signals that did not see the question. So the newest questions are held
back while the rest are counted and the SVMs trained, and only then are they learned too.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bounds, Flags, Floats, Ints
from tagloop.kernels.key_index import KeyIndex
from tagloop.methods.default.index.counts import TermCounts
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.meaning.counts import VectorCounts
from tagloop.methods.default.meaning.index import MeaningIndex, without_vectors
from tagloop.methods.default.retrieval.boilerplate import without_boilerplate
from tagloop.methods.default.schema import CANDIDATES, MAX_COUNT, SIGNALS, Signal
from tagloop.methods.default.signals.svm import SvmWeights, with_surges
from tagloop.methods.default.training.examples import label, ranker_examples
from tagloop.methods.default.training.svm_trainer import SvmTrainer
from tagloop.methods.default.training.trends import trends
from tagloop.questions import Tagged, Text
from tagloop.text.words import Words, word_keys

BATCH = 4000
_MAX_KEPT_BYTES = 64 << 20  # of words, from counting to the SVMs; the rest are read again
_EPOCHS = 3
_YOUNG = 10  # questions
_MIN_LAG, _LAG_SHARE = 50, 0.05  # A fit's trends are about this many questions old when they serve.


class Examples(NamedTuple):
    """Questions as seen by a model of the questions before them."""

    candidates: Ints  # (questions, CANDIDATES), by their numbers in the earlier index
    signals: Floats  # (questions, signals, CANDIDATES); those of an encoder come first
    labels: Flags  # (questions, CANDIDATES)


class Holdback:
    """`index` has counted the whole history, and `earlier` all but its last `held_back`."""

    def __init__(
        self,
        history: Sequence[Tagged],
        labels: Sequence[Sequence[str]],
        held_back: int,
        counts: TermCounts,
        only_counted: Sequence[Tagged] = (),
        declared: Collection[str] = (),
    ) -> None:
        """Questions are counted with their own tags, but learned with the tags in `labels`.

        They go into `counts`, which are empty.
        """
        self.counts, language = counts, counts.language
        self._held = history[len(history) - held_back :]
        self.cut, self._end = len(history) - held_back, len(history)
        for start in range(0, len(only_counted), BATCH):
            counts.fold((), only_counted[start : start + BATCH])
        edges = [*range(0, self.cut, BATCH), self.cut, self._end]
        batches = list(pairwise(edges[: None if held_back else -1]))
        kept: dict[int, Words] = {}  # by the batch's start
        for start, end in batches:
            if start == self.cut:
                self.earlier, self._meaning = _serving(counts)
                self.earlier.use_rules((), declared)
            words = word_keys(history[start:end], language)
            counts.fold_analyzed((), history[start:end], words)
            if sum(each.keys.nbytes for each in kept.values()) < _MAX_KEPT_BYTES:
                kept[start] = words
        self.served = counts.serve()
        self.index = ServingIndex(language, without_vectors(self.served), will_change=False)

        def own_words() -> Iterator[Words]:
            for start, end in batches:
                words = kept.pop(start, None) or word_keys(history[start:end], language)
                self._held_words = without_boilerplate(self.index.arrays, words)
                yield self._held_words  # The last batch is the one that is held back.

        self._tags, self._bounds = counts.number_tags(labels)
        self._svms = SvmTrainer(self.index, own_words(), self._tags, self._bounds)
        self._svms.train(0, self.cut, _EPOCHS)

    @property
    def held_tags(self) -> tuple[Ints, Bounds]:
        bounds = self._bounds[self.cut :]
        return self._tags[bounds[0] :], bounds - bounds[0]

    def renumbered(self, candidates: Ints) -> Ints:
        """Turn the earlier index's tag numbers into the whole index's."""
        numbers = KeyIndex(self.index.keys).find(self.earlier.keys)
        return np.append(numbers, np.int32(-1))[candidates]

    def score(
        self, unfitted_share: float, others: Sequence[Text] | None = None
    ) -> tuple[Ints, Floats]:
        """Return the earlier model's candidates and signals, with no SVMs for that share.

        They are those of the held-back questions, unless others are given.
        """
        asked: Sequence[Text] = self._held
        words = self._held_words
        if others is not None:
            words = word_keys(others, self.counts.language)
            asked, words = others, without_boilerplate(self.earlier.arrays, words)
        # Tags that come after a fit, and sites without one, have no margins. Show the ranker both.
        random, questions = np.random.default_rng(0), len(words.bounds) // 2
        is_hidden = random.random((questions, CANDIDATES)) < 0.15
        hidden = np.where(is_hidden, _YOUNG, -1).astype(np.int32)
        hidden[random.random(questions) < unfitted_share] = MAX_COUNT
        svms = self._svms.weights(self.cut).beside(self.earlier)
        site = with_surges(self.earlier.arrays, svms)
        if self._meaning is None:
            none = np.empty((questions, 0), np.int32)
            return ranker_examples(site, svms, words, hidden, none)
        reading = self._meaning.read(self._meaning.source.asked(asked))
        found = ranker_examples(site, svms, words, hidden, reading.proposed)
        return found[0], reading.beside(*found)

    def relabel(self, labels: Sequence[Sequence[str]]) -> None:
        """Only the held-back questions' labels may differ from before."""
        self._tags, self._bounds = self.counts.number_tags(labels)
        self._svms.relabel(self._tags, self._bounds)

    def examples(self, candidates: Ints, signals: Floats) -> Examples:
        """Label the held-back questions' scores, and bring their trends up to their own time."""
        numbers, lag = self.renumbered(candidates), max(_MIN_LAG, int(_LAG_SHARE * self.cut))
        times = self.cut + np.arange(len(numbers), dtype=np.int32) // lag * lag
        found = trends(self._tags, self._bounds, self.cut, times, numbers, len(self.index.keys))
        own = signals[:, -SIGNALS:]
        own[:, Signal.SHORT_TREND : Signal.LONG_TREND + 1] = found * own[:, [Signal.IS_FITTED]]
        return Examples(candidates, signals, label(numbers, *self.held_tags, False))

    def finish(self) -> SvmWeights:
        """Let the SVMs learn the held-back questions too, and return them."""
        if self.cut < self._end:
            self._svms.train(self.cut, self._end, 1)
            self._svms.train(0, self._end, 2)
        return self._svms.weights(self._end)


def _serving(counts: TermCounts) -> tuple[ServingIndex, MeaningIndex | None]:
    served = counts.serve()
    index = ServingIndex(counts.language, without_vectors(served), will_change=False)
    if isinstance(counts, VectorCounts):
        return index, MeaningIndex(counts.source, served, index)
    return index, None
