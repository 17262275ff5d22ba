"""Kernels that count a batch of questions, and add the result to the counts."""

import numpy as np

from tagloop.kernels import Bounds, Flags, Ints, Keys, kernel
from tagloop.methods.default import schema
from tagloop.methods.default.index.sparse_table import SparseRows, cells_of
from tagloop.methods.default.schema import COUNT, DOC_FREQ, LENGTH, START, TAG, TITLE_COUNT


@kernel
def count_uses(
    keys: Keys,
    use_rows: Ints,
    use_questions: Ints,
    use_in_title: Flags,
    tags: Ints,
    tag_bounds: Bounds,
    signs: Ints,
    tag_count: int,
) -> SparseRows:
    """Return the counts for `keys`. A use is one key, given by its row, in one question.

    The `use_` arrays are (uses,). `signs` is (questions,): 1 puts a question in, -1 takes it out.
    """
    bounds, capacity = np.zeros(len(keys) + 2, np.int64), 0
    for use in range(len(use_rows)):
        bounds[use_rows[use] + 2] += 1
        capacity += tag_bounds[use_questions[use] + 1] - tag_bounds[use_questions[use]]
    for row in range(len(keys)):
        bounds[row + 2] += bounds[row + 1]
    by_row = np.empty(len(use_rows), np.int32)
    for use in range(len(use_rows)):
        by_row[bounds[use_rows[use] + 1]] = 2 * use_questions[use] + use_in_title[use]
        bounds[use_rows[use] + 1] += 1

    rows = np.zeros((len(keys), schema.ROW_WIDTH), np.int32)
    cells, size = np.empty((capacity, schema.CELL_WIDTH), np.int32), 0
    cell_after = np.zeros(tag_count, np.int32)  # one past each tag's latest cell
    for row in range(len(keys)):
        start = size
        for use in range(bounds[row], bounds[row + 1]):
            question, in_title = by_row[use] >> 1, by_row[use] & 1
            sign = signs[question]
            rows[row, DOC_FREQ] += sign
            rows[row, schema.TITLE_FREQ] += sign * in_title
            for at in range(tag_bounds[question], tag_bounds[question + 1]):
                tag = np.uint32(tags[at])
                if cell_after[tag] <= start:
                    cells[size, TAG], cells[size, COUNT], cells[size, TITLE_COUNT] = tag, 0, 0
                    size += 1
                    cell_after[tag] = size
                cell = np.uint32(cell_after[tag] - 1)
                cells[cell, COUNT] += sign
                cells[cell, TITLE_COUNT] += sign * in_title
        rows[row, START] = start
        rows[row, LENGTH] = rows[row, schema.CAPACITY] = size - start
    return SparseRows(keys, rows, cells[:size])


@kernel
def add_rows(table: SparseRows, numbers: Ints, delta: SparseRows, tag_count: int) -> None:
    """Add each row of `delta` to the table's row of that number, which must have the capacity."""
    rows, cells = table.rows, table.cells
    pending = np.zeros((tag_count, schema.CELL_WIDTH), np.int32)
    for index, row in enumerate(numbers):
        for column in (DOC_FREQ, schema.TITLE_FREQ):
            rows[row, column] += delta.rows[index, column]
        if delta.rows[index, LENGTH] == 0:
            continue
        for cell in cells_of(delta.rows, index):
            for column in (COUNT, TITLE_COUNT):
                pending[delta.cells[cell, TAG], column] = delta.cells[cell, column]
        end = np.uint32(rows[row, START])
        for cell in cells_of(rows, row):
            tag = np.uint32(cells[cell, TAG])
            count = cells[cell, COUNT] + pending[tag, COUNT]
            title_count = cells[cell, TITLE_COUNT] + pending[tag, TITLE_COUNT]
            pending[tag, COUNT] = pending[tag, TITLE_COUNT] = 0
            cells[end, TAG], cells[end, COUNT], cells[end, TITLE_COUNT] = tag, count, title_count
            end += np.uint32(count | title_count != 0)  # The next takes an emptied cell's place.
        for cell in cells_of(delta.rows, index):
            tag = np.uint32(delta.cells[cell, TAG])
            if pending[tag, COUNT] | pending[tag, TITLE_COUNT] != 0:
                cells[end, TAG], cells[end, COUNT] = tag, pending[tag, COUNT]
                cells[end, TITLE_COUNT] = pending[tag, TITLE_COUNT]
                end += np.uint32(1)
            pending[tag, COUNT] = pending[tag, TITLE_COUNT] = 0
        rows[row, LENGTH] = end - rows[row, START]


@kernel
def row_digests(table: SparseRows, tag_keys: Keys) -> Keys:
    """Return a checksum of each row that depends neither on its cells' order nor on tag numbers."""
    digests = np.zeros(len(table.keys), np.uint64)
    for row in range(len(digests)):
        digest = np.uint64(table.rows[row, DOC_FREQ]) << np.uint64(32)
        digest += np.uint64(table.rows[row, schema.TITLE_FREQ])
        for cell in cells_of(table.rows, row):
            key = tag_keys[table.cells[cell, TAG]]
            digest += key * np.uint64(table.cells[cell, COUNT])
            digest += (key >> np.uint64(7)) * np.uint64(table.cells[cell, TITLE_COUNT])
        digests[row] = digest
    return digests
