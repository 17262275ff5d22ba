"""The key by which tags are compared. Two tags with the same key are one tag."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_VARIATION_SELECTORS = re.compile("[\ufe0e\ufe0f]")
# Only Latin and Greek letters lose their marks. In other scripts a mark makes another letter.
_ACCENTS = re.compile("(?<=[a-z\u00df-\u024f\u0370-\u03ff])[\u0300-\u036f]+")
# Unicode does not split these letters into a plain letter and a mark.
_PLAIN_LETTERS = str.maketrans("ıłøđħ", "ilodh")


def tag_key(tag: str) -> str:
    """The tag without case, accents and emoji variation selectors. A key is its own key.

    >>> [tag_key(tag) for tag in ("I-ICE", "Café", "İzin", "IŞIK", "ışık", "Йод", "ガス")]
    ['i-ice', 'cafe', 'izin', 'isik', 'isik', 'йод', 'ガス']
    """
    return tag.lower() if tag.isascii() else _unicode_key(tag)


@lru_cache(maxsize=1 << 16)
def _unicode_key(tag: str) -> str:
    visible = _VARIATION_SELECTORS.sub("", tag).strip() or tag
    letters = unicodedata.normalize("NFD", unicodedata.normalize("NFD", visible).casefold())
    return unicodedata.normalize("NFC", _ACCENTS.sub("", letters.translate(_PLAIN_LETTERS)))


def tag_keys(tags: Iterable[str]) -> tuple[str, ...]:
    """The keys of the tags, in order, each once."""
    return tuple(dict.fromkeys(map(tag_key, tags)))


def clean_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """Trim tags, and drop blanks and repeats. Each keeps the spelling that it first came in.

    >>> clean_tags([" Good First Issue", "C#", "c#", ""])
    ('Good First Issue', 'C#')
    """
    cleaned: dict[str, str] = {}
    for tag in tags:
        if not tag.isascii():
            tag = unicodedata.normalize("NFC", tag.replace("\xa0", " "))
        if tag := tag.strip():
            cleaned.setdefault(tag_key(tag), tag)
    return tuple(cleaned.values())
