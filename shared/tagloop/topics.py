"""The names of tagloop's topics."""

import re
from typing import NamedTuple

from tagloop.errors import InputError


class Topics(NamedTuple):
    questions: str
    confirmations: str
    predictions: str
    review: str
    rejected: str

    @classmethod
    def with_prefix(cls, prefix: str) -> Topics:
        return cls(*(f"{prefix.removesuffix('.')}.{name}" for name in cls._fields))

    @property
    def inputs(self) -> tuple[str, str]:
        return self.questions, self.confirmations

    def resolve(self, name: str) -> str:
        """Expand a short name such as `review`; any other is a topic's whole name."""
        return self[self._fields.index(name)] if name in self._fields else check_topic_name(name)


def check_topic_name(name: str) -> str:
    """Return the name if Kafka would take it."""
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", name) or name in (".", ".."):
        raise InputError("a topic's name is 1 to 200 ASCII letters, digits, '.', '_' or '-'")
    return name
