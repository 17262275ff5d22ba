"""From what Python users have (frames, mappings, strings) to questions.

Columns and cells of tags are read as the commands read them. Nothing is stored in a ledger, so an
event's types are required here but not its limits.
"""

import re
import warnings
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from tagloop.errors import InputError
from tagloop.events.fields import check_string, check_tag_list
from tagloop.histories.columns import listed
from tagloop.histories.conventions import Conventions
from tagloop.histories.fields import (
    NAMES,
    Fields,
    Named,
    distinct_keys,
    likely_fields,
    missing_columns,
)
from tagloop.histories.rows import tag_names_of
from tagloop.questions import Question

ROWS_JUDGED = 50
WORDS_OF_A_TEXT = 3

_POLARS_REPEAT = re.compile(r"_duplicated_\d+$")


def records_of(rows: Any) -> list[Mapping[Any, Any]]:
    """A mapping for each row. No frame library is imported: a frame is known by its methods."""
    records = rows if type(rows) is list else _listed(rows)
    for row in records:
        if type(row) is not dict:
            return [_record(row, number) for number, row in enumerate(records, 1)]
    return records


def texts_of(rows: Any, named: Named) -> list[Question]:
    """A question without tags for each row, in order."""
    questions: list[Question] = []
    for record in records_of(rows):
        try:
            questions.append(_question(likely_fields(tuple(record), named), record))
        except InputError as error:
            raise InputError(f"question {len(questions) + 1}: {error}") from None
    return questions


def tagged_of(records: list[Mapping[Any, Any]], named: Named, join: bool = True) -> list[Question]:
    """The records with their tags, if any. `join` makes one question of its rows for each tag."""
    layouts = [likely_fields(tuple(record), named) for record in records]
    conventions = Conventions(
        lambda: zip(layouts, map(_plain_cells, layouts, records, strict=True), strict=True)
    )
    if not join:
        conventions.tag_rows = None
    questions = []
    for number, (fields, record) in enumerate(zip(layouts, records, strict=True)):
        try:
            tags = record.get(fields.tags)
            if fields.more_tags or type(tags) is not list or not _are_strings(tags):
                tags = tag_names_of(fields, _plain_cells(fields, record), conventions, number)
            if tags is not None:
                questions.append(_question(fields, record, check_tag_list(tags)))
        except InputError as error:
            raise InputError(f"question {number + 1}: {error}") from None
    return questions


def check_columns_used(records: list[Mapping[Any, Any]], named: Named) -> None:
    """Refuse a named column that is not there, and warn of text that would be left unread."""
    keys = tuple(dict.fromkeys(key for record in records for key in record)) if named else ()
    for _, column in missing_columns(named, keys) if records else ():
        raise InputError(f"no column is named {column!r}; there are {listed(keys)}")
    sample = records[:ROWS_JUDGED]
    keys = tuple(dict.fromkeys(key for record in sample for key in record))
    fields = likely_fields(keys, named)
    lacking = [field for field in ("title", "body") if not fields.keys_of(field)]
    if len(lacking) != 1 or lacking[0] in dict(named):
        return
    used = {key for field in NAMES for key in fields.keys_of(field)}
    for key in keys:
        if key not in used and any(_is_text(record.get(key)) for record in sample):
            advice = f"to use it, pass columns={{{lacking[0]!r}: {key!r}}}"
            warnings.warn(f"the column {key!r} is not read; {advice}", stacklevel=4)


def check_tags_column(records: list[Mapping[Any, Any]], named: Named) -> None:
    """Refuse rows whose tags may be in a column that has a name of its own."""
    keys = tuple(dict.fromkeys(key for record in records for key in record))
    fields = likely_fields(keys, named)
    if not fields.tags and not set(keys).issubset(fields):
        raise InputError(
            f"no question with tags: the columns are {listed(keys)}; "
            "name that of the tags with columns={'tags': NAME}"
        )


def is_missing(value: object) -> bool:
    """Whether a cell is None, NaN, or one of pandas's own marks for an empty cell."""
    if isinstance(value, Real):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def label_name(label: Any) -> Any:
    """A number as a tag. A column of integers with an empty cell holds floats, so 3.0 is `3`."""
    if isinstance(label, Real) and not isinstance(label, bool):
        return str(int(label)) if label % 1 == 0 else str(label)  # type: ignore[call-overload]
    return label


def _listed(rows: Any) -> list[Any]:
    if isinstance(rows, str):
        return [rows]
    if isinstance(rows, Mapping):
        raise InputError(f"expected a list of questions, got one {type(rows).__name__}")
    if hasattr(rows, "itertuples") or hasattr(rows, "iter_rows"):  # pandas, Polars
        keys = distinct_keys(_POLARS_REPEAT.sub("", str(name)) for name in rows.columns)
        cells = rows.iter_rows() if hasattr(rows, "iter_rows") else rows.itertuples(False, None)
        return [dict(zip(keys, row, strict=True)) for row in cells]
    if not isinstance(rows, Iterable):
        raise InputError(f"expected a list of questions or a frame, got {type(rows).__name__}")
    return list(rows)


def _record(row: Any, number: int) -> Mapping[Any, Any]:
    if isinstance(row, str) or is_missing(row):
        return {"title": row}
    if isinstance(row, Mapping):
        return row
    if callable(getattr(row, "keys", None)):  # such as a row of a database or of a frame
        return dict(row)
    if all(hasattr(row, name) for name in ("title", "body", "tags")):
        return {"title": row.title, "body": row.body, "tags": row.tags}
    if hasattr(row, "_asdict"):
        return dict(row._asdict())
    if isinstance(row, tuple) and len(row) == 2:
        return {"title": row[0], "tags": [row[1]]}
    raise InputError(
        f"question {number}: expected a mapping, a string, or a pair of text and tags, "
        f"got {type(row).__name__}"
    )


def _question(fields: Fields, record: Mapping[Any, Any], tags: tuple[str, ...] = ()) -> Question:
    title, body = record.get(fields.title, ""), record.get(fields.body, "")
    if fields.title is None and fields.body is None:
        raise InputError(
            f"has neither title nor body, only {listed(record) or 'nothing'}; "
            "name other columns with columns={'title': NAME}"
        )
    if type(title) is not str:
        title = _string(title, "title")
    if type(body) is not str:
        body = _string(body, "body")
    if fields.more_body:
        more = (_string(record[key], "body") for key in fields.more_body)
        body = "\n\n".join(filter(None, [body, *more]))
    return Question(title, body, tags)


def _string(value: object, field: str) -> str:
    return "" if is_missing(value) else str(check_string(value, field))


def _are_strings(values: list[Any]) -> bool:
    return {str}.issuperset(map(type, values))


def _plain_cells(fields: Fields, record: Mapping[Any, Any]) -> dict[Any, Any]:
    """The record with its cells as a JSON file would hold them."""
    keys = (fields.id, fields.title, fields.body, fields.at, fields.edited, fields.created)
    return {key: _cell(record[key]) for key in (*keys, *fields.keys_of("tags")) if key is not None}


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return None
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        members = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [each for each in map(_cell, members) if each is not None]
    return label_name(value)


def _is_text(cell: object) -> bool:
    return isinstance(cell, str) and len(cell.split(None, WORDS_OF_A_TEXT)) >= WORDS_OF_A_TEXT
