"""Getting counts: from a stored version, or from the ledger."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from msgspec.structs import replace

from tagloop.errors import DamagedError
from tagloop.ledger import Entry, Ledger, LogPosition
from tagloop.methods.interface import Counts, LiveMethod
from tagloop.questions import Question
from tagloop.registry.blobs import COUNTS, read_blob, read_deltas
from tagloop.registry.manifest import Manifest
from tagloop.rules import Rules
from tagloop.store import Store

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


def load_counts(
    store: Store, site: str, head: Manifest, method: LiveMethod
) -> tuple[Counts, Rules]:
    """A version's counts, and the synonyms under which they were made."""
    dumped, notes = read_blob(store, site, head.chain.snapshot, COUNTS)
    counts, position = method.load_counts(dumped), notes["position"]
    del dumped  # the counts may outgrow these arrays
    for change in read_deltas(store, site, head.chain, COUNTS, 0, head.chain.snapshot):
        counts.apply(change.arrays)
        position = change.position
    if LogPosition(*position) != head.position or counts.questions != head.questions:
        raise DamagedError(f"the counts of version {head.id} end at another update than it names")
    return counts, Rules(synonyms=notes["synonyms"])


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


def recount_renamed(
    counts: Counts, ledger: Ledger, position: LogPosition, old: Rules, new: Rules
) -> None:
    """Move the counts from one set of synonyms to another, through the questions that differ."""
    renamed = {tag for tag, _ in old.chain_ends.items() ^ new.chain_ends.items()}
    entries = chain.from_iterable(ledger.as_of(position))
    for batch in batches(entry for _, entry in entries if not renamed.isdisjoint(entry.tags)):
        counts.fold(counted_entries(batch, old), counted_entries(batch, new))
