"""The limits, and one check for each kind of field. A check returns the value to keep."""

import re
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from tagloop.errors import InputError
from tagloop.questions import Content
from tagloop.tags import clean_tags

DEFAULT_SITE = "default"

MAX_EVENT_BYTES = 4 * 1024 * 1024  # a 1 MB body in any script fits, also with \u escapes
MAX_ID_LENGTH = 512
MAX_SITE_LENGTH = 200
MAX_TAG_LENGTH = 200
MAX_TAGS = 100
MAX_URL_LENGTH = 2000
MAX_SECONDS_AHEAD = 24 * 3600  # local time sent without its zone is at most 14 hours ahead

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\?#]+([/?#]|$)", re.IGNORECASE | re.ASCII)
_EPOCH = re.compile(r"[0-9]{9,20}(\.[0-9]+)?")  # eight digits are an ISO date
_KINDS = {
    type(None): "null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}


class EventError(InputError):
    """A refused event. `field` comes from a small fixed set, so it can label a metric."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


def wrong_type(field: str, expected: str, value: object) -> EventError:
    got = _KINDS.get(type(value), type(value).__name__)
    return EventError(field, f"expected {expected}, got {got}")


def check_content(fields: Mapping[str, object]) -> Content:
    """The content of an event, a line of a backup or a question given on the command line."""
    return Content(
        title=check_text(fields.get("title"), "title"),
        body=check_text(fields.get("body"), "body"),
        url=check_url(fields["url"]) if "url" in fields else None,
    )


def check_url(value: object) -> str | None:
    """An http or https address, or "" to clear one. Anything else counts as left out.

    A question is worth more than its link, so this refuses nothing.

    >>> check_url(" https://example.org/q/1"), check_url("javascript:alert(1)"), check_url("/q/1")
    ('https://example.org/q/1', None, None)
    """
    if not isinstance(value, str) or len(value) > MAX_URL_LENGTH:
        return None
    url = value.strip()
    return url if not url or (_WEB_ADDRESS.match(url) and url.isprintable()) else None


def check_string(value: object, field: str) -> str | None:
    """Any string, or None for a field that is omitted or null."""
    if value is None or isinstance(value, str):
        return value
    raise wrong_type(field, "a string", value)


def check_text(value: object, field: str) -> str | None:
    """As `check_string`, for a text that must also be fit to store."""
    if not isinstance(value, str):
        return check_string(value, field)
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise EventError(field, f"has a lone surrogate at character {error.start}") from None
    return value


def _check_name(value: object, field: str, longest: int) -> str:
    if not isinstance(value, str):
        raise wrong_type(field, "a string", value)
    name = value.strip()
    if not name:
        raise EventError(field, "is empty")
    if len(name) > longest:
        raise EventError(field, f"{len(name):,} characters is over the limit of {longest}")
    if not name.isprintable():
        check_text(name, field)
        if control := _CONTROL.search(name):
            raise EventError(field, f"has the control character U+{ord(control[0]):04X}")
    return name


def check_id(value: object) -> str:
    """An id as a string.

    >>> check_id(7), check_id(7.0), check_id("7")
    ('7', '7', '7')
    """
    if isinstance(value, str):
        return _check_name(value, "id", MAX_ID_LENGTH)
    if isinstance(value, int) and not isinstance(value, bool):
        return _check_name(str(value), "id", MAX_ID_LENGTH)
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        raise EventError("id", f"{value} is not an exact integer; send it as a string")
    if value is None:
        raise EventError("id", "is missing")
    raise wrong_type("id", "a string or an integer", value)


def check_site(value: object) -> str:
    """A site's name: any printable text, so escape it wherever it is not plain data."""
    return DEFAULT_SITE if value is None else _check_name(value, "site", MAX_SITE_LENGTH)


def check_tag(value: object, field: str = "tag") -> str:
    """One tag, trimmed, in the spelling that it came in."""
    (tag,) = clean_tags([_check_name(value, field, MAX_TAG_LENGTH)])
    return _check_name(tag, field, MAX_TAG_LENGTH)  # Its composed form can be longer.


def check_tag_list(value: object) -> tuple[str, ...]:
    """Any number of tags of any length, trimmed, without blanks and repeats."""
    if not isinstance(value, list) and (
        isinstance(value, (str, Mapping)) or not isinstance(value, Iterable)
    ):
        raise wrong_type("tags", "a list of strings", value)
    tags = list(value)
    for tag in tags:
        if not isinstance(tag, str):
            raise wrong_type("tags", "each tag to be a string", tag)
    return clean_tags(tags)


def check_tags(value: object) -> tuple[str, ...]:
    """As `check_tag_list`, within the limits of what is stored."""
    if isinstance(value, (list, tuple)) and len(value) > MAX_TAGS:
        raise EventError("tags", f"{len(value):,} tags is over the limit of {MAX_TAGS}")
    tags = check_tag_list(value)
    together = "".join(tags)
    if len(together) > MAX_TAG_LENGTH or not together.isprintable():
        for tag in tags:
            _check_name(tag, "tags", MAX_TAG_LENGTH)
    return tags


def check_flag(value: object, field: str) -> bool:
    if value is None or isinstance(value, bool):
        return bool(value)
    raise wrong_type(field, "true or false", value)


def check_time(value: object, field: str = "at") -> float:
    """Epoch seconds, from epoch seconds or from ISO 8601 (UTC if it has no zone).

    >>> check_time("2020-01-01T01:00:00+01:00"), check_time("2020-01-01"), check_time(1577836800)
    (1577836800.0, 1577836800.0, 1577836800.0)
    """
    if isinstance(value, str):
        seconds = _parse_time(value, field)
    elif isinstance(value, (float, int)) and not isinstance(value, bool):
        seconds = value
    else:
        raise wrong_type(field, "an ISO 8601 time or epoch seconds", value)
    if seconds > time.time() + MAX_SECONDS_AHEAD:
        hint = " (send epoch seconds, not milliseconds)" if seconds > 1e12 else ""
        raise EventError(field, f"is more than a day in the future{hint}")
    if not seconds >= 0:  # also NaN
        raise EventError(field, "is not a time since 1970")
    return float(seconds)


def _parse_time(text: str, field: str) -> float:
    spelling = text.strip().upper().removesuffix(" UTC")
    if _EPOCH.fullmatch(spelling):
        return float(spelling)
    try:
        moment = datetime.fromisoformat(spelling)
    except ValueError:
        raise EventError(
            field, f"expected an ISO 8601 time or epoch seconds, got {text[:40]!r}"
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
