"""One pass over a history that yields counts, SVMs, and examples for the ranker.

The ranker must learn from signals that did not see the question. So the newest questions are held
back while the rest are counted and the SVMs trained, and only then are they learned too.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bounds, Flags, Floats, Ints, bounds_of, kernel
from tagloop.methods.default.counts import TermCounts
from tagloop.methods.default.descent import descend
from tagloop.methods.default.field import CANDIDATES
from tagloop.methods.default.fitted import Fitted, to_cells
from tagloop.methods.default.lessons import first_signals, svm_lessons
from tagloop.methods.default.margins import VIEWS, Features
from tagloop.methods.default.served import Served
from tagloop.questions import Tagged
from tagloop.text.words import Words, word_keys

BATCH = 4000
_LARGEST_TABLE = 1 << 23
_TREND_SPANS = (0.05, 0.25)  # of the history
_EPOCHS = 3


class Examples(NamedTuple):
    """Held-back questions, as seen by a model of the questions before them."""

    served: Served
    candidates: Ints
    signals: Floats
    labels: Flags


class _Part(NamedTuple):
    words: Words
    tags: Ints
    tag_bounds: Bounds


class Study:
    def __init__(
        self,
        history: Sequence[Tagged],
        language: str,
        held_back: int,
        declared: Collection[str] = (),
        unfitted_share: float = 0.05,
    ) -> None:
        counts = TermCounts(language)
        self.examples: Examples | None = None
        cut = len(history) - held_back
        edges = [*range(0, cut, BATCH), cut, *([len(history)] if held_back else [])]
        parts = [
            _Part(
                word_keys(history[start:end], language),
                *counts.number_tags(history[start:end]),
            )
            for start, end in pairwise(edges)
        ]
        for index, part in enumerate(parts):
            if edges[index] == cut:
                earlier = Served(language, counts.serve())
                earlier.use_rules((), declared)
            counts.fold_words(*part, np.ones(len(part.tag_bounds) - 1, np.int32))
        self.served = Served(language, counts.serve())
        svms = _Svms(self.served, parts)
        svms.train(0, cut, _EPOCHS)
        if held_back:
            self.examples = self._examples(earlier, svms.fitted(cut), parts[-1], unfitted_share)
            svms.train(cut, len(history), 1)
            svms.train(0, len(history), 2)
        self.fitted = svms.fitted(len(history))

    def _examples(
        self, earlier: Served, fitted: Fitted, part: _Part, unfitted_share: float
    ) -> Examples:
        # Tags that come after a fit, and sites without one, have no margins. Show the ranker both.
        random, questions = np.random.default_rng(0), len(part.tag_bounds) - 1
        hidden_if_young = random.random((questions, CANDIDATES)) < 0.15
        unfitted = random.random(questions) < unfitted_share
        candidates, signals = first_signals(
            earlier.site, fitted.svms(earlier), part.words, hidden_if_young, unfitted
        )
        now = {name: tag for tag, name in enumerate(self.served.names)}
        renumbered = np.array([*(now.get(name, -1) for name in earlier.names), -1], np.int32)
        labels = _label(renumbered[candidates], part.tags, part.tag_bounds, False)
        return Examples(earlier, candidates, signals, labels)


class _Svms:
    def __init__(self, served: Served, parts: Sequence[_Part]) -> None:
        # A title has a term for every word and every pair, so short questions need more room.
        room = sum(len(part.words.keys) + 100 * len(part.tag_bounds) for part in parts)
        table_size = min(1 << room.bit_length(), _LARGEST_TABLE)
        # Common tags take neighbouring numbers, and so share cache lines.
        order = np.lexsort((served.keys, -served.tags.sizes))
        numbers = np.append(np.argsort(order), -1).astype(np.int32)
        lessons = [svm_lessons(served.site, part.words, table_size) for part in parts]
        found, bounds, rivals = zip(*lessons, strict=True)
        self._keys = served.keys[order]
        self._tags = numbers[np.concatenate([part.tags for part in parts])]
        self._tag_bounds = _join_bounds([part.tag_bounds for part in parts])
        self._features = Features(*map(np.concatenate, zip(*found, strict=True)))
        self._bounds = _join_bounds(bounds)
        self._candidates = numbers[np.concatenate(rivals)]
        self._labels = _label(self._candidates, self._tags, self._tag_bounds, True)
        self._weights = np.zeros((table_size + len(order), VIEWS), np.float32)
        self._duals = np.zeros((*self._candidates.shape, VIEWS), np.float32)
        self._random = np.random.default_rng(0)

    def train(self, start: int, end: int, epochs: int) -> None:
        for _ in range(epochs):
            order = self._random.permutation(np.arange(start, end, dtype=np.int32))
            lessons = self._features, self._bounds, self._candidates, self._labels
            descend(*lessons, order, self._weights, self._duals)

    def fitted(self, end: int) -> Fitted:
        """The SVMs as they stand, with the tags' use in the first `end` questions."""
        tags, tag_count = self._tags[: self._tag_bounds[end]], len(self._keys)
        sizes = np.bincount(tags, minlength=tag_count)
        trends = []
        for span in _TREND_SPANS:
            freshness = np.exp(np.arange(-end, 0) / (span * end))
            recent = np.bincount(
                tags, freshness.repeat(np.diff(self._tag_bounds[: end + 1])), tag_count
            )
            trends.append(np.log((recent + 1) / (sizes * freshness.mean() + 1)))
        return Fitted(
            self._keys,
            sizes.astype(np.int32),
            np.array(trends, np.float32),
            # NumPy allocates on huge pages, which matters to a table that is read at random.
            to_cells(self._weights, np.empty(len(self._weights), np.int16)),
        )


def _join_bounds(parts: Sequence[Bounds]) -> Bounds:
    return bounds_of(np.concatenate([np.diff(bounds) for bounds in parts]))


@kernel
def _label(candidates: Ints, tags: Ints, bounds: Bounds, add_missing: bool) -> Flags:
    """Which candidates are right. With `add_missing`, missed tags replace the worst wrong ones."""
    labels = np.zeros(candidates.shape, np.bool_)
    for question, row in enumerate(candidates):
        for tag in tags[bounds[question] : bounds[question + 1]]:
            place = 0
            while place < len(row) and row[place] != tag:
                place += 1
            if place == len(row) and add_missing:
                place -= 1
                while place > 0 and labels[question, place]:
                    place -= 1
                row[place] = tag
            if place < len(row):
                labels[question, place] = True
    return labels
