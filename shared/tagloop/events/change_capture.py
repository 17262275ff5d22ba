"""Rows of a database table, as Debezium and Kafka Connect publish them, as plain events."""

from collections.abc import Mapping
from typing import Any

from tagloop.events.fields import EventError, wrong_type

# Stands for a large column that an update did not touch, and which the database's log leaves out.
_UNAVAILABLE = "__debezium_unavailable_value"
_UNAVAILABLE_TAGS = (_UNAVAILABLE, [_UNAVAILABLE])
_ROW_OF_OPERATION = {"c": "after", "r": "after", "u": "after", "d": "before"}


class RowDeletion(dict[str, Any]):
    """The event for a deleted row. It deletes the question whichever input topic it came on."""


def plain_event(event: object) -> Mapping[str, Any]:
    """The event that a parsed record stands for. An ordinary event is returned as it is.

    >>> plain_event({"op": "d", "before": {"id": 7, "title": ""}, "after": None})
    {'id': 7, 'site': None, 'deleted': True}
    """
    row = event if type(event) is dict else _check_object(event)
    is_deleted = False
    if "id" not in row:
        if "schema" in row and "payload" in row:
            row = _check_object(row["payload"])
        if "op" in row and "id" not in row and ("after" in row or "source" in row):
            if (side := _ROW_OF_OPERATION.get(str(row["op"]))) is None:
                raise EventError("event", "its op is not c, r, u or d, so it changes no single row")
            row, is_deleted = _check_object(row.get(side)), side == "before"
    if is_deleted or ("__deleted" in row and row["__deleted"] in ("true", True)):
        # A database that logs only a row's key leaves its other columns empty.
        if not (row.get("site", "default") or row.get("title") or row.get("body")):
            raise EventError("site", "the deleted row does not say which site it was in")
        return RowDeletion(id=row.get("id"), site=row.get("site"), deleted=True)
    if row.get("tags") in _UNAVAILABLE_TAGS:
        row = {**row, "tags": [], "automatic": True}  # which keeps the stored tags
    if _UNAVAILABLE in row.values():
        row = {name: value for name, value in row.items() if value != _UNAVAILABLE}
    return row


def _check_object(value: object) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    raise wrong_type("event", "a JSON object", value)
