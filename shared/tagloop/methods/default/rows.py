"""A sparse terms × tags table whose rows change in place."""

import weakref
from typing import NamedTuple

import numpy as np

from tagloop.errors import InputError
from tagloop.kernels import Ints, Keys, bounds_of, kernel, step
from tagloop.keyindex import KeyIndex
from tagloop.methods.interface import Arrays
from tagloop.room import and_its_room

# Columns of a row's head: where its cells lie, and how many questions and titles hold the term.
START, LENGTH, ROOM, QUESTIONS, TITLES = range(5)
HEAD_WIDTH = 5
# Columns of a cell: a tag, and how many of its questions and titles hold the term.
TAG, COUNT, TITLE_COUNT = range(3)
_MOST_CELLS = 2**31 - 1  # their places are 32-bit


class Block(NamedTuple):
    keys: Keys
    heads: Ints
    cells: Ints

    @classmethod
    def of(cls, arrays: Arrays) -> "Block":
        return cls(arrays["keys"], arrays["heads"], arrays["cells"])


class Rows:
    """A row that outgrows its room moves to the end; the gaps are closed now and then."""

    def __init__(self, block: Block) -> None:
        self.index = KeyIndex(block.keys)
        self._heads, self._cells = block.heads, and_its_room(block.cells)
        self._used = len(block.cells)
        self._gaps = self._used - int(block.heads[:, ROOM].sum())
        self._lent: weakref.ref[Ints] | None = None  # the cells that `packed` gave

    @property
    def _is_lent(self) -> bool:
        return self._lent is not None and self._lent() is not None

    @property
    def block(self) -> Block:
        size = self.index.size
        return Block(self.index.keys, self._heads[:size], self._cells[: self._used])

    def reserve(self, keys: Keys, lengths: Ints, *, extend: bool) -> Ints:
        """Make room in each key's row for that many cells (more, if `extend`); return the rows."""
        if self._gaps > self._used // 4 and not self._is_lent:
            self._close_gaps(keep_room=True)
        rows = self.index.add(keys)
        self._grow("_heads", self.index.size)
        heads = self._heads[rows]
        needed = lengths + heads[:, LENGTH] if extend else lengths
        cramped = needed > heads[:, ROOM]
        # Only a row that has grown before is likely to grow again.
        room = needed[cramped] + (heads[cramped, LENGTH] // 3 if extend else 0)
        if self._used + room.sum() > _MOST_CELLS:
            raise InputError(
                f"the site's counts need over {_MOST_CELLS:,} cells, which is the limit"
            )
        starts = (self._used + bounds_of(room)).astype(np.int32)
        self._grow("_cells", int(starts[-1]))
        _move(self._heads, self._cells, rows[cramped], starts)
        self._used = int(starts[-1])
        self._gaps += int(heads[cramped, ROOM].sum())
        return rows

    def replace(self, block: Block) -> None:
        rows = self.reserve(block.keys, block.heads[:, LENGTH].copy(), extend=False)
        _overwrite(self._heads, self._cells, rows, block)

    def packed(self) -> Block:
        """The table without gaps or empty rows, which `extend`ing rows leaves as it is.

        Its cells are no copy: no row has room now, so each moves away before it changes.
        """
        if self._is_lent:
            self._cells = self._cells[: self._used].copy()
        self._close_gaps(keep_room=False)
        keys, heads, cells = self.block
        in_use, self._lent = heads[:, QUESTIONS] != 0, weakref.ref(cells)
        return Block(keys[in_use], heads[in_use], cells)

    def _close_gaps(self, *, keep_room: bool) -> None:
        heads = self.block.heads
        rows = np.argsort(heads[:, START], kind="stable").astype(np.int32)
        starts = bounds_of(heads[rows, ROOM if keep_room else LENGTH]).astype(np.int32)
        _move(self._heads, self._cells, rows, starts)
        self._used, self._gaps = int(starts[-1]), 0

    def _grow(self, attribute: str, length: int) -> None:
        array: Ints = getattr(self, attribute)
        if length <= len(array):
            return
        shape = (length + length // 16, array.shape[1])
        # Growing in place spares a copy of what may be most of the process's memory. NumPy allows
        # it only to an array's sole holder.
        delattr(self, attribute)
        try:
            array.resize(shape)
        except ValueError:
            array = np.pad(array, ((0, shape[0] - len(array)), (0, 0)))
        finally:
            setattr(self, attribute, array)


@step
def cells_of(heads: Ints, row: int) -> range:
    start = np.uint64(heads[row, START])
    return range(start, start + np.uint64(heads[row, LENGTH]))


@kernel
def _move(heads: Ints, cells: Ints, rows: Ints, starts: Ints) -> None:
    for index, row in enumerate(rows):
        target = starts[index]
        if target != heads[row, START]:
            for cell in cells_of(heads, row):
                for column in range(cells.shape[1]):
                    cells[target, column] = cells[cell, column]
                target += 1
        heads[row, START], heads[row, ROOM] = starts[index], starts[index + 1] - starts[index]


@kernel
def _overwrite(heads: Ints, cells: Ints, rows: Ints, block: Block) -> None:
    for index, row in enumerate(rows):
        target = heads[row, START]
        for cell in cells_of(block.heads, index):
            for column in range(cells.shape[1]):
                cells[target, column] = block.cells[cell, column]
            target += 1
        for column in (LENGTH, QUESTIONS, TITLES):
            heads[row, column] = block.heads[index, column]
