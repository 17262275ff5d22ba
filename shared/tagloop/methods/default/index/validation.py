"""Checks that stored counts and postings point only at cells and tags that exist.

Each function raises `DamagedError`, or returns the names of the arrays' tags.
"""

import numpy as np

from tagloop.kernels import Flags, Ints, kernel
from tagloop.methods.default import schema
from tagloop.methods.default.index.packed_rows import PackedRows, get_cell, get_row
from tagloop.methods.default.index.posting_codec import count_of, tag_of, weight_of
from tagloop.methods.default.index.sparse_table import SparseRows, cells_of
from tagloop.methods.default.schema import CAPACITY, DOC_FREQ, LENGTH, START, TAG
from tagloop.methods.interface import Arrays
from tagloop.methods.stored import check_arrays, require, unpack_names

_MAX_WEIGHT = 2.0**27  # No count gives more, and its square still fits in 64 bits.


def check_counts(arrays: Arrays) -> tuple[list[str], PackedRows]:
    """This also returns the rows, since it has found where each begins."""
    lengths = check_arrays(schema.COUNTS, arrays)
    keys, data = arrays["keys"], arrays["packed"]
    require((keys[1:] > keys[:-1]).all(), "the keys are out of order")
    require(data[-1] < 128 if len(data) else not len(keys), "the last row is cut short")
    packed = PackedRows(keys, np.zeros(len(keys) + 1, np.int64), data)
    is_listed = np.bincount(arrays["tags"]) > 0
    require(_find_bounds(packed, is_listed), "a row has an unknown tag, a bad count or a bad end")
    return unpack_names(arrays["names"], lengths["tags"]), packed


def check_delta(arrays: Arrays) -> list[str]:
    lengths = check_arrays(schema.DELTA, arrays)
    table = _checked_table(arrays, is_signed=True)
    is_listed = np.bincount(arrays["tags"]) > 0
    require(_has_valid_cells(table, is_listed, False), "a cell has an unknown or repeated tag")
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


@kernel
def _find_bounds(packed: PackedRows, is_known: Flags) -> bool:
    at = 0
    for row in range(len(packed.keys)):
        length, doc_freq, title_freq, at = get_row(packed.data, at)
        if not title_freq <= doc_freq <= schema.MAX_COUNT:
            return False
        tag = -1
        for _ in range(length):
            tag, count, title_count, at = get_cell(packed.data, at, tag)
            is_counted = max(title_count, 1) <= count <= schema.MAX_COUNT
            if tag >= len(is_known) or not (is_known[tag] and is_counted):
                return False
        packed.bounds[row + 1] = at
    return at == len(packed.data)
