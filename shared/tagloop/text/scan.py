"""One pass over UTF-8 bytes that skips markup and finds words.

It can also note a text's structure: a `?` or `!` that ends a sentence gets a span like a word, and
each line of a body is followed by an empty span.
"""

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Bytes, inline, kernel
from tagloop.kernels.intrinsics import WINDOW, between, count_bits, lowest_bit
from tagloop.text.characters import HANGUL, LETTER, MARK, UNSPACED, read_character
from tagloop.text.markup import (
    code_end,
    comment_end,
    element_end,
    entity_end,
    is_block,
    link_target_end,
)

type Spans = NDArray[np.int64]  # a row for each word: its first byte, and the one after

END = b"\xff"  # follows each text; UTF-8 never has it
(_END,) = END
# Must follow the last text, since bytes are read many at a time.
PADDING = bytes(WINDOW)
_AMPERSAND, _LT, _BACKTICK, _CLOSE_SQUARE, _PLUS, _HASH = b"&<`]+#"
_NEWLINE, _BLANK, QUESTION_MARK, EXCLAMATION_MARK = b"\n ?!"
_MAX_TITLE_WORDS = 100  # in a line that stands in for a missing title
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
        markup |= _where(text, at, _NEWLINE) | _where(text, at, QUESTION_MARK)
        markup |= _where(text, at, EXCLAMATION_MARK)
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
def _add(spans: Spans, count: int, start: int, end: int) -> int:
    spans[count, 0], spans[count, 1] = start, end
    return count + 1


@inline
def _scan_text(
    text: Bytes,
    at: int,
    end: int,
    is_body: bool,
    with_structure: bool,
    kinds: Bytes,
    spans: Spans,
    count: int,
) -> int:
    """Add the spans of one text to the first `count`, and return the new count."""
    is_markdown = is_body and at < end and element_end(text, at, end) == at
    literal_until, paired_until = at if is_body else end, at
    has_lines, line_start = with_structure and is_body, count
    while at < end:
        if text[np.uint64(at)] < 0x80:
            at, count = _plain_words(text, at, end, spans, count)
            if at == end:
                break
        byte = text[np.uint64(at)]
        kind, after = read_character(text, at, end, kinds)
        ends_line = byte == _NEWLINE
        if kind == LETTER:
            after = _word_end(text, after, end, kinds)
            count = _add(spans, count, at, after)
        elif kind in (UNSPACED, HANGUL):
            stop = after
            if after < end:
                next_kind, next_after = read_character(text, after, end, kinds)
                stop = next_after if next_kind == kind else after
            if kind == HANGUL and paired_until <= at and stop > after:
                count = _add(spans, count, at, after)  # Many Korean stems have one syllable.
            if stop > paired_until:
                count, paired_until = _add(spans, count, at, stop), stop
        elif byte in (QUESTION_MARK, EXCLAMATION_MARK):
            is_last = after == end or text[after] <= _BLANK or text[after] == _LT
            if with_structure and is_last and count > line_start:
                count = _add(spans, count, at, after)
        elif byte == _AMPERSAND:
            after = max(after, entity_end(text, at, end))
        elif byte == _LT and at >= literal_until:
            after = max(after, element_end(text, at, end))
            ends_line = after > at + 1 and is_block(text, at)
            after = max(after, comment_end(text, at, end))
        elif byte == _CLOSE_SQUARE and at >= literal_until:
            after = max(after, link_target_end(text, at, end))
        elif byte == _BACKTICK and is_markdown and at >= literal_until:
            literal_until = code_end(text, at, end)
        if ends_line and has_lines and count > line_start:
            line_start = count = _add(spans, count, at, at)
        at = after
    return _add(spans, count, end, end) if has_lines and count > line_start else count


@inline
def _take_title(spans: Spans, start: int, count: int) -> tuple[int, int]:
    """Make a title of a body's first line. Return where the title ends, and the new count."""
    for cut in range(start, min(count, start + _MAX_TITLE_WORDS + 1)):
        if spans[cut, 0] == spans[cut, 1]:
            for row in range(cut, count - 1):
                _add(spans, row, spans[row + 1, 0], spans[row + 1, 1])
            return cut, count - 1
    return min(count, start + _MAX_TITLE_WORDS), count


@inline
def _count_texts(text: Bytes) -> int:
    count = 0
    for at in range(0, len(text) - WINDOW, WINDOW):
        count += count_bits(_where(text, at, _END))
    return count


@inline
def _text_end(text: Bytes, at: int) -> int:
    while not _where(text, at, _END):
        at += WINDOW
    return at + lowest_bit(_where(text, at, _END))


@kernel
def scan(text: Bytes, kinds: Bytes, with_structure: bool) -> tuple[Spans, Bounds]:
    """Return the spans of the texts, and each text's bounds in them.

    The texts each have an `END`, and alternate: a title, then its body. With structure, a question
    that has no title gets its body's first line as one.
    """
    spans = np.empty((len(text), 2), np.int64)
    bounds = np.empty(_count_texts(text) + 1, np.int64)
    start = bounds[0] = 0
    for index in range(len(bounds) - 1):
        is_body, first, end = index % 2 == 1, bounds[index], _text_end(text, start)
        count = _scan_text(text, start, end, is_body, with_structure, kinds, spans, first)
        if with_structure and is_body and first == bounds[index - 1]:
            bounds[index], count = _take_title(spans, first, count)
        bounds[index + 1], start = count, end + 1
    return spans[: bounds[-1]], bounds
