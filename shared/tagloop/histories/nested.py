"""Finds questions, tags and text inside the objects that APIs wrap them in."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from tagloop.histories.fields import Named, UnreadableFileError, likely_fields

MAX_WRAPPERS = 6  # objects around one question
MEMBERS_JUDGED = 5
TAG_KEYS = ("name", "tag", "title", "label", "value")
# These mark a line of a backup or a deletion, which is never a wrapper.
_OWN_KEYS = frozenset(["backup", "deleted"])


class Likeness(IntEnum):
    """How much an object looks like a question."""

    NONE = 0
    BODY = 1
    TITLE = 2
    TAGGED = 3


def likeness(value: object, named: Named) -> Likeness:
    if not isinstance(value, dict):
        return Likeness.NONE
    fields = likely_fields(tuple(value), named)
    if not fields.has_text or isinstance(value.get(fields.title), dict):
        return Likeness.NONE
    return Likeness.TAGGED if fields.tags else Likeness.TITLE if fields.title else Likeness.BODY


def is_row(value: dict[str, Any], named: Named) -> bool:
    """Whether an object stands for one question, whatever else it holds."""
    fields = likely_fields(tuple(value), named)
    return (
        bool(fields.id and (fields.tags or fields.title))
        or likeness(value, named) is Likeness.TAGGED
        or not _OWN_KEYS.isdisjoint(value)
    )


def list_likeness(members: list[Any], named: Named) -> Likeness:
    judged = (lifted(member, named) for member in members[:MEMBERS_JUDGED])
    return max((likeness(member, named) for member in judged), default=Likeness.NONE)


def lifted(value: Any, named: Named) -> Any:
    """An object without text, with the fields of the one object inside it that has some.

    >>> lifted({"key": "APP-1", "fields": {"summary": "Slow"}}, ())
    {'key': 'APP-1', 'summary': 'Slow'}
    """
    if not isinstance(value, dict) or likeness(value, named) or is_row(value, named):
        return value
    ranks = {key: likeness(inner, named) for key, inner in value.items()}
    best = max(ranks.values(), default=Likeness.NONE)
    keys = [key for key, rank in ranks.items() if rank is best]
    if not best or len(keys) > 1:
        return value
    return {key: each for key, each in value.items() if key != keys[0]} | value[keys[0]]


def questions_inside(value: dict[str, Any], named: Named) -> list[Any] | None:
    """The list of questions that an object wraps; None if it is no wrapper.

    >>> questions_inside({"users": [{"name": "Ann"}], "page": {"topics": [{"title": "Q"}]}}, ())
    [{'title': 'Q'}]
    """
    if is_row(value, named):
        return None
    lists = dict(_lists(value, named, "", MAX_WRAPPERS))
    ranks = {path: list_likeness(members, named) for path, members in lists.items()}
    best = max(ranks.values(), default=Likeness.NONE)
    own = likeness(lifted(value, named), named)
    if not best and not own:
        # A last page is empty, and a list of ids and tags has no text.
        records = [each for each in lists.values() if each and isinstance(each[0], dict)]
        if len(records) == 1:
            return records[0]
        return [] if [] in lists.values() else None
    if best < own or (likeness(value, named) and best is not Likeness.TAGGED):
        return None
    paths = [path for path, rank in ranks.items() if rank is best]
    if len(paths) > 1:
        raise UnreadableFileError(
            f"both {paths[0]!r} and {paths[1]!r} hold questions; save the one you mean by itself"
        )
    return lists[paths[0]]


def _lists(
    value: dict[str, Any], named: Named, path: str, depth: int
) -> Iterator[tuple[str, list[Any]]]:
    tags = likely_fields(tuple(value), named).tags
    for key, inner in value.items():
        if key == tags:
            continue
        if isinstance(inner, list):
            yield path + key, inner
        elif isinstance(inner, dict) and depth and likeness(inner, named) < Likeness.TITLE:
            yield from _lists(inner, named, f"{path}{key}.", depth - 1)


def tag_names(value: Any, depth: int = MAX_WRAPPERS) -> list[Any]:
    """The tags of a value in which each may be a string, a number or an object with a name.

    >>> tag_names({"totalCount": 2, "nodes": [{"id": 9, "name": "ui"}, 7]})
    ['ui', '7']
    """
    if isinstance(value, list) and depth:
        return [
            name
            for each in value
            for name in ([each] if isinstance(each, str) else tag_names(each, depth - 1))
        ]
    if isinstance(value, dict) and depth:
        for key in TAG_KEYS:
            if isinstance(value.get(key), str):
                return [value[key]]
        inner: list[Any] = [each for each in value.values() if isinstance(each, list)]
        inner = inner or [each for each in value.values() if isinstance(each, dict)]
        if len(inner) == 1:
            return tag_names(inner[0], depth - 1)
    return [str(value) if type(value) is int else value]


def document_text(document: dict[str, Any]) -> str:
    """The text of a rich-text document, which is a tree of `content` with `text` at its leaves."""
    pieces, waiting = [], [document]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, dict):
            continue
        text, content = node.get("text"), node.get("content")
        pieces.append(text if isinstance(text, str) else "\n")
        if isinstance(content, list):
            waiting += reversed(content)
    return "".join(pieces).strip()
