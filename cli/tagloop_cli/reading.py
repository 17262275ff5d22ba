"""Reading a history for a command, and saying what became of it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tagloop_cli.output import note, progress

if TYPE_CHECKING:
    from tagloop.histories import History, Row


def read_rows(history: History, doing: str = "reading") -> Iterator[Row]:
    yield from progress(f"{doing} {history.name}", history)
    tell_notes(history)


def tell_notes(history: History) -> None:
    for line in history.notes():
        note(line)
