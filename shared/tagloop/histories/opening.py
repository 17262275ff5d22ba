"""The files of one command, read together."""

import os
from collections.abc import Callable, Iterable

from tagloop.errors import InputError
from tagloop.histories.fields import check_columns
from tagloop.histories.history import ColumnNames, History
from tagloop.histories.rows import Row


def open_histories(
    paths: Iterable[str | os.PathLike[str]],
    untagged: bool = False,
    columns: ColumnNames | None = None,
    tell: Callable[[str], object] = lambda _: None,
) -> list[History]:
    """A history for each file. A file of ids and tags is instead joined to the others.

    `tell` is given the notes on such a file. A named column that no file has raises `InputError`.
    """
    files = [History(path, untagged, columns) for path in paths]
    for pair in check_columns(columns) if files else ():
        if not any(pair in file.named for file in files):
            raise InputError(
                f"{files[0].name}: no column is named {pair[1]!r}; it has {files[0].column_names()}"
            )
    tag_files = [file for file in files if len(files) > 1 and file.holds_only_tags()]
    histories = [file for file in files if file not in tag_files]
    if not (histories and tag_files):
        return files
    tags_by_id: dict[str, list[str]] = {}
    for file in tag_files:
        for id, tags in file.ids_and_tags():
            tags_by_id.setdefault(id, []).extend(tags)
        for line in file.notes():
            tell(line)
    for history in histories:
        history.tags_by_id = tags_by_id
    return histories


def read_history(
    paths: Iterable[str | os.PathLike[str]],
    report: Callable[[str], object] | None = None,
    untagged: bool = False,
    columns: ColumnNames | None = None,
) -> list[Row]:
    """Every row of the files, in their order. `report` is told of the rows that were skipped."""
    rows: list[Row] = []
    for history in open_histories(paths, untagged, columns):
        rows.extend(history)
        if report and (skipped := history.report()):
            report(skipped)
    return rows
