"""One pass over UTF-8 bytes that skips markup and finds words."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Bytes, inline, kernel
from tagloop.kernels.intrinsics import WINDOW, between, lowest_bit
from tagloop.text.characters import LETTER, MARK, UNSPACED, read_character
from tagloop.text.markup import code_end, comment_end, element_end, entity_end, link_target_end

Spans: TypeAlias = NDArray[np.int64]  # a row for each word: its first byte, and the one after

# Must follow the last text, since bytes are read many at a time.
PADDING = bytes(WINDOW)
_AMPERSAND, _LT, _BACKTICK, _CLOSE_SQUARE, _PLUS, _HASH = b"&<`]+#"
_ONE = np.uint64(1)


@inline
def _word_end(text: Bytes, at: int, end: int, kinds: Bytes) -> int:
    while at < end:
        kind, after = read_character(text, at, end, kinds)
        if kind != LETTER and kind != MARK:
            break
        at = after
    if at + 1 < end and text[at] == _PLUS and text[at + 1] == _PLUS:
        return at + 2
    # c# and c#7, but not page#anchor.
    if at < end and text[at] == _HASH and not (at + 1 < end and 97 <= text[at + 1] | 32 <= 122):
        return at + 1
    return at


@inline
def _below(place: int) -> np.uint64:
    return (_ONE << np.uint64(place)) - _ONE if place < WINDOW else ~np.uint64(0)


@inline
def _where(text: Bytes, at: int, byte: int) -> np.uint64:
    return between(text, at, byte, byte)


@inline
def _plain_words(text: Bytes, at: int, end: int, spans: Spans, count: int) -> tuple[int, int]:
    """Take ASCII words a window at a time, up to the first byte that needs a closer look."""
    while True:
        letters = between(text, at, 97, 122) | between(text, at, 65, 90) | between(text, at, 48, 57)
        letters &= _below(end - at)
        starts, ends = letters & ~(letters << _ONE), ~letters & (letters << _ONE)
        suffixes = ends & (_where(text, at, _PLUS) | _where(text, at, _HASH))
        joining = between(text, at, 0x80, 0xFF) | suffixes
        markup = _where(text, at, _AMPERSAND) | _where(text, at, _LT)
        markup |= _where(text, at, _CLOSE_SQUARE) | _where(text, at, _BACKTICK)
        stop = min(lowest_bit(joining | markup), end - at)
        ends &= _below(stop + 1) & ~joining
        while ends:
            row = np.uint64(count)
            spans[row, 0], spans[row, 1] = at + lowest_bit(starts), at + lowest_bit(ends)
            starts, ends, count = starts & (starts - _ONE), ends & (ends - _ONE), count + 1
        taken = min(lowest_bit(starts), stop)
        at += taken
        if stop < WINDOW or taken == 0:
            return at, count


@inline
def _scan_text(
    text: Bytes, at: int, end: int, is_body: bool, kinds: Bytes, spans: Spans, count: int
) -> int:
    is_markdown = is_body and at < end and element_end(text, at, end) == at
    literal_until = at if is_body else end
    paired_until = at
    while at < end:
        if text[np.uint64(at)] < 0x80:
            at, count = _plain_words(text, at, end, spans, count)
            if at == end:
                break
        byte = text[np.uint64(at)]
        kind, after = read_character(text, at, end, kinds)
        if kind == LETTER:
            after = _word_end(text, after, end, kinds)
            spans[count, 0], spans[count, 1] = at, after
            count += 1
        elif kind == UNSPACED:
            stop = after
            if after < end:
                next_kind, next_after = read_character(text, after, end, kinds)
                stop = next_after if next_kind == UNSPACED else after
            if stop > paired_until:
                spans[count, 0], spans[count, 1] = at, stop
                count += 1
                paired_until = stop
        elif byte == _AMPERSAND:
            after = max(after, entity_end(text, at, end))
        elif byte == _LT and at >= literal_until:
            after = max(after, element_end(text, at, end), comment_end(text, at, end))
        elif byte == _CLOSE_SQUARE and at >= literal_until:
            after = max(after, link_target_end(text, at, end))
        elif byte == _BACKTICK and is_markdown and at >= literal_until:
            literal_until = code_end(text, at, end)
        at = after
    return count


@kernel
def scan(text: Bytes, lengths: Bounds, kinds: Bytes) -> tuple[Spans, Bounds]:
    """Every word of the texts, which have those lengths and alternate: a title, then its body."""
    # Two words take at least three bytes, unless a text ends between them.
    spans = np.empty((2 * len(text) // 3 + len(lengths), 2), np.int64)
    bounds = np.zeros(len(lengths) + 1, np.int64)
    start = bounds[0]
    for index, length in enumerate(lengths):
        is_body = index % 2 == 1
        count = _scan_text(text, start, start + length, is_body, kinds, spans, bounds[index])
        bounds[index + 1], start = count, start + length
    return spans[: bounds[-1]], bounds
