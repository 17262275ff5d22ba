"""A site's counts, with the vectors of the questions that they count."""

from collections.abc import Sequence

import numpy as np

from tagloop.encoders.vectors import SiteVectors
from tagloop.methods.default import schema
from tagloop.methods.default.index.counts import TermCounts
from tagloop.methods.default.meaning.index import without_vectors
from tagloop.methods.default.meaning.table import VectorTable, rows_of
from tagloop.methods.interface import Arrays
from tagloop.questions import Tagged
from tagloop.text.words import Words


class VectorCounts(TermCounts):
    """Every dump and delta, of the counts and of what they serve, also has `schema.VECTORS`."""

    def __init__(self, language: str, source: SiteVectors, dumped: Arrays | None = None) -> None:
        super().__init__(language, dumped and without_vectors(dumped))
        self.source = source
        self._vectors = VectorTable(source.encoder.width)
        if dumped is not None:
            self._add_stored(dumped, self._vectors.check(dumped))

    def fold_analyzed(
        self, removed: Sequence[Tagged], added: Sequence[Tagged], words: Words
    ) -> Arrays:
        self.source.confirmed(added)  # It is slow, and may be interrupted, so it comes first.
        had_name = self.sizes > 0
        delta = super().fold_analyzed(removed, added, words)
        tags = delta["tags"]
        is_new = ~np.append(had_name, False)[tags.clip(max=len(had_name))]
        names = np.zeros((len(tags), self.source.encoder.width), np.int8)
        names[is_new] = self.source.tags([self.names[tag] or "" for tag in tags[is_new]])
        names[~is_new] = self._vectors.name_vectors[tags[~is_new]]
        delta |= rows_of(removed, added, self._numbers, self.source) | {"name_vectors": names}
        self._vectors.add(delta, self._vectors.check(delta))
        return delta

    def apply(self, delta: Arrays) -> None:
        ids = self._vectors.check(delta)
        super().apply(without_vectors(delta))
        self._add_stored(delta, ids)

    def dump(self) -> Arrays:
        return super().dump() | self._vectors.dump(self._used_tags())

    def serve(self) -> Arrays:
        return super().serve() | self._vectors.dump(self._used_tags())

    def serve_delta(self, delta: Arrays) -> Arrays:
        return super().serve_delta(delta) | {name: delta[name] for name in schema.VECTORS}

    def differences(self, other: TermCounts) -> list[str]:
        assert isinstance(other, VectorCounts)
        found = super().differences(other)
        if rows := self._vectors.count_differences(other._vectors):
            found.append(f"{rows} questions' vectors differ, or are on one side only")
        return found

    def _add_stored(self, arrays: Arrays, ids: list[str]) -> None:
        table = self._vectors
        rows, _ = table.add(arrays, ids)
        self.source.remember(table.texts[rows], table.vectors[rows])
