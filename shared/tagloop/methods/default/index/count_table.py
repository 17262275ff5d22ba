"""A site's terms × tags counts: packed rows, plus the changes since those were written."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Ints, Keys, bounds_of
from tagloop.methods.default import schema
from tagloop.methods.default.index.counting import add_rows
from tagloop.methods.default.index.packed_rows import (
    MAX_ITEM_BYTES,
    PackedRows,
    add_doc_freqs,
    repack,
    unpack,
)
from tagloop.methods.default.index.sparse_table import SparseRows, SparseTable
from tagloop.methods.default.schema import LENGTH

# Packing rewrites every row, so the changes of a larger table may grow further before it.
_MIN_CHANGED_CELLS, _MAX_CHANGED_CELLS, _PACKED_BYTES_PER_CHANGED_CELL = 8 << 20, 1 << 28, 32
_PART_ROWS, _PART_CELLS = 1 << 16, 1 << 18  # A part stays in the processor's cache.


class CountTable:
    """Rows are unpacked to be read, a part at a time. A small table is packed only on request."""

    def __init__(self, packed: PackedRows | None = None) -> None:
        nothing = PackedRows(np.empty(0, np.uint64), np.zeros(1, np.int64), np.empty(0, np.uint8))
        self._start_from(packed or nothing)
        self.tag_count = 0  # Every tag's number is below this.

    def add(self, delta: SparseRows) -> None:
        numbers = self._changes.reserve(delta.keys, delta.rows[:, LENGTH].copy(), extend=True)
        add_rows(self._changes.arrays, numbers, delta, self.tag_count)
        allowed = len(self._packed.data) // _PACKED_BYTES_PER_CHANGED_CELL
        if len(self._changes.arrays.cells) > min(
            max(allowed, _MIN_CHANGED_CELLS), _MAX_CHANGED_CELLS
        ):
            self.packed()

    def doc_freqs(self, keys: Keys) -> Ints:
        """Return how many questions hold each key, without unpacking any cells."""
        found = self._changes.rows_of(keys).rows[:, schema.DOC_FREQ].copy()
        add_doc_freqs(self._packed, self._numbers(keys), found)
        return found

    def read(self, keys: Keys) -> Iterator[SparseRows]:
        """Yield the keys' rows in their order, in one part or more. An unknown key's is empty.

        A part is valid until the next change.
        """
        for start in range(0, max(len(keys), 1), _PART_ROWS):
            some = keys[start : start + _PART_ROWS]
            changes, numbers = self._changes.rows_of(some), self._numbers(some)
            is_packed = numbers >= 0
            if not is_packed.any():
                yield changes
                continue
            # A cell takes a byte or more, so a row's bytes bound its length.
            bounds = self._packed.bounds
            sizes = is_packed * (bounds[numbers + 1] - bounds[numbers]) + changes.rows[:, LENGTH]
            ends = bounds_of(sizes)
            cuts = np.flatnonzero(np.diff(ends[:-1] // _PART_CELLS)) + 1
            for first, last in pairwise([0, *cuts.tolist(), len(some)]):
                part = SparseRows(some[first:last], changes.rows[first:last], changes.cells)
                yield self._summed(numbers[first:last], part, ends[last] - ends[first])

    def read_all(self) -> Iterator[SparseRows]:
        """Yield every row once. Some may be empty."""
        changed = self._changes.arrays
        if not len(self._packed.keys):
            return iter([changed])
        new = changed.keys[self._numbers(changed.keys) < 0]
        return chain(self.read(self._packed.keys), self.read(new))

    def packed(self) -> PackedRows:
        """Return all the rows that are not empty. Later changes leave the arrays as they are."""
        old, changes = self._packed, self._changes.arrays
        if len(changes.keys):
            # These have room for the worst case, and take memory only where they are written to.
            rows = len(old.keys) + len(changes.keys)
            size = len(old.data) + MAX_ITEM_BYTES * (len(changes.keys) + len(changes.cells))
            new = PackedRows(
                np.empty(rows, np.uint64), np.zeros(rows + 1, np.int64), np.empty(size, np.uint8)
            )
            # Old rows are copied up to the last changed one, so the last of them counts as changed.
            last = old.keys[-1:]
            keys = np.sort(np.append(changes.keys, last[self._changes.index.find(last) < 0]))
            read = written = 0
            for part in self.read(keys):
                read, written = repack(old, read, part, new, written, self.tag_count)
            new.data.resize(new.bounds[written], refcheck=False)  # No view of it exists yet.
            self._start_from(PackedRows(new.keys[:written], new.bounds[: written + 1], new.data))
        return self._packed

    def _start_from(self, packed: PackedRows) -> None:
        nothing = SparseRows(*(schema.DELTA[name].empty() for name in SparseRows._fields))
        self._packed, self._changes = packed, SparseTable(nothing)

    def _numbers(self, keys: Keys) -> NDArray[np.intp]:
        """Return each key's row among the packed ones, or -1."""
        known = self._packed.keys
        if not len(known):
            return np.full(len(keys), -1)
        numbers = np.minimum(known.searchsorted(keys), len(known) - 1)
        return np.where(known[numbers] == keys, numbers, -1)

    def _summed(self, numbers: NDArray[np.intp], changes: SparseRows, capacity: int) -> SparseRows:
        cells: Ints = np.empty((capacity, schema.CELL_WIDTH), np.int32)
        part = SparseRows(changes.keys, np.empty_like(changes.rows), cells)
        unpack(self._packed, numbers, changes.rows[:, LENGTH].copy(), part)
        add_rows(part, np.arange(len(numbers), dtype=np.int32), changes, self.tag_count)
        return part
