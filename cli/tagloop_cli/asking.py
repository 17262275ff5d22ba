"""Sending a history's untagged rows as questions, for `tagloop import --ask`."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing

from tagloop.bus import Message, open_bus
from tagloop.events import MAX_EVENT_BYTES, QuestionEvent, encode_event, event_key
from tagloop.histories import History, Row
from tagloop.ledger import Ledger
from tagloop.pairing import Pairing
from tagloop.settings import Settings
from tagloop_cli.output import note

BATCH_ROWS, BATCH_CHARACTERS = 1000, 4 << 20


def ask_untagged(
    settings: Settings, ledger: Ledger, histories: Iterable[History], dry_run: bool
) -> int:
    """Publish the untagged rows, for workers to predict as any question. Returns how many."""
    site, topic = ledger.site, settings.topics.questions
    sent = settled = too_large = 0
    rows = (row for history in histories for row in history.untagged_rows())
    with ExitStack() as stack:
        bus = None if dry_run else stack.enter_context(closing(open_bus(settings)))
        if bus:
            Pairing(settings, ledger.store, bus).inspect()
            bus.create_topics([topic])
        for batch in _batches(rows):
            messages: list[Message] = []
            for row, entry in zip(batch, ledger.get([row.id for row in batch]), strict=True):
                # As in an import, a row without a time must not undo any live edit.
                event = encode_event(QuestionEvent(site, row.id, row.content, row.at or 0.0))
                if entry.tags or entry.deleted:
                    settled += 1
                elif len(event) > MAX_EVENT_BYTES:
                    too_large += 1
                else:
                    messages.append((event_key(site, row.id), event))
            if bus:
                bus.publish({topic: messages})
            sent += len(messages)
    if settled:
        note(f"not asked, as the site has tags for them or has deleted them: {settled:,}")
    if too_large:
        note(f"not asked, as they are too large for an event: {too_large:,}")
    if sent and not dry_run:
        note(
            "a running worker (`tagloop up`) answers the questions; see `tagloop tail predictions`"
        )
    return sent


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += len(row.body)
        if len(batch) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
