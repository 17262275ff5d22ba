r"""Tag patterns. `*` stands for any characters, or none, and `\*` for a star itself."""

import fnmatch
import glob
import re
from collections.abc import Iterable

from tagloop.tags.keys import tag_key

_WILDCARD = re.compile(r"(?<!\\)\*")


def is_pattern(text: str) -> bool:
    """Whether the text has a wildcard, and so can match more than one tag."""
    return "*" in text and bool(_WILDCARD.search(text))


def escaped(tag: str) -> str:
    """The pattern that matches this tag alone."""
    return tag.replace("*", r"\*")


def unescaped(text: str) -> str:
    """The tag that a text without wildcards names."""
    return text.replace(r"\*", "*")


class TagSet:
    r"""The tags that match any of some patterns. Ask it about keys.

    >>> tags = TagSet(["E-*", r"A\*", "[old]?"])
    >>> [key in tags for key in ("e-easy", "a*", "ab", "[old]?", "o!")]
    [True, True, False, True, False]
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self.keys: set[str] = set()  # of the tags that are named without a wildcard
        expressions = []
        for pattern in map(tag_key, patterns):
            if is_pattern(pattern):
                parts = (glob.escape(unescaped(part)) for part in _WILDCARD.split(pattern))
                # Unlike a plain `.*`, what `fnmatch` writes never backtracks for long.
                expressions.append(fnmatch.translate("*".join(parts)))
            else:
                self.keys.add(unescaped(pattern))
        self._wildcards = re.compile("|".join(expressions)) if expressions else None

    @property
    def has_wildcards(self) -> bool:
        return self._wildcards is not None

    def __bool__(self) -> bool:
        return bool(self.keys) or self.has_wildcards

    def __contains__(self, key: str) -> bool:
        return key in self.keys or bool(self._wildcards and self._wildcards.match(key))
