"""Rows of counts as bytes, about two for a cell. They are never changed, only written anew.

A row is a run of *varints*: numbers of seven bits to a byte, whose last byte lacks the top bit.
Its length, questions and titles come first, and then its cells in the order of their tags. A cell
begins with its distance from the tag before, above two flags. Most cells count one question, and
need no more than that.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Bytes, Indexes, Ints, Keys, inline, kernel
from tagloop.kernels.intrinsics import lowest_bit
from tagloop.methods.default import schema
from tagloop.methods.default.index.sparse_table import SparseRows, cells_of
from tagloop.methods.default.schema import COUNT, DOC_FREQ, LENGTH, TAG, TITLE_COUNT, TITLE_FREQ

MAX_ITEM_BYTES = 15  # of a cell, or of the start of a row: three varints
_IN_TITLE, _HAS_NUMBERS = 1, 2  # Without the second flag the count is 1, and the titles 0 or 1.


class PackedRows(NamedTuple):
    keys: Keys  # ascending
    bounds: Bounds  # of each row's part of `data`
    data: Bytes  # Its last byte ends a varint.


@inline
def _get(data: Bytes, at: int) -> tuple[int, int]:
    """Return a varint's lowest 32 bits and its end. Past the data, their last byte repeats."""
    number, shift = np.int64(0), 0
    while True:
        byte = np.int64(data[np.uint64(min(at, len(data) - 1))])
        number, shift, at = number | (byte & 127) << (shift & 63), shift + 7, at + 1
        if byte < 128:
            return int(number & 0xFFFFFFFF), at


@inline
def _put(data: Bytes, at: int, number: int) -> int:
    rest = np.int64(number) & 0xFFFFFFFF
    while rest >= 128:
        data[np.uint64(at)], rest, at = rest & 127 | 128, rest >> 7, at + 1
    data[np.uint64(at)] = rest
    return at + 1


@inline
def get_row(data: Bytes, at: int) -> tuple[int, int, int, int]:
    """Return a row's length, questions and titles, and where its first cell begins."""
    length, at = _get(data, at)
    doc_freq, at = _get(data, at)
    title_freq, at = _get(data, at)
    return length, doc_freq, title_freq, at


@inline
def get_cell(data: Bytes, at: int, tag_before: int) -> tuple[int, int, int, int]:
    """Return a cell's tag, count and title count, and its end. Before the first, the tag is -1."""
    head, at = _get(data, at)
    count, title_count = 1, head & _IN_TITLE
    if head & _HAS_NUMBERS:
        count, at = _get(data, at)
        if title_count:
            title_count, at = _get(data, at)
    return tag_before + 1 + (head >> 2), count, title_count, at


@inline
def _put_cell(data: Bytes, at: int, skipped_tags: int, count: int, title_count: int) -> int:
    has_numbers = count != 1 or not 0 <= title_count <= 1
    at = _put(data, at, skipped_tags << 2 | has_numbers * _HAS_NUMBERS | (title_count != 0))
    if has_numbers:
        at = _put(data, at, count)
        if title_count:
            at = _put(data, at, title_count)
    return at


@kernel
def add_doc_freqs(packed: PackedRows, numbers: NDArray[np.intp], totals: Ints) -> None:
    for row in range(len(numbers)):
        if numbers[row] >= 0:
            totals[row] += get_row(packed.data, packed.bounds[numbers[row]])[1]


@kernel
def unpack(packed: PackedRows, numbers: NDArray[np.intp], room: Ints, into: SparseRows) -> None:
    """Write the rows with those numbers, each with room for that many cells more. -1 is empty."""
    rows, cells, size = into.rows, into.cells, 0
    for row in range(len(numbers)):
        length = doc_freq = title_freq = at = 0
        if numbers[row] >= 0:
            length, doc_freq, title_freq, at = get_row(packed.data, packed.bounds[numbers[row]])
        rows[row, schema.START], rows[row, schema.CAPACITY] = size, length + room[row]
        rows[row, LENGTH], rows[row, DOC_FREQ], rows[row, TITLE_FREQ] = length, doc_freq, title_freq
        tag = -1
        for cell in cells_of(rows, row):
            tag, count, title_count, at = get_cell(packed.data, at, tag)
            cells[cell, TAG], cells[cell, COUNT], cells[cell, TITLE_COUNT] = tag, count, title_count
        size += length + room[row]


@kernel
def repack(
    old: PackedRows, read: int, changed: SparseRows, new: PackedRows, written: int, tag_count: int
) -> tuple[int, int]:
    """Continue `new` with the old rows up to the last changed key, and the changed ones in place.

    The changed keys ascend. `read` and `written` count the rows so far, and are returned.
    """
    words = tag_count // 64 + 1
    tags, used_words = np.zeros(words, np.uint64), np.zeros(words // 64 + 1, np.uint64)
    cell_of = np.empty(tag_count, np.uint32)
    for row in range(len(changed.keys)):
        key, start, at = changed.keys[row], old.bounds[read], new.bounds[written]
        while read < len(old.keys) and old.keys[read] < key:
            new.keys[written], read, written = old.keys[read], read + 1, written + 1
            new.bounds[written] = at + old.bounds[read] - start
        for byte in range(np.uint64(old.bounds[read] - start)):
            new.data[np.uint64(at) + byte] = old.data[np.uint64(start) + byte]
        read += read < len(old.keys) and old.keys[read] == key
        if changed.rows[row, DOC_FREQ] or changed.rows[row, LENGTH]:
            end = _put_row(new.data, new.bounds[written], changed, row, tags, used_words, cell_of)
            new.keys[written], new.bounds[written + 1] = key, end
            written += 1
    return read, written


@inline
def _put_row(
    data: Bytes,
    at: int,
    table: SparseRows,
    row: int,
    tags: Keys,
    used_words: Keys,
    cell_of: Indexes,
) -> int:
    """Two sets of bits sort the cells: one of their tags, and one of its own words in use."""
    for column in (LENGTH, DOC_FREQ, TITLE_FREQ):
        at = _put(data, at, table.rows[row, column])
    for cell in cells_of(table.rows, row):
        tag = table.cells[cell, TAG]
        cell_of[np.uint32(tag)] = cell
        _add_bit(tags, tag)
        _add_bit(used_words, tag >> 6)
    following = 0
    for upper in range(len(used_words)):
        while used_words[upper]:
            word = _take_bit(used_words, upper)
            while tags[np.uint64(word)]:
                tag = _take_bit(tags, word)
                cell = cell_of[np.uint32(tag)]
                count, title_count = table.cells[cell, COUNT], table.cells[cell, TITLE_COUNT]
                at, following = _put_cell(data, at, tag - following, count, title_count), tag + 1
    return at


@inline
def _add_bit(bits: Keys, number: int) -> None:
    bits[np.uint64(number >> 6)] |= np.uint64(1) << np.uint64(number & 63)


@inline
def _take_bit(bits: Keys, word: int) -> int:
    """Clear the lowest bit of that word, and return its number in the whole set."""
    before = bits[np.uint64(word)]
    bits[np.uint64(word)] = before & (before - np.uint64(1))
    return 64 * word + lowest_bit(before)
