"""What an asker may say about the answer: how many suggestions, and which tags to leave out."""

from dataclasses import dataclass
from typing import Self

from tagloop.events.fields import EventError, check_tags
from tagloop.suggestions import SUGGESTIONS

MAX_SUGGESTIONS = 100


@dataclass(frozen=True)
class Ask:
    limit: int = SUGGESTIONS  # how many suggestions to give
    exclude: tuple[str, ...] = ()  # tags or patterns that must not be suggested
    chosen: tuple[str, ...] = ()  # tags that the author has already picked

    @classmethod
    def checked(cls, limit: object = None, exclude: object = None, chosen: object = None) -> Self:
        """From values that a user gave. None stands for the default."""
        limit = SUGGESTIONS if limit is None else limit
        if type(limit) is not int or not 1 <= limit <= MAX_SUGGESTIONS:
            raise EventError("limit", f"expected an integer from 1 to {MAX_SUGGESTIONS}")
        return cls(limit, _tags(exclude, "exclude"), _tags(chosen, "chosen"))


PLAIN_ASK = Ask()


def _tags(value: object, field: str) -> tuple[str, ...]:
    try:
        return () if value is None else check_tags(value)
    except EventError as error:
        raise EventError(field, error.problem) from None
