"""Counting questions afresh, in batches."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from tagloop.methods.interface import Counts, LiveMethod
from tagloop.questions import Tagged

RECOUNT_BATCH = 5000

Item = TypeVar("Item")
Progress = Callable[[int], object]


def batches(items: Iterable[Item], size: int = RECOUNT_BATCH) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def count_questions(
    method: LiveMethod, questions: Iterable[Tagged], progress: Progress | None = None
) -> Counts:
    counts = method.load_counts(None)
    for batch in batches(questions):
        counts.fold([], batch)
        if progress:
            progress(len(batch))
    return counts
