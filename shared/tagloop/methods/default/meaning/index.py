"""A worker's index of meanings: the confirmed questions, each tag's centroid, and its name."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tagloop.encoders.vectors import SiteVectors, Vectors, cosines
from tagloop.kernels import Bounds, Floats, Ints, kernel
from tagloop.kernels.buffers import grown
from tagloop.methods.default import schema
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.meaning import signals
from tagloop.methods.default.meaning.signals import UNIT, Centroids, Reading
from tagloop.methods.default.meaning.space import Space, empty_rows, measure, nearest, space_of
from tagloop.methods.default.meaning.table import VectorTable
from tagloop.methods.interface import Arrays
from tagloop.suggestions import Neighbour

PHANTOMS = 10  # vectors of zeros, which keep a small site's centre near the origin
RIDGE = 0.5
MAX_DECLARED = 1000  # tags that a worker encodes itself, while other sites wait
_MAX_SAMPLE = 20_000  # rows from which the centre and the whitening are worked out


class _Names(NamedTuple):
    numbered: list[str]  # the serving index's list, which it replaces whenever the tags change
    space: Space


class MeaningIndex:
    """The centre and the whitening are those of the snapshot. All else follows each delta."""

    def __init__(self, source: SiteVectors, served: Arrays, index: ServingIndex) -> None:
        self.source, self._index, width = source, index, source.encoder.width
        self._table = table = VectorTable(width)
        rows, _ = table.add(served, table.check(served))
        sample = table.vectors[rows[np.argsort(table.index.keys[rows])[:_MAX_SAMPLE]]]
        self._centre = _centre_of(sample)
        self._whitening = _whitening(sample, self._centre, len(rows))
        self._scales, self._signs = empty_rows(0, width)
        self._sums, self._sizes = np.zeros((0, width), np.int32), np.zeros(0, np.int32)
        self._whitened = np.zeros((0, width), np.float32)
        self._follow(rows, rows[:0], served["tags"])
        self.use_descriptions({})

    def apply(self, delta: Arrays) -> None:
        """Bring this index and the serving index up to one fold, or neither of them."""
        ids = self._table.check(delta)
        self._index.apply(without_vectors(delta))
        self._follow(*self._table.add(delta, ids), delta["tags"])

    def use_descriptions(self, descriptions: Mapping[str, str]) -> None:
        self._descriptions = descriptions
        self._names: _Names | None = None

    def read(self, vectors: Vectors) -> Reading:
        """Find what is near each of these questions. The result holds until the next change."""
        table, tags = self._table, len(self._index.names)
        self._make_room(tags)
        centroids = Centroids(self._sums, self._sizes, self._whitened, self._whitening)
        space, names = self._space(), self._name_space()
        return signals.read(space, table.tags, table.bounds, centroids, names, vectors)

    def neighbours(self, vectors: Vectors, count: int) -> list[Neighbour]:
        """Return the confirmed questions that are nearest to one question, nearest first."""
        table, space = self._table, self._space()
        asked = space_of(self._centre, vectors, space.keys[:0])
        rows = nearest(space, asked, max(count, signals.NEIGHBOURS))[0][0]
        rows = rows[rows >= 0]
        similarities = cosines(table.vectors[rows], vectors).tolist()
        found = [
            Neighbour(table.ids[row], int(table.texts[row]), similarity)
            for row, similarity in zip(rows.tolist(), similarities, strict=True)
        ]
        return sorted(found, key=lambda each: -each.similarity)[:count]

    def _space(self) -> Space:
        table = self._table
        return Space(self._centre, table.vectors, table.index.keys, self._scales, self._signs)

    def _name_space(self) -> Space:
        index, descriptions = self._index, self._descriptions
        if self._names is None or self._names.numbered is not index.names:
            names, counted = index.names, index.counted_tags
            vectors = np.zeros((len(names), len(self._centre)), np.int8)
            used = np.flatnonzero(index.tags.sizes)
            vectors[used] = self._table.name_vectors[used]
            described = [tag for tag in used.tolist() if names[tag] in descriptions]
            declared = [*described, *range(counted, len(names))]
            declared.sort(key=lambda tag: (names[tag] not in descriptions, names[tag]))
            own = [names[tag] for tag in declared[:MAX_DECLARED]]
            texts = [descriptions.get(name, "") for name in own]
            vectors[declared[:MAX_DECLARED]] = self.source.tags(own, texts)
            self._names = _Names(names, space_of(_centre_of(vectors), vectors, index.keys))
        return self._names.space

    def _make_room(self, tags: int) -> None:
        self._sums, self._sizes = grown(self._sums, tags), grown(self._sizes, tags)
        self._whitened = grown(self._whitened, tags)

    def _follow(self, come: Ints, gone: Ints, tags: Ints) -> None:
        table, rows = self._table, self._table.index.size
        self._scales, self._signs = grown(self._scales, rows), grown(self._signs, rows)
        self._make_room(len(table.name_vectors))
        measure(self._space(), come)
        for sign, changed in ((1, come), (-1, gone)):
            add_to_sums(
                self._space(), table.tags, table.bounds, changed, sign, self._sums, self._sizes
            )
        self._scales[gone] = self._signs[gone] = table.vectors[gone] = 0
        centred = self._sums[tags] / UNIT - self._sizes[tags, None] * self._centre
        self._whitened[tags] = centred @ self._whitening.T


def without_vectors(arrays: Arrays) -> Arrays:
    """Return the part of a dump or a delta that a site without an encoder has too."""
    return {name: array for name, array in arrays.items() if name not in schema.VECTORS}


@kernel
def add_to_sums(
    space: Space, tags: Ints, bounds: Bounds, rows: Ints, sign: int, sums: Ints, sizes: Ints
) -> None:
    """Add the rows to their tags' sums, which are (tags, width), or take them out."""
    for row in rows:
        vector, scale = space.vectors[row], space.scales[row, 0] * np.float32(sign * UNIT)
        for tag in tags[bounds[row] : bounds[row + 1]]:
            sizes[tag] += sign * (scale != 0)
            for at in range(len(vector)):
                sums[tag, at] += np.int32(np.rint(vector[at] * scale))


def _units(vectors: Vectors) -> Floats:
    units = vectors[vectors.any(axis=1)].astype(np.float32)
    return np.asarray(units / np.linalg.norm(units, axis=1, keepdims=True))


def _centre_of(vectors: Vectors) -> Floats:
    units = _units(vectors)
    return np.asarray(
        np.rint(units * UNIT).sum(0, float) / UNIT / (len(units) + PHANTOMS), np.float32
    )


def _whitening(sample: Vectors, centre: Floats, rows: int) -> Floats:
    """Return the matrix after which a dot product with a tag's sum is its ridge regression."""
    centred = _units(sample) - centre
    scatter = (centred.T @ centred).astype(float) * (rows / max(len(sample), 1))
    lower = np.linalg.cholesky(scatter + RIDGE * np.eye(len(centre)))
    return np.ascontiguousarray(np.linalg.inv(lower), np.float32)
