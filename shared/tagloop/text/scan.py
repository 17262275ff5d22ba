"""One pass over UTF-8 bytes that skips markup and hashes words."""

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Bytes, Keys, kernel, step
from tagloop.text.characters import LETTER, MARK, UNSPACED, read_character
from tagloop.text.markup import code_end, comment_end, element_end, entity_end, link_target_end

_AMPERSAND, _LT, _BACKTICK, _CLOSE_SQUARE, _PLUS, _HASH, _NEWLINE = b"&<`]+#\n"
_LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)
_SEED = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x9E3779B97F4A7C15)
_FAMILY_LETTERS = 4
_FAMILY_SHIFT = np.uint64(48)
FAMILIES = 1 << 16


@step
def mix(key: np.uint64) -> np.uint64:
    """Spread every bit of a key over all the others."""
    key = (key ^ (key >> np.uint64(32))) * _PRIME
    return key ^ (key >> np.uint64(29))


@step
def _absorb(key: np.uint64, byte: np.uint8) -> np.uint64:
    return (key ^ np.uint64(_LOWER[byte])) * _PRIME


@step
def _absorb_span(key: np.uint64, text: Bytes, start: int, end: int) -> np.uint64:
    for at in range(start, end):
        key = _absorb(key, text[at])
    return key


@step
def _read_word(text: Bytes, at: int, end: int, kinds: Bytes) -> tuple[np.uint64, int]:
    key = _SEED
    while at < end:
        byte = text[np.uint64(at)]
        if byte < 0x80:
            if kinds[byte] != LETTER:
                break
            key = _absorb(key, byte)
            at += 1
        else:
            kind, after = read_character(text, at, end, kinds)
            if kind != LETTER and kind != MARK:
                break
            key = _absorb_span(key, text, at, after)
            at = after
    suffix = 0
    if at + 1 < end and text[at] == _PLUS and text[at + 1] == _PLUS:
        suffix = 2
    elif at < end and text[at] == _HASH:
        # c# and c#7, but not page#anchor.
        suffix = 0 if at + 1 < end and 97 <= text[at + 1] | 32 <= 122 else 1
    return mix(_absorb_span(key, text, at, at + suffix)), at + suffix


@step
def _scan_text(
    text: Bytes,
    at: int,
    end: int,
    is_body: bool,
    kinds: Bytes,
    keys: Keys,
    spans: NDArray[np.int64],
    count: int,
) -> int:
    is_markdown = is_body and at < end and element_end(text, at, end) == at
    literal_until = at if is_body else end
    paired_until = at
    while at < end:
        byte = text[np.uint64(at)]
        if byte < 0x80:
            kind, after = int(kinds[byte]), at + 1
        else:
            kind, after = read_character(text, at, end, kinds)
        if kind == LETTER:
            keys[count], after = _read_word(text, at, end, kinds)
            spans[count, 0], spans[count, 1] = at, after
            count += 1
        elif kind == UNSPACED:
            stop = after
            if after < end:
                next_kind, next_after = read_character(text, after, end, kinds)
                stop = next_after if next_kind == UNSPACED else after
            if stop > paired_until:
                keys[count] = mix(_absorb_span(_SEED, text, at, stop))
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
def scan(text: Bytes, bounds: Bounds, kinds: Bytes) -> tuple[Keys, NDArray[np.int64], Bounds]:
    """The key and the byte span of every word. Texts alternate: a title, then its body."""
    # Two words take at least three bytes, unless a text ends between them.
    room = 2 * len(text) // 3 + len(bounds)
    keys = np.empty(room, np.uint64)
    spans = np.empty((room, 2), np.int64)
    word_bounds = np.zeros(len(bounds), np.int64)
    for index in range(len(bounds) - 1):
        start, end, count = bounds[index], bounds[index + 1], word_bounds[index]
        count = _scan_text(text, start, end, index % 2 == 1, kinds, keys, spans, count)
        word_bounds[index + 1] = count
    return keys[: word_bounds[-1]], spans[: word_bounds[-1]], word_bounds


@kernel
def spell(text: Bytes, spans: NDArray[np.int64]) -> Bytes:
    """The spans in lower case, each ended by a newline."""
    size = len(spans)
    for index in range(len(spans)):
        size += spans[index, 1] - spans[index, 0]
    lines = np.empty(size, np.uint8)
    size = 0
    for index in range(len(spans)):
        for at in range(spans[index, 0], spans[index, 1]):
            lines[size] = _LOWER[text[at]]
            size += 1
        lines[size] = _NEWLINE
        size += 1
    return lines


@kernel
def hash_stems(lines: Bytes, count: int) -> Keys:
    """The keys of the first `count` lines. See `family` for their top bits."""
    keys = np.zeros(count, np.uint64)
    key = start = _SEED
    line = letters = 0
    for byte in lines:
        if byte != _NEWLINE:
            key = _absorb(key, byte)
            letters += byte & 0xC0 != 0x80
            start = key if letters <= _FAMILY_LETTERS else start
        elif line < count:
            keys[line] = (mix(start) << _FAMILY_SHIFT) | (
                mix(key) >> (np.uint64(64) - _FAMILY_SHIFT)
            )
            key, line, letters = _SEED, line + 1, 0
    return keys


@step
def family(stem: np.uint64) -> np.uint64:
    """A number below `FAMILIES`, shared by stems that begin alike: gravity, gravitation."""
    return stem >> _FAMILY_SHIFT
