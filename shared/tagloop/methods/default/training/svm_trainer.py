"""Trains the SVMs of all tags on a history, a stretch at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bounds, Ints, bounds_of
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.signals.svm import SvmWeights, quantize
from tagloop.methods.default.signals.svm_features import VIEWS, SvmFeatures
from tagloop.methods.default.training.examples import label, svm_examples
from tagloop.methods.default.training.svm_solver import descend
from tagloop.text.words import Words

_MAX_TABLE_SIZE = 1 << 23
_TREND_SPANS = (0.05, 0.25)  # of the history


class TaggedWords(NamedTuple):
    """A batch of analyzed questions, with their tags by number."""

    words: Words
    tags: Ints
    tag_bounds: Bounds


class SvmTrainer:
    def __init__(self, index: ServingIndex, batches: Sequence[TaggedWords]) -> None:
        """`index` has counted all the batches, and gives each question's wrong candidates."""
        # A title has a term for every word and every pair, so short questions need more places.
        places = sum(len(batch.words.keys) + 100 * len(batch.tag_bounds) for batch in batches)
        table_size = min(1 << places.bit_length(), _MAX_TABLE_SIZE)
        # Common tags take neighbouring numbers, and so share cache lines.
        order = np.lexsort((index.keys, -index.tags.sizes))
        numbers = np.append(np.argsort(order), -1).astype(np.int32)
        examples = [svm_examples(index.arrays, batch.words, table_size) for batch in batches]
        features, bounds, candidates = zip(*examples, strict=True)
        self._keys = index.keys[order]
        self._tags = numbers[np.concatenate([batch.tags for batch in batches])]
        self._tag_bounds = _join_bounds([batch.tag_bounds for batch in batches])
        self._features = SvmFeatures(*map(np.concatenate, zip(*features, strict=True)))
        self._bounds = _join_bounds(bounds)
        self._candidates = numbers[np.concatenate(candidates)]
        self._labels = label(self._candidates, self._tags, self._tag_bounds, True)
        self._weights = np.zeros((table_size + len(order), VIEWS), np.float32)
        self._duals = np.zeros((*self._candidates.shape, VIEWS), np.float32)
        self._random = np.random.default_rng(0)

    def train(self, start: int, end: int, epochs: int) -> None:
        examples = self._features, self._bounds, self._candidates, self._labels
        for _ in range(epochs):
            order = self._random.permutation(np.arange(start, end, dtype=np.int32))
            descend(*examples, order, self._weights, self._duals)

    def weights(self, end: int) -> SvmWeights:
        """Return the SVMs as they stand, with the tags' use in the first `end` questions."""
        tags, tag_count = self._tags[: self._tag_bounds[end]], len(self._keys)
        sizes, tags_each = np.bincount(tags, None, tag_count), np.diff(self._tag_bounds[: end + 1])
        trends = []
        for span in _TREND_SPANS:
            freshness = np.exp(np.arange(-end, 0) / (span * end))
            recent = np.bincount(tags, freshness.repeat(tags_each), tag_count)
            trends.append(np.log((recent + 1) / (sizes * freshness.mean() + 1)))
        # NumPy allocates on huge pages, which matters to a table that is read at random.
        stored = quantize(self._weights, np.empty(len(self._weights), np.int16))
        return SvmWeights(self._keys, sizes.astype(np.int32), np.array(trends, np.float32), stored)


def _join_bounds(parts: Sequence[Bounds]) -> Bounds:
    return bounds_of(np.concatenate([np.diff(bounds) for bounds in parts]))
