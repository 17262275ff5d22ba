"""The names that exports give to a question's fields, and the names that a user gives."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from tagloop.errors import InputError


def _names(spaced: str) -> tuple[str, ...]:
    return tuple(spaced.split())


# Columns whose cell is one tag, spaces and all.
CATEGORY_NAMES = _names(
    "category queue topic class label tagname labelname component components helptopic"
)

# For each field, its names in order of preference, as `plain_name` writes them.
NAMES = {
    "id": _names(
        "iid issuekey idreadable id questionid postid number issuenumber issueid ticketid"
        " ticketnumber bugid casenumber caseid topicid taskid conversationid requestid workitemid"
        " identifier ticketno issueno caseno key no"
    ),
    "title": _names(
        "title questiontitle subject summary question shortdesc shortdescription issuetitle"
        " tickettitle ticketsubject ticketname"
    ),
    "body": _names(
        "body questionbody content bodymarkdown description text question descriptiontext"
        " ticketdescription"
    ),
    "tags": _names(
        "tags questiontags labels tag categories category queue topic class label tickettags"
        " tagnames labelnames tagname labelname keywords components component helptopic"
    ),
    "url": _names("htmlurl weburl url link"),
    "link": _names("postlink"),  # the Data Explorer's: an id and a title in one cell
    "at": _names("at"),
    "edited": _names(
        "lasteditdate editedat updatedat updated updatedon updateddate updatedtime lastupdated"
        " lastupdatetime lastchangetime changed changeddate modifiedtime lastmodifieddate"
        " sysupdatedon"
    ),
    "created": _names(
        "created creationdate createdat createddate date createdon createdtime creationtime"
        " createdate datecreated opened openedat opendate datetimeopened syscreatedon requested"
    ),
    "post_type": _names("posttypeid"),
    "other_post": _names("answerid pullrequest"),
}
# A tracker gives an issue an `id` of its own too, but people and webhooks use one of these.
TRACKER_IDS = _names("number key identifier")
TRACKER_COLUMNS = _names("labels issuetype expand")
# The fields that a user may name a column for, and those that may have several.
NAMEABLE = tuple(field for field in NAMES if field not in ("link", "post_type", "other_post"))
REPEATABLE = ("body", "tags")

# The columns that a user has named, as pairs of field and column. No column ("") drops the field.
type Named = tuple[tuple[str, str], ...]

_IGNORED = re.compile(r"\((utc|gmt)\)|[\W_]")


class Fields(NamedTuple):
    """The key under which a record holds each field, if it does."""

    id: str | None = None
    title: str | None = None
    body: str | None = None
    tags: str | None = None
    link: str | None = None
    at: str | None = None
    edited: str | None = None
    created: str | None = None
    post_type: str | None = None
    other_post: str | None = None
    url: str | None = None
    more_body: tuple[str, ...] = ()
    more_tags: tuple[str, ...] = ()

    @property
    def has_text(self) -> bool:
        return any((self.title, self.body, self.link))

    def keys_of(self, field: str) -> tuple[str, ...]:
        """Every key that the field is read from."""
        first = getattr(self, field)
        return () if first is None else (first, *getattr(self, f"more_{field}", ()))


class RawRow(NamedTuple):
    """A row as its file has it."""

    line: int
    fields: Mapping[Any, Any]


class UnreadableFileError(InputError):
    """A fault of the whole file, which skipping a row would only hide."""


def plain_name(key: object) -> str:
    """A column's name without what exports differ in.

    >>> [plain_name(key) for key in ("Created At (UTC)", "question_id", "Ticket #", "#")]
    ['createdat', 'questionid', 'ticketno', 'no']
    """
    return _IGNORED.sub("", unicodedata.normalize("NFC", str(key)).lower().replace("#", "no"))


def unnumbered(key: object) -> str:
    """The plain name that `Labels`, `Labels.1` and `Labels 2` share."""
    return plain_name(key).rstrip("0123456789")


def distinct_keys(columns: Iterable[str]) -> list[str]:
    """The columns, with a number after each repeat of a name: `Labels`, `Labels.1`."""
    seen: Counter[str] = Counter()
    keys = []
    for column in columns:
        keys.append(f"{column}.{seen[column]}" if column and seen[column] else column)
        seen[column] += 1
    return keys


def check_columns(columns: Mapping[str, str | Iterable[str]] | None) -> Named:
    """The pairs of a mapping from each field to its column, or to several."""
    named: list[tuple[str, str]] = []
    for field, given in (columns or {}).items():
        if field not in NAMEABLE:
            raise InputError(f"columns: {field!r} is no field; choose from {', '.join(NAMEABLE)}")
        names = list(given) if isinstance(given, list | tuple) else [given]
        if len(names) > 1 and field not in REPEATABLE:
            raise InputError(f"columns: only {' and '.join(REPEATABLE)} can have several columns")
        named += [(field, str(name)) for name in names]
    return tuple(named)


def missing_columns(named: Named, keys: Iterable[object]) -> Named:
    """Those of the named columns that are not among the keys."""
    present = {"", *(name for key in keys for name in (plain_name(key), unnumbered(key)))}
    return tuple(pair for pair in named if plain_name(pair[1]) not in present)


@lru_cache(maxsize=1024)
def find_fields(keys: tuple[Any, ...], named: Named = ()) -> Fields:
    """Match a record's keys, or a table's header, to the fields.

    >>> find_fields(("Question ID", "TITLE", "content"))[:4]
    ('Question ID', 'TITLE', 'content', None)
    >>> find_fields(("Betreff", "Tag 1", "Tag 2"), (("title", "Betreff"),)).keys_of("tags")
    ('Tag 1', 'Tag 2')
    """
    unclaimed = {key: plain_name(key) for key in keys}

    def claim(field: str, name: str) -> list[str]:
        found = [
            key
            for key, plain in unclaimed.items()
            if name and (plain == name or (field == "tags" and unnumbered(plain) == name))
        ]
        for key in found:
            del unclaimed[key]
        return found if field == "tags" else found[-1:]

    names = dict(NAMES)
    if not set(TRACKER_COLUMNS).isdisjoint(map(unnumbered, keys)):
        names["id"] = (*NAMES["id"][:3], *TRACKER_IDS, *NAMES["id"])
    claimed: dict[str, list[str]] = {}
    for field, column in named:
        claimed.setdefault(field, []).extend(claim(field, plain_name(column)))
    for field in NAMES:
        if field not in claimed:
            claimed[field] = next(filter(None, (claim(field, name) for name in names[field])), [])
    found: dict[str, Any] = {field: keys[0] for field, keys in claimed.items() if keys}
    found |= {f"more_{field}": tuple(claimed[field][1:]) for field in REPEATABLE}
    return Fields(**found)


@lru_cache(maxsize=1024)
def likely_fields(keys: tuple[Any, ...], named: Named) -> Fields:
    """As `find_fields`, before it is known which of the named columns this file has."""
    missing = missing_columns(named, keys)
    return find_fields(keys, tuple(pair for pair in named if pair not in missing))
