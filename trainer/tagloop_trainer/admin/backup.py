"""A site's backup: JSON Lines that keep every field's time, the markers and the tag rules."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from tagloop.errors import InputError
from tagloop.events import check_content, check_id, check_tags, check_time
from tagloop.histories.fields import UnreadableFileError
from tagloop.ledger import UNDATED, UNKNOWN, Change, Entry, Ledger, Stamp, import_stamp
from tagloop.ledger.entry import AT
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop_trainer.folding.recount import batches

FORMAT = 1
_EPOCH = datetime.fromtimestamp(0, UTC)


def backup_lines(ledger: Ledger) -> Iterator[list[dict[str, Any]]]:
    """Batches of lines: the rules, if there are any, then the questions in the history's order."""
    if (rules := read_rules(ledger.store, ledger.site)) != Rules():
        yield [{"rules": rules.as_json(), "backup": FORMAT}]
    order = sorted((_leading_stamp(entry), id) for page in ledger.entries() for id, entry in page)
    for ids in batches((id for _, id in order), 2000):
        entries = zip(ids, ledger.get(ids), strict=True)
        yield [_line(id, entry) for id, entry in entries if entry is not UNKNOWN]


def is_backup_line(fields: Mapping[str, Any]) -> bool:
    """A line of `export`, or a deletion as an event spells it."""
    return type(fields.get("backup")) is int or (fields.get("deleted") is True and "id" in fields)


def restore_line(fields: Mapping[str, Any], number: int, row: int) -> list[Change] | Rules:
    if type(found := fields.get("backup")) is int and found > FORMAT:
        raise UnreadableFileError(
            f"the backup has format {found}, but this tagloop reads {FORMAT}: upgrade tagloop"
        )
    if "rules" in fields:
        return _restore_rules(fields["rules"])
    id = check_id(fields.get("id"))
    if fields.get("deleted") is True:
        return [Change(id, import_stamp(None, number, row), deleted=True)]
    values = check_content(fields).given()
    if not fields.get("never_confirmed"):
        values["tags"] = check_tags(fields.get("tags"))
    if not values:
        raise InputError("no title, body or tags")
    by_stamp: dict[Stamp, dict[str, Any]] = {}
    for name, value in values.items():
        at = fields.get(f"{name}_at", fields.get("at"))
        stamp = row_stamp(None if at is None else check_time(at), number, row)
        by_stamp.setdefault(stamp, {})[name] = value
    spelt = fields.get("spelt") is True
    return [Change.of(id, stamp, spelt=spelt, **part) for stamp, part in by_stamp.items()]


def row_stamp(seconds: float | None, number: int, row: int) -> Stamp:
    return import_stamp(None if seconds is None else round(seconds * 1e6), number, row)


def _restore_rules(document: object) -> Rules:
    try:
        return Rules.from_json(document).checked()
    except (msgspec.ValidationError, InputError) as error:
        raise UnreadableFileError(f"the backup's tag rules cannot be read: {error}") from error


def _line(id: str, entry: Entry) -> dict[str, Any]:
    if entry.deleted:
        return {"id": id, "deleted": True, "backup": FORMAT}
    line: dict[str, Any] = {"id": id}
    at = _leading_stamp(entry)[AT]
    times = {} if at == UNDATED else {"at": _spell(at)}
    question = entry.question()
    for name, stamp in entry.stamps().items():
        line[name] = getattr(question, name)
        if stamp[AT] != at:
            times[f"{name}_at"] = _spell(stamp[AT])
    state = {} if entry.tags_stamp else {"never_confirmed": True}
    if entry.spelt:
        state["spelt"] = True
    return {**line, "tags": entry.tags, **times, **state, "backup": FORMAT}


def _leading_stamp(entry: Entry) -> Stamp:
    return entry.tags_stamp or entry.title_stamp or entry.body_stamp or import_stamp(None, 0, 0)


def _spell(microseconds: int) -> str | None:
    if microseconds == UNDATED:
        return None
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat().replace("+00:00", "Z")
