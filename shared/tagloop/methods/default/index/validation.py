"""Checks that stored counts and postings point only at cells and tags that exist.

Each function raises `DamagedError`, or returns the names of the arrays' tags.
"""

import numpy as np

from tagloop.kernels import Flags, Ints, kernel
from tagloop.methods.default import schema
from tagloop.methods.default.index.posting_codec import count_of, tag_of, weight_of
from tagloop.methods.default.index.sparse_table import SparseRows, cells_of
from tagloop.methods.default.schema import CAPACITY, COUNT, DOC_FREQ, LENGTH, START, TAG
from tagloop.methods.interface import Arrays
from tagloop.methods.stored import check_arrays, require, unpack_names

_MAX_WEIGHT = 2.0**27  # No count gives more, and its square still fits in 64 bits.


def check_counts(arrays: Arrays, *, is_delta: bool) -> list[str]:
    """Only a delta may hold negative counts."""
    lengths = check_arrays(schema.COUNTS, arrays)
    table = _checked_table(arrays, is_delta)
    is_listed = np.bincount(arrays["tags"]) > 0
    require(_has_valid_cells(table, is_listed, False), "a cell has an unknown or repeated tag")
    if not is_delta:
        counts = (table.cells[:, COUNT], arrays["sizes"], arrays["questions"] + 1)
        require(all(part.min(initial=1) > 0 for part in counts), "a count is too low")
    return unpack_names(arrays["names"], lengths["tags"])


def check_served(arrays: Arrays, sizes_before: Ints) -> list[str]:
    """`sizes_before` has the questions of each tag in the index that the arrays are to join."""
    lengths = check_arrays(schema.SERVED, arrays)
    table, tags = _checked_table(arrays, False), arrays["tags"]
    is_used = np.zeros(max(len(sizes_before), tags.max(initial=0) + 1), np.bool_)
    is_used[: len(sizes_before)] = sizes_before > 0
    is_used[tags] = arrays["sizes"] > 0
    require(_has_valid_cells(table, is_used, True), "a posting has an unknown tag or a bad count")
    return unpack_names(arrays["names"], lengths["tags"])


def _checked_table(arrays: Arrays, is_signed: bool) -> SparseRows:
    table = SparseRows.of(arrays)
    rows = table.rows
    require(rows[:, : DOC_FREQ if is_signed else None].min(initial=0) >= 0, "a row is negative")
    require((rows[:, LENGTH] == rows[:, CAPACITY]).all(), "a row has spare cells")
    # Rows that overlapped would write over each other as they change.
    filled = rows[:, LENGTH] > 0
    starts = rows[:, START][filled].astype(np.int64)
    edges = np.append(0, np.sort(starts + rows[:, LENGTH][filled]))
    is_tiled = (edges == np.append(np.sort(starts), len(table.cells))).all()
    require(
        is_tiled and rows[:, START].max(initial=0) <= edges[-1], "the rows do not fit the cells"
    )
    return table


@kernel
def _has_valid_cells(table: SparseRows, is_known: Flags, are_postings: bool) -> bool:
    last_row = np.full(len(is_known), -1, np.int32)
    for row in range(len(table.rows)):
        for cell in cells_of(table.rows, row):
            tag = np.uint32(table.cells[cell, TAG])
            if are_postings:
                tag, weight = tag_of(table.cells, cell), weight_of(table.cells, cell)
                is_counted = 1 <= count_of(table.cells, cell) <= schema.MAX_COUNT + 1
                if not (is_counted and 0 <= weight <= _MAX_WEIGHT and table.cells[cell, 0] >= 0):
                    return False
            if tag >= len(is_known) or not is_known[tag] or last_row[tag] == row:
                return False
            last_row[tag] = row
    return True
