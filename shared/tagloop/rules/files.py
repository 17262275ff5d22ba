"""Stack Exchange's tables of tags and of synonyms, as CSV (Data Explorer) or XML (data dump)."""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from tagloop.errors import InputError
from tagloop.events import check_tag
from tagloop.histories import dump
from tagloop.histories.fields import RawRow, UnreadableFileError, plain_name
from tagloop.histories.limits import numbered_lines
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source
from tagloop.histories.tables import SEPARATORS
from tagloop.rules.rules import MAX_DESCRIPTION, Rules
from tagloop.tags import tag_key

TAG, SOURCE, TARGET = "tagname", "sourcetagname", "targettagname"
# A table of another origin is known by a column of descriptions, beside one of these names.
NAMES, DESCRIPTIONS = (TAG, "tag", "name", "label"), ("description", "excerpt", "excerptbody")
APPROVED, RENAMES = "approvaldate", "autorenamecount"


@dataclass(frozen=True)
class TagFile:
    name: str
    declared: list[str] = field(default_factory=list)
    synonyms: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    skipped: Skipped = field(default_factory=Skipped)

    def apply(self, rules: Rules) -> Rules:
        return rules.declare(*self.declared).describe(self.descriptions).add_synonyms(self.synonyms)

    def undo(self, rules: Rules) -> Rules:
        pairs = {(tag_key(tag), tag_key(target)) for tag, target in self.synonyms.items()}
        loaded = [tag for tag, to in rules.synonyms.items() if (tag_key(tag), tag_key(to)) in pairs]
        keys = set(map(tag_key, self.declared))
        declared = [tag for tag in rules.declared if tag_key(tag) in keys]
        return rules.undeclare(*declared).remove_synonym(*loaded)


def read_tag_file(path: str | os.PathLike[str]) -> TagFile:
    source = Source(path)
    found = TagFile(source.name)
    try:
        rows = [
            (line, {plain_name(key): value for key, value in fields.items()})
            for line, fields in _records(source, found.skipped)
        ]
    except (UnreadableFileError, UnicodeDecodeError, EOFError, csv.Error) as error:
        raise InputError(f"{source.name}: {error}") from error
    shows_approval = any(row.get(APPROVED) for _, row in rows)
    for line, row in rows:
        try:
            if SOURCE not in row:
                tag = check_tag(next((row[name] for name in NAMES if name in row), None), "TagName")
                found.declared.append(tag)
                if text := next(filter(None, map(row.get, DESCRIPTIONS)), "").strip():
                    found.descriptions[tag] = text[:MAX_DESCRIPTION]
            elif shows_approval and not row.get(APPROVED) and row.get(RENAMES, "") in ("", "0"):
                raise InputError("proposed, but never approved or applied")
            else:
                target = check_tag(row.get(TARGET), "TargetTagName")
                found.synonyms[check_tag(row[SOURCE], "SourceTagName")] = target
        except InputError as error:
            found.skipped.add(str(error), line)
    if not (found.declared or found.synonyms):
        raise InputError(
            f"{source.name}: no tag in it; expected a table with TagName, "
            "or with SourceTagName and TargetTagName"
        )
    return found


def _records(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    with source.text() as text:
        lines = numbered_lines(text)
        for number, line in lines:
            if line.lstrip().startswith("<"):
                yield from dump.read(source, skipped)
                return
            for separator in SEPARATORS:
                header = next(csv.reader([line], delimiter=separator), [])
                names = set(map(plain_name, header))
                if names & {TAG, SOURCE} or (names & {*NAMES} and names & {*DESCRIPTIONS}):
                    reader = csv.reader(
                        (line for _, line in lines), delimiter=separator, strict=True
                    )
                    for cells in reader:
                        if any(map(str.strip, cells)):
                            fields = dict(zip(header, cells, strict=False))
                            yield RawRow(number + reader.line_num, fields)
                    return
