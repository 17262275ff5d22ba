"""Trains the SVMs of all tags on a history, a stretch at a time."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from tagloop.kernels import Bounds, Ints
from tagloop.kernels.buffers import grown
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.schema import CANDIDATES
from tagloop.methods.default.signals.svm import SvmWeights, quantize
from tagloop.methods.default.signals.svm_features import VIEWS, SvmFeatures
from tagloop.methods.default.training.examples import label, svm_examples
from tagloop.methods.default.training.svm_solver import descend
from tagloop.methods.default.training.trends import trends
from tagloop.text.words import Words

_MAX_TABLE_SIZE = 1 << 23
# A site with few tags sorts questions by kind, and that shows in the phrasing of their bodies.
_FEW_TAGS, _PHRASING = 16, 4.0
# Each view's 1 / 2C. Categories are given more consistently than tags, and so are fitted closer.
_SLACK, _CATEGORY_SLACK = (0.4, 5.0), (0.4, 1.5)
_MIN_MISSED_USES = 10  # A tag is new if, at its later rate, it would have had so many uses before.


class SvmTrainer:
    def __init__(
        self, index: ServingIndex, batches: Iterator[Words], tags: Ints, tag_bounds: Bounds
    ) -> None:
        """`index` has counted all the batches, and gives each question's wrong candidates."""
        table_size, batches = _table_size(batches)
        self._phrasing = np.float32(_PHRASING * (len(index.keys) <= _FEW_TAGS))
        self._slack = np.array(_CATEGORY_SLACK if index.one_tag_each else _SLACK, np.float32)
        # Common tags take neighbouring numbers, and so share cache lines.
        self._order = np.lexsort((index.keys, -index.tags.sizes)).astype(np.int32)
        self._numbers = np.append(np.argsort(self._order), -1).astype(np.int32)
        self._index = index
        self._read(batches, len(tag_bounds) - 1, table_size)
        self.relabel(tags, tag_bounds)
        self._weights = np.zeros((table_size + len(self._order), VIEWS), np.float32)
        self._duals = np.zeros((*self._retrieved.shape, VIEWS), np.float32)
        self._random = np.random.default_rng(0)

    def _read(self, batches: Iterator[Words], questions: int, table_size: int) -> None:
        """Gather the features and candidates, without ever holding two copies of them all."""
        self._bounds, done = np.zeros(questions + 1, np.int64), 0
        self._retrieved = np.empty((questions, CANDIDATES), np.int32)
        whole: list[Any] = [np.empty(0, dtype) for dtype in (np.uint32, np.float32, np.float32)]
        for words in batches:
            features, bounds, best = svm_examples(
                self._index.arrays, words, table_size, self._phrasing
            )
            first, done = done, done + len(best)
            self._retrieved[first:done] = best
            self._bounds[first : done + 1] = self._bounds[first] + bounds
            start, end = self._bounds[first], self._bounds[done]
            for at, part in enumerate(features):
                if end > len(whole[at]):
                    whole[at] = grown(whole[at][:start], int(end * questions // done))
                whole[at][start:end] = part
        self._features = SvmFeatures(*whole)

    def relabel(self, tags: Ints, bounds: Bounds) -> None:
        """Give the questions these tags. Those that have been trained on must keep theirs."""
        self._tags, self._tag_bounds, best = tags, bounds, self._retrieved.copy()
        self._labels = label(best, tags, bounds, True)
        # A question is no evidence against a tag that did not exist yet.
        is_unborn = np.arange(len(best))[:, None] < _births(tags, bounds, len(self._numbers))[best]
        self._candidates = np.where(is_unborn, np.int32(-1), self._numbers[best])

    def train(self, start: int, end: int, epochs: int) -> None:
        examples = self._features, self._bounds, self._candidates, self._labels, self._slack
        for _ in range(epochs):
            order = self._random.permutation(np.arange(start, end, dtype=np.int32))
            descend(*examples, order, self._weights, self._duals)

    def weights(self, end: int) -> SvmWeights:
        """Return the SVMs as they stand, with the tags' use in the first `end` questions."""
        order, now = self._order, np.array([end], np.int32)
        sizes = np.bincount(self._tags[: self._tag_bounds[end]], minlength=len(order))[order]
        return SvmWeights(
            self._index.keys[order],
            sizes.astype(np.int32),
            trends(self._tags, self._tag_bounds, end, now, order[None], len(order))[0],
            # NumPy allocates on huge pages, which matters to a table that is read at random.
            quantize(self._weights, np.empty(len(self._weights), np.int16)),
            np.array([self._phrasing]),
        )


def _table_size(batches: Iterator[Words]) -> tuple[int, Iterator[Words]]:
    """Return the number of weights, and the batches again. This reads no more than it must."""
    places, read = 0, []
    while 2 * places < _MAX_TABLE_SIZE and (words := next(batches, None)):
        # A title has a term for every word and every pair, so short questions need more places.
        places += int(words.bounds[-1]) + 50 * len(words.bounds)
        read.append(words)
    return min(1 << places.bit_length(), _MAX_TABLE_SIZE), chain(read, batches)


def _births(tags: Ints, bounds: Bounds, tag_count: int) -> Ints:
    """Return each tag's first question if it came too late for chance, and otherwise zero."""
    questions = len(bounds) - 1
    first = np.full(tag_count, questions, np.int32)
    first[tags[::-1]] = np.arange(questions).repeat(np.diff(bounds))[::-1]
    rate = (np.bincount(tags, minlength=tag_count) - 1) / (questions - first + 1)
    return np.where(rate * first > _MIN_MISSED_USES, first, 0)
