"""A sparse terms × tags table whose rows change in place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagloop.errors import InputError
from tagloop.kernels import Ints, Keys, bounds_of, inline, kernel
from tagloop.kernels.buffers import grown
from tagloop.kernels.key_index import KeyIndex
from tagloop.methods.default.schema import CAPACITY, DOC_FREQ, LENGTH, START, TITLE_FREQ
from tagloop.methods.interface import Arrays

_MAX_CELLS = 2**31 - 1  # A row's start has 32 bits.


class SparseRows(NamedTuple):
    """A table's arrays, as kernels read them and as they are stored."""

    keys: Keys  # (terms,)
    rows: Ints  # (terms, ROW_WIDTH)
    cells: Ints  # (cells, CELL_WIDTH) for counts, and (cells, POSTING_WIDTH) for postings

    @classmethod
    def of(cls, arrays: Arrays) -> SparseRows:
        return cls(*(arrays[name] for name in cls._fields))

    @classmethod
    def joined(cls, parts: Sequence[SparseRows]) -> SparseRows:
        if len(parts) == 1:
            return parts[0]
        whole = cls(*map(np.concatenate, zip(*parts, strict=True)))
        starts = bounds_of([len(part.cells) for part in parts])[:-1]
        whole.rows[:, START] += starts.astype(np.int32).repeat([len(part.keys) for part in parts])
        return whole


class SparseTable:
    """A row that outgrows its capacity moves to the end. The gaps are closed now and then."""

    def __init__(self, start: SparseRows) -> None:
        self.index = KeyIndex(start.keys)
        self._rows, self._cells = start.rows, start.cells
        self._used, self._gaps = len(start.cells), 0

    def make_room(self) -> None:
        """Growing a large table means copying it. Doing that now spares a change the wait."""
        self._rows = grown(self._rows, self.index.size + 1)
        self._cells = grown(self._cells, self._used + 1)

    @property
    def arrays(self) -> SparseRows:
        return SparseRows(self.index.keys, self._rows[: self.index.size], self._cells[: self._used])

    def rows_of(self, keys: Keys) -> SparseRows:
        """Return the keys' rows, which share the table's cells. An unknown key's row is empty."""
        self._rows = grown(self._rows, self.index.size + 1)  # So the last row, or -1, is empty.
        rows = self._rows.take(self.index.find(keys), axis=0)
        return SparseRows(keys, rows, self._cells[: self._used])

    def reserve(self, keys: Keys, lengths: Ints, *, extend: bool) -> Ints:
        """Let each key's row hold that many cells (more, if `extend`). Return the row numbers."""
        if self._gaps > self._used // 4:
            self._close_gaps()
        numbers = self.index.add(keys)
        self._rows = grown(self._rows, self.index.size)
        rows = self._rows[numbers]
        needed = lengths + rows[:, LENGTH] if extend else lengths
        is_full = needed > rows[:, CAPACITY]
        # Only a row that has grown before is likely to grow again.
        capacities = needed[is_full] + (rows[is_full, LENGTH] // 3 if extend else 0)
        if self._used + capacities.sum() > _MAX_CELLS:
            raise InputError(f"one change needs over {_MAX_CELLS:,} cells, which is the limit")
        starts = (self._used + bounds_of(capacities)).astype(np.int32)
        self._cells = grown(self._cells, int(starts[-1]))
        _move(self._rows, self._cells, numbers[is_full], starts)
        self._used = int(starts[-1])
        self._gaps += int(rows[is_full, CAPACITY].sum())
        return numbers

    def replace(self, new: SparseRows) -> None:
        numbers = self.reserve(new.keys, new.rows[:, LENGTH].copy(), extend=False)
        _overwrite(self._rows, self._cells, numbers, new)

    def _close_gaps(self) -> None:
        rows = self.arrays.rows
        numbers = np.argsort(rows[:, START], kind="stable").astype(np.int32)
        starts = bounds_of(rows[numbers, CAPACITY]).astype(np.int32)
        _move(self._rows, self._cells, numbers, starts)
        self._used, self._gaps = int(starts[-1]), 0


@inline
def cells_of(rows: Ints, row: int) -> range:
    start = np.uint64(rows[row, START])
    return range(start, start + np.uint64(rows[row, LENGTH]))


@inline
def _copy_cells(source: Ints, places: range, target: Ints, start: int) -> None:
    for offset, cell in enumerate(places):
        for column in range(target.shape[1]):
            target[start + offset, column] = source[cell, column]


@kernel
def _move(rows: Ints, cells: Ints, numbers: Ints, starts: Ints) -> None:
    for index, row in enumerate(numbers):
        if starts[index] != rows[row, START]:
            _copy_cells(cells, cells_of(rows, row), cells, starts[index])
        rows[row, START], rows[row, CAPACITY] = starts[index], starts[index + 1] - starts[index]


@kernel
def _overwrite(rows: Ints, cells: Ints, numbers: Ints, new: SparseRows) -> None:
    for index, row in enumerate(numbers):
        _copy_cells(new.cells, cells_of(new.rows, index), cells, rows[row, START])
        for column in (LENGTH, DOC_FREQ, TITLE_FREQ):
            rows[row, column] = new.rows[index, column]
