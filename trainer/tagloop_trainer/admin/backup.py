"""A site's backup: a JSON line for each id, then a closing line that vouches for all of them."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import batched
from typing import Any

import msgspec
import orjson

from tagloop.errors import InputError
from tagloop.events import check_content, check_id, check_tags, check_time
from tagloop.histories.fields import UnreadableFileError
from tagloop.ledger import UNDATED, UNKNOWN, Change, Entry, Ledger, Stamp, import_stamp
from tagloop.ledger.entry import AT
from tagloop.offsets import Bookmark, Offsets
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules

FORMAT = 2  # Format 1 has no closing line.
_EPOCH = datetime.fromtimestamp(0, UTC)


class Origin(msgspec.Struct):
    """What a closing line says about where its backup came from."""

    site: str
    offsets: Bookmark  # The backup holds the effect of every event before these.


class Seal:
    """Counts and hashes lines by their values, so that line ends and spacing make no difference."""

    def __init__(self) -> None:
        self.count = 0
        self._hash = hashlib.sha256()

    def add(self, line: Mapping[str, Any]) -> None:
        self.count += 1
        self._hash.update(orjson.dumps(line, option=orjson.OPT_SORT_KEYS))

    def close(self, line: Mapping[str, Any]) -> dict[str, Any]:
        """Return the closing line with the count and the checksum that it ought to have."""
        closing = {name: line[name] for name in line if name != "checksum"} | {"count": self.count}
        self.add(closing)
        return closing | {"checksum": f"sha256:{self._hash.hexdigest()}"}


def backup_lines(ledger: Ledger) -> Iterator[list[dict[str, Any]]]:
    """Yield batches of lines: the questions in the history's order, and then the closing line."""
    # The offsets are read first, so that an event during the export counts as a later one.
    origin, seal = Origin(ledger.site, Offsets(ledger.store).bookmark()), Seal()
    order = sorted((_leading_stamp(entry), id) for page in ledger.entries() for id, entry in page)
    for ids in batched((id for _, id in order), 2000):
        entries = zip(ids, ledger.get(ids), strict=True)
        lines = [_line(id, entry) for id, entry in entries if entry is not UNKNOWN]
        for line in lines:
            seal.add(line)
        yield lines
    rules = read_rules(ledger.store, ledger.site).as_json()
    yield [seal.close({"rules": rules, "backup": FORMAT, **msgspec.structs.asdict(origin)})]


def is_backup_line(fields: Mapping[str, Any]) -> bool:
    """Whether this is a line of `export`, or a deletion as an event spells it."""
    return type(fields.get("backup")) is int or (fields.get("deleted") is True and "id" in fields)


class BackupReader:
    """Reads the backup lines of one file, which may hold several backups one after another."""

    def __init__(self) -> None:
        self.is_backup = False
        self.rules = Rules()
        self.origins: list[Origin] = []
        self._seal = Seal()

    def read(self, fields: Mapping[str, Any], number: int, row: int) -> list[Change]:
        """Return a line's changes, one for each time that its fields have."""
        found = fields["backup"] if type(fields.get("backup")) is int else 0
        if found > FORMAT:
            raise UnreadableFileError(
                f"the backup has format {found}, but this tagloop reads {FORMAT}: upgrade tagloop"
            )
        self.is_backup |= found > 0
        if found > 1:
            self._check(fields)
        if "rules" in fields:
            self.rules = self.rules.merge(rules_from(fields["rules"]))
            return []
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

    def finish(self) -> None:
        if self._seal.count:
            raise UnreadableFileError(
                f"the backup is cut short: no closing line follows its {self._seal.count:,} ids"
            )

    def _check(self, fields: Mapping[str, Any]) -> None:
        try:
            if "rules" not in fields:
                return self._seal.add(fields)
            closing, self._seal = self._seal.close(fields), Seal()
            self.origins.append(msgspec.convert(fields, Origin))
        except (orjson.JSONEncodeError, msgspec.ValidationError) as error:
            raise UnreadableFileError(f"the backup is damaged: {error}") from error
        if closing["count"] != fields.get("count"):
            raise UnreadableFileError(
                f"the backup is damaged: it has {closing['count']:,} ids, "
                f"but was written with {fields.get('count')!r:.20}"
            )
        if closing["checksum"] != fields.get("checksum"):
            raise UnreadableFileError("the backup is damaged: it fails its checksum")


def row_stamp(seconds: float | None, number: int, row: int) -> Stamp:
    return import_stamp(None if seconds is None else round(seconds * 1e6), number, row)


def rules_from(document: object) -> Rules:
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
