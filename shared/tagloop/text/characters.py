"""What each character does in a word."""

import functools
import unicodedata

import numpy as np

from tagloop.kernels import Bytes, inline

SPACE, LETTER, UNSPACED, MARK, HANGUL = range(5)

# Scripts that do not put spaces between words.
_UNSPACED_RANGES = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),  # ideographic repeat and zero
    (0x3040, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
)
# Korean has spaces, but its particles and endings are joined to the word before them.
_HANGUL_SYLLABLES = slice(0xAC00, 0xD7A4)
_TABLED = 0x20000
_LAST_HAN = 0x3FFFF


@functools.cache
def character_kinds() -> Bytes:
    kind_of = {"L": LETTER, "N": LETTER, "M": MARK}
    categories = map(unicodedata.category, map(chr, range(_TABLED)))
    kinds = np.array([kind_of.get(category[0], SPACE) for category in categories], np.uint8)
    for first, last in _UNSPACED_RANGES:
        block = kinds[first : last + 1]
        block[block != SPACE] = UNSPACED
    kinds[_HANGUL_SYLLABLES] = HANGUL
    return kinds


@inline
def read_character(text: Bytes, at: int, end: int, kinds: Bytes) -> tuple[int, int]:
    """The kind of the UTF-8 character at `at`, and where the next begins. Any bytes are safe."""
    lead = np.int64(text[at])
    if lead < 0x80:
        return int(kinds[lead]), at + 1
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    if lead < 0xC0 or at + width > end:
        return SPACE, at + 1
    code = lead & (0x7F >> width)
    for offset in range(1, width):
        code = (code << 6) | (text[at + offset] & 0x3F)
    if code >= _TABLED:
        return (UNSPACED if code <= _LAST_HAN else SPACE), at + width
    return int(kinds[code]), at + width
