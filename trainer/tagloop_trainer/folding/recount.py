"""Counting questions afresh, under a site's synonyms."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from msgspec.structs import replace

from tagloop.ledger import Entry, Ledger, LogPosition
from tagloop.methods.interface import Counts, LiveMethod
from tagloop.questions import Question
from tagloop.rules import Rules

RECOUNT_BATCH = 5000

Item = TypeVar("Item")
Progress = Callable[[int], object]


def batches(items: Iterable[Item], size: int = RECOUNT_BATCH) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def as_counted(question: Question, rules: Rules) -> Question:
    if not rules.synonyms:
        return question
    return replace(question, tags=rules.canonical(question.tags))


def counted_entries(entries: Iterable[Entry | None], rules: Rules) -> list[Question]:
    return [as_counted(entry.question(), rules) for entry in entries if entry]


def count_questions(
    method: LiveMethod, questions: Iterable[Question], progress: Progress | None = None
) -> Counts:
    counts = method.load_counts(None)
    for batch in batches(questions):
        counts.fold([], batch)
        if progress:
            progress(len(batch))
    return counts


def recount(
    method: LiveMethod,
    ledger: Ledger,
    position: LogPosition,
    rules: Rules,
    progress: Progress | None = None,
) -> Counts:
    """Count the ledger as it stood at a log position."""
    entries = chain.from_iterable(ledger.as_of(position))
    questions = (as_counted(entry.question(), rules) for _, entry in entries)
    return count_questions(method, questions, progress)
