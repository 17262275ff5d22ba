"""An audit's findings. They name questions by id, so that a stored report holds no text."""

import hashlib
from collections.abc import Iterable

import orjson
from msgspec import Struct

from tagloop.tags import tag_key


def mistagged_key(id: str, tags: Iterable[str]) -> str:
    """With other tags, the same question is another finding."""
    return _key("mistagged", tags, id)


def _key(kind: str, tags: Iterable[str], id: str = "") -> str:
    about = orjson.dumps([id, sorted(map(tag_key, tags))])
    return f"{kind}-{hashlib.blake2b(about, digest_size=10).hexdigest()}"


class Mistagged(Struct):
    id: str
    tags: list[str]
    suggested: list[str]
    score: float

    @property
    def key(self) -> str:
        return mistagged_key(self.id, self.tags)


class Example(Struct):
    id: str
    tag: str


class Synonyms(Struct):
    tags: list[str]  # the commoner first
    questions: list[int]
    score: float
    examples: list[Example]

    @property
    def key(self) -> str:
        return _key("synonyms", self.tags)


class Faded(Struct):
    tag: str
    questions: int
    questions_since: int  # how many have been confirmed since its last regular use
    replaced_by: list[str]

    @property
    def key(self) -> str:
        return _key("faded", [self.tag])


class Report(Struct):
    audited_at: float
    questions: int
    mistagged: list[Mistagged] = []
    synonyms: list[Synonyms] = []
    faded: list[Faded] = []
