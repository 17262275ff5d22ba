"""The names that exports give to a question's fields."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from tagloop.errors import InputError

# Columns with one tag for each question.
CATEGORY_NAMES = ("category", "queue", "topic", "class", "label")

# For each field, its names in order of preference, in lower case and without punctuation.
NAMES = {
    "id": ("id", "questionid", "postid", "number", "issuenumber"),
    "title": ("title", "questiontitle", "subject", "summary", "question"),
    "body": ("body", "questionbody", "content", "bodymarkdown", "description", "text", "question"),
    "tags": ("tags", "questiontags", "labels", "tag", "categories", *CATEGORY_NAMES),
    "link": ("postlink",),  # the Data Explorer's: an id and a title in one cell
    "at": ("at",),
    "edited": ("lasteditdate", "editedat", "updatedat"),
    "created": ("created", "creationdate", "createdat", "createddate", "date"),
    "post_type": ("posttypeid",),
    "other_post": ("answerid", "pullrequest"),
}

_PUNCTUATION = re.compile(r"[\W_]+")


class Fields(NamedTuple):
    """The key under which a record holds each field, if it does."""

    id: str | None
    title: str | None
    body: str | None
    tags: str | None
    link: str | None
    at: str | None
    edited: str | None
    created: str | None
    post_type: str | None
    other_post: str | None

    @property
    def has_text(self) -> bool:
        return any((self.title, self.body, self.link))


class RawRow(NamedTuple):
    """A row as its file has it."""

    line: int
    fields: Mapping[Any, Any]


class UnreadableFileError(InputError):
    """A fault of the whole file, which skipping a row would only hide."""


def plain_name(key: str) -> str:
    return _PUNCTUATION.sub("", key).lower()


@lru_cache(maxsize=1024)
def find_fields(keys: Iterable[str]) -> Fields:
    """Match a tuple of keys, or a table's header, to the fields.

    >>> find_fields(("Question ID", "TITLE", "content"))[:4]
    ('Question ID', 'TITLE', 'content', None)
    """
    unclaimed = {plain_name(key): key for key in keys}
    if "number" in unclaimed and "labels" in unclaimed:
        unclaimed.pop("id", None)  # GitHub's own id; people and webhooks use the number
    return Fields(
        **{
            field: next((unclaimed.pop(name) for name in names if name in unclaimed), None)
            for field, names in NAMES.items()
        }
    )
