"""Finds markup in a body, which may be HTML, Markdown or plain text.

Each function takes a position and returns where the markup there ends, or the same position if it
is only text. None looks past the next opener of its own kind, which keeps a scan linear.
"""

import numpy as np

from tagloop.kernels import Bytes, inline

# Elements that format a post. Any other name in angle brackets, as in vector<int>, is a word.
_ELEMENTS = """p code pre a li strong em br ul ol blockquote img b i h1 h2 h3 h4 h5 h6 hr span div
kbd sup sub s strike del ins u tt dl dt dd table thead tbody tfoot tr td th details summary aside
font small big mark abbr cite figure figcaption center header article section html body"""
_NAME_MASK = (1 << 56) - 1
_ELEMENT_CODES = np.array(
    [int.from_bytes(name.encode()) & _NAME_MASK for name in _ELEMENTS.split()], np.int64
)
_LT, _GT, _SLASH, _EQUALS, _QUOTE, _BACKTICK, _NEWLINE, _BLANK, _CLOSE_ROUND = b'<>/="`\n )'
_COMMENT_OPEN, _COMMENT_CLOSE, _LINK_OPEN = tuple(b"<!--"), tuple(b"-->"), tuple(b"](http")
_BLOCK_INITIALS, _BREAK = tuple(b"dhlpt"), tuple(b"brl")  # The latter is for br and blockquote.
_ESCAPED_LT, _ESCAPED_GT = tuple(b"&lt;"), tuple(b"&gt;")
_ESCAPED_AMP, _ESCAPED_QUOTE = tuple(b"&amp;"), tuple(b"&quot;")


@inline
def _spells(text: Bytes, at: int, end: int, word: tuple[int, ...]) -> bool:
    if at + len(word) > end:
        return False
    offset = 0
    while offset < len(word) and text[at + offset] == word[offset]:
        offset += 1
    return offset == len(word)


@inline
def element_end(text: Bytes, at: int, end: int) -> int:
    """An opening or closing HTML tag."""
    if text[at] != _LT:
        return at
    cursor = at + 2 if at + 1 < end and text[at + 1] == _SLASH else at + 1
    name = 0
    while cursor < end and (97 <= text[cursor] | 32 <= 122 or 48 <= text[cursor] <= 57):
        name = ((name << 8) | text[cursor] | 32) & _NAME_MASK
        cursor += 1
    known = 0
    while known < len(_ELEMENT_CODES) and _ELEMENT_CODES[known] != name:
        known += 1
    if known == len(_ELEMENT_CODES) or cursor == end:
        return at
    if text[cursor] > _BLANK and text[cursor] != _GT and text[cursor] != _SLASH:
        return at
    quoted = has_words = has_value = False
    while cursor < end and text[cursor] != _LT:
        byte = text[cursor]
        cursor += 1
        if byte == _GT and not quoted:
            # "a <b and c> d" has words where attributes would be, and no value.
            return cursor if has_value or not has_words else at
        quoted ^= byte == _QUOTE
        has_value |= byte == _EQUALS
        has_words |= byte > _BLANK and byte != _SLASH
    return at


@inline
def is_block(text: Bytes, at: int) -> bool:
    """Whether the element that `element_end` found at `at` begins or ends a line."""
    at += 1 + (text[at + 1] == _SLASH)
    first, second = text[at] | 32, text[at + 1] | 32
    return bool(first in _BLOCK_INITIALS or (first == _BREAK[0] and second in _BREAK[1:]))


@inline
def comment_end(text: Bytes, at: int, end: int) -> int:
    if _spells(text, at, end, _COMMENT_OPEN):
        for cursor in range(at + len(_COMMENT_OPEN), end):
            if _spells(text, cursor, end, _COMMENT_CLOSE):
                return cursor + len(_COMMENT_CLOSE)
            if _spells(text, cursor, end, _COMMENT_OPEN):
                break
    return at


@inline
def link_target_end(text: Bytes, at: int, end: int) -> int:
    """The address of a Markdown link, which in HTML would be inside a tag."""
    if not _spells(text, at, end, _LINK_OPEN):
        return at
    while at < end and _BLANK < text[at] < 0x80 and text[at] != _CLOSE_ROUND:
        at += 1
    return at


@inline
def entity_end(text: Bytes, at: int, end: int) -> int:
    """One of the four entities that `normalize` leaves, none of which is part of a word."""
    if _spells(text, at, end, _ESCAPED_LT) or _spells(text, at, end, _ESCAPED_GT):
        return at + len(_ESCAPED_LT)
    if _spells(text, at, end, _ESCAPED_AMP):
        return at + len(_ESCAPED_AMP)
    return at + len(_ESCAPED_QUOTE) if _spells(text, at, end, _ESCAPED_QUOTE) else at


@inline
def code_end(text: Bytes, at: int, end: int) -> int:
    """Markdown code: a span ends on its line, and a fence runs until the next fence."""
    cursor = at
    while cursor < end and text[cursor] == _BACKTICK:
        cursor += 1
    opened, ticks = cursor, 0
    fence = min(cursor - at, 3)
    while cursor < end and (fence == 3 or text[cursor] != _NEWLINE):
        ticks = ticks + 1 if text[cursor] == _BACKTICK else 0
        cursor += 1
        if ticks == fence:
            return cursor
    return end if fence == 3 else opened
