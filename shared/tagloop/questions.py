"""Questions as the models see them."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

new_tuple = tuple.__new__  # makes a named tuple in a third of the time that its class takes


class Text(Protocol):
    """Anything with a title and a body."""

    @property
    def title(self) -> str: ...

    @property
    def body(self) -> str: ...


class Tagged(Text, Protocol):
    """A question with its confirmed tags, as `normalize_tags` returns them."""

    @property
    def tags(self) -> Sequence[str]: ...


class Question(NamedTuple):
    title: str
    body: str = ""
    tags: tuple[str, ...] = ()


def normalize_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """Lower-case and trim tags, and drop blanks and repeats.

    >>> normalize_tags([" Good First Issue", "C#", "c#", ""])
    ('good first issue', 'c#')
    """
    return tuple(dict.fromkeys(filter(None, map(_normalize_tag, tags))))


def _normalize_tag(tag: str) -> str:
    if tag.isascii():
        return tag.strip().lower()
    return unicodedata.normalize("NFC", tag.replace("\xa0", " ").strip().lower())
