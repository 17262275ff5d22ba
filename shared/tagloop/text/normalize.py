"""Gives equivalent spellings the same bytes. Keys are blind to ASCII case."""

import functools
import html
import re
import unicodedata

# The scanner reads the four commonest entities itself, as spaces.
_ENTITY = re.compile(r"&(?!lt;|gt;|quot;|amp;)(?:#\d{1,8}|#[xX][0-9a-fA-F]{1,8}|\w{2,32});")
_IGNORED = re.compile(
    "[\xad\u200c-\u200f\u202a-\u202e\u2060\ufe00-\ufe0f\ufeff\ud800-\udfff]"  # invisible
    "|(?<=[a-zα-ωе])[\u0300-\u036f]+"  # accents, which people leave out in these scripts
    "|[\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u0652]"  # vowel points of Hebrew and Arabic
)
# These letters have a stroke or no dot, which Unicode does not treat as an accent.
_PLAIN_LETTERS = str.maketrans({"ı": "i", "ø": "o", "ł": "l", "đ": "d", "œ": "oe", "æ": "ae"})
# Normalization sorts a run of combining marks in quadratic time; no script stacks this many.
_MARK = r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f])"
_STACKED_MARKS = re.compile(f"({_MARK}{{30}}){_MARK}+")
_LONG_LINE = 1000
_ASCII = bytes(range(128))
_FEW_BYTES = 400  # beyond ASCII; up to it, folding each character once is quicker than the whole


def normalize(text: str) -> bytes:
    """UTF-8 with entities decoded, and with case, accents and Unicode forms folded beyond ASCII."""
    if "&" in text:
        text = _ENTITY.sub(_decode_entity, text)
    if text.isascii():
        return text.encode()
    encoded = text.encode(errors="ignore")  # only lone surrogates, which are ignored anyway
    unusual = encoded.translate(None, _ASCII)
    if len(unusual) > _FEW_BYTES:
        return _fold_lines(text)
    for character in set(unusual.decode()):
        folded = _fold_alone(character)
        if folded is None:
            return _fold_lines(text)
        if folded != character:
            encoded = encoded.replace(character.encode(), folded.encode())
    return encoded


@functools.lru_cache(4096)
def _fold_alone(character: str) -> str | None:
    """None if it may combine with its neighbours, as marks and Hangul letters do."""
    folded = _fold(character)
    combines = any(
        unicodedata.category(part)[0] == "M" or "\u1100" <= part <= "\u11ff"
        for part in character + folded
    )
    return None if combines else folded


def _fold_lines(text: str) -> bytes:
    # Most long texts are ASCII but for a few lines.
    lines = [line if line.isascii() else _fold(line) for line in text.split("\n")]
    return "\n".join(lines).encode()


def _fold(line: str) -> str:
    if len(line) > _LONG_LINE:
        line = _STACKED_MARKS.sub(r"\1 ", line)
    line = unicodedata.normalize("NFKD", line.replace("™", " ")).casefold()
    return unicodedata.normalize("NFC", _IGNORED.sub("", line.translate(_PLAIN_LETTERS)))


def _decode_entity(match: re.Match[str]) -> str:
    character = html.unescape(match[0])
    # What the author escaped must not turn into markup.
    return " " if character in ("<", ">", "`") else character
