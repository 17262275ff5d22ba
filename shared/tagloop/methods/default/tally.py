"""Kernels that count a batch of questions, and add the result to the counts."""

import numpy as np

from tagloop.kernels import Bounds, Flags, Ints, Keys, kernel
from tagloop.methods.default.rows import (
    COUNT,
    HEAD_WIDTH,
    LENGTH,
    QUESTIONS,
    ROOM,
    START,
    TAG,
    TITLE_COUNT,
    TITLES,
    Block,
    cells_of,
)


@kernel
def tally(
    keys: Keys,
    use_rows: Ints,
    use_questions: Ints,
    use_in_title: Flags,
    tags: Ints,
    tag_bounds: Bounds,
    signs: Ints,
    tag_count: int,
) -> Block:
    """Signed counts for each key. A use is one key (by its row in `keys`) in one question."""
    bounds = np.zeros(len(keys) + 2, np.int64)
    room = 0
    for use in range(len(use_rows)):
        bounds[use_rows[use] + 2] += 1
        room += tag_bounds[use_questions[use] + 1] - tag_bounds[use_questions[use]]
    for row in range(len(keys)):
        bounds[row + 2] += bounds[row + 1]
    by_row = np.empty(len(use_rows), np.int32)
    for use in range(len(use_rows)):
        by_row[bounds[use_rows[use] + 1]] = 2 * use_questions[use] + use_in_title[use]
        bounds[use_rows[use] + 1] += 1

    heads, cells = np.zeros((len(keys), HEAD_WIDTH), np.int32), np.empty((room, 3), np.int32)
    cell_after = np.zeros(tag_count, np.int32)
    size = 0
    for row in range(len(keys)):
        start = size
        for use in range(bounds[row], bounds[row + 1]):
            question, in_title = by_row[use] >> 1, by_row[use] & 1
            sign = signs[question]
            heads[row, QUESTIONS] += sign
            heads[row, TITLES] += sign * in_title
            for at in range(tag_bounds[question], tag_bounds[question + 1]):
                tag = np.uint32(tags[at])
                if cell_after[tag] <= start:
                    cells[size, TAG], cells[size, COUNT], cells[size, TITLE_COUNT] = tag, 0, 0
                    size += 1
                    cell_after[tag] = size
                cell = np.uint32(cell_after[tag] - 1)
                cells[cell, COUNT] += sign
                cells[cell, TITLE_COUNT] += sign * in_title
        heads[row, START], heads[row, LENGTH], heads[row, ROOM] = start, size - start, size - start
    return Block(keys, heads, cells[:size])


@kernel
def add_rows(table: Block, rows: Ints, change: Block, tag_count: int) -> None:
    """Add each row of `change` to a row of the table that has room for it; drop emptied cells."""
    heads, cells = table.heads, table.cells
    pending = np.zeros((tag_count, 3), np.int32)
    for index, row in enumerate(rows):
        heads[row, QUESTIONS] += change.heads[index, QUESTIONS]
        heads[row, TITLES] += change.heads[index, TITLES]
        for cell in cells_of(change.heads, index):
            for column in (COUNT, TITLE_COUNT):
                pending[change.cells[cell, TAG], column] = change.cells[cell, column]
        end = np.uint32(heads[row, START])
        for cell in cells_of(heads, row):
            tag = np.uint32(cells[cell, TAG])
            count = cells[cell, COUNT] + pending[tag, COUNT]
            title_count = cells[cell, TITLE_COUNT] + pending[tag, TITLE_COUNT]
            pending[tag, COUNT] = pending[tag, TITLE_COUNT] = 0
            cells[end, TAG], cells[end, COUNT], cells[end, TITLE_COUNT] = tag, count, title_count
            end += np.uint32(count != 0)
        for cell in cells_of(change.heads, index):
            tag = np.uint32(change.cells[cell, TAG])
            if pending[tag, COUNT] != 0:
                cells[end, TAG], cells[end, COUNT] = tag, pending[tag, COUNT]
                cells[end, TITLE_COUNT] = pending[tag, TITLE_COUNT]
                end += np.uint32(1)
            pending[tag, COUNT] = pending[tag, TITLE_COUNT] = 0
        heads[row, LENGTH] = end - heads[row, START]


@kernel
def row_digests(table: Block, tag_keys: Keys) -> Keys:
    """A checksum of each row that depends neither on the order of cells nor on tag numbers."""
    digests = np.zeros(len(table.keys), np.uint64)
    for row in range(len(digests)):
        digest = np.uint64(table.heads[row, QUESTIONS]) << np.uint64(32)
        digest += np.uint64(table.heads[row, TITLES])
        for cell in cells_of(table.heads, row):
            key = tag_keys[table.cells[cell, TAG]]
            digest += key * np.uint64(table.cells[cell, COUNT])
            digest += (key >> np.uint64(7)) * np.uint64(table.cells[cell, TITLE_COUNT])
        digests[row] = digest
    return digests
