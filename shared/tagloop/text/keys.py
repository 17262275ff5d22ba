"""Words as 64-bit keys: a form is a word as it is written, and a stem is what models know.

A line of a body, and a mark that ends a sentence, have keys too. Their top bits tell them apart.
"""

import numpy as np

from tagloop.kernels import Bounds, Bytes, Keys, inline, kernel
from tagloop.kernels.intrinsics import eight_bytes
from tagloop.text.scan import EXCLAMATION_MARK, QUESTION_MARK, Spans

_NEWLINE = ord("\n")
_LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)
_SEED = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x9E3779B97F4A7C15)
TOP_BIT, _TOP_BITS = np.uint64(1 << 63), np.uint64(0x8080808080808080)
_FAMILY_LETTERS = 4
_FAMILY_SHIFT = np.uint64(50)
FAMILIES = 1 << 14
_LINES, _MARKS = np.uint64(0), np.uint64(1)  # These two families hold no words.
FIRST_MARK, FIRST_WORD = (
    _MARKS << _FAMILY_SHIFT,
    (_MARKS + _MARKS) << _FAMILY_SHIFT,
)  # the least keys


@inline
def mix(key: np.uint64) -> np.uint64:
    """Spread every bit of a key over all the others."""
    key = (key ^ (key >> np.uint64(32))) * _PRIME
    return key ^ (key >> np.uint64(29))


@inline
def _in_family(number: np.uint64, key: np.uint64) -> np.uint64:
    return (number << _FAMILY_SHIFT) | (mix(key) >> (np.uint64(64) - _FAMILY_SHIFT))


@inline
def _lower_chunk(text: Bytes, at: int, end: int) -> np.uint64:
    """Up to eight bytes of a word. Its ASCII bytes are lower case once their 32 is set."""
    chunk = eight_bytes(text, at)
    chunk |= (~chunk & _TOP_BITS) >> np.uint64(2)
    return chunk << np.uint64(8 * max(at + 8 - end, 0))


@inline
def _form_key(text: Bytes, start: int, end: int) -> np.uint64:
    key, at = mix(_lower_chunk(text, start, end)) + np.uint64(end - start), start + 8
    while at + 8 < end:
        key, at = mix(mix(key) ^ _lower_chunk(text, at, end)), at + 8
    return mix(mix(key) ^ _lower_chunk(text, max(start, end - 8), end)) | TOP_BIT


@kernel
def form_keys(text: Bytes, spans: Spans, bounds: Bounds) -> Keys:
    """Return a key for each span, blind to ASCII case. Only a word's key has its top bit set."""
    keys = np.empty(len(spans), np.uint64)
    for index in range(len(bounds) - 1):
        line = _SEED
        for word in range(np.uint64(bounds[index]), np.uint64(bounds[index + 1])):
            start, end = spans[word, 0], spans[word, 1]
            if start == end:
                keys[word], line = _in_family(_LINES, line), _SEED
            elif text[np.uint64(start)] in (QUESTION_MARK, EXCLAMATION_MARK):
                keys[word] = _in_family(_MARKS, np.uint64(text[start]))
            else:
                key = keys[word] = _form_key(text, start, end)
                line = line * _PRIME + key
    return keys


@kernel
def spell(text: Bytes, spans: Spans) -> Bytes:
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


@inline
def stem_key(lines: Bytes, at: int) -> tuple[np.uint64, int]:
    """The key of the line at `at`, and where the next begins. See `family` for its top bits."""
    key = start = _SEED
    letters = 0
    while at < len(lines) and lines[at] != _NEWLINE:
        key = (key ^ np.uint64(_LOWER[lines[at]])) * _PRIME
        letters += lines[at] & 0xC0 != 0x80
        start = key if letters <= _FAMILY_LETTERS else start
        at += 1
    return _in_family(max(family(mix(start) << _FAMILY_SHIFT), _MARKS + _MARKS), key), at + 1


@inline
def family(stem: np.uint64) -> np.uint64:
    """A number below `FAMILIES`, shared by stems that begin alike: gravity, gravitation."""
    return stem >> _FAMILY_SHIFT
