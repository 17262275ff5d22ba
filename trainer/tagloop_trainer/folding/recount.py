"""What a recount of many questions needs: batches, and a report of its progress."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

RECOUNT_BATCH = 5000

Item = TypeVar("Item")
Progress = Callable[[int], object]


def batches(items: Iterable[Item], size: int = RECOUNT_BATCH) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
