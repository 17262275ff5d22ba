"""Playing a history through the real bus, worker, store and trainer, on scratch storage."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import orjson

from tagloop.bus import TopicReader, open_bus
from tagloop.events import DEFAULT_SITE, MAX_EVENT_BYTES
from tagloop.histories import Row
from tagloop.settings import Settings
from tagloop.store import open_store
from tagloop_trainer.trainer import Trainer
from tagloop_worker.worker import Worker

STALENESS = 0.02  # the share of the history so far that may be asked between two folds


class ReplayedQuestion(NamedTuple):
    chosen: list[str] | None  # None if the question was too large for an event
    true: Sequence[str]


def replay(
    settings: Settings,
    history: Sequence[Row],
    *,
    site: str = DEFAULT_SITE,
    delay: int = 0,
    fold_every: int = 200,
    learn_from: int | None = None,
    keep: bool = False,
) -> Iterator[ReplayedQuestion]:
    """Ask each question, and confirm it `delay` questions later, up to the first `learn_from`.

    The roles take turns, so that the outcome does not depend on the machine's speed.
    """
    topics, ids = settings.topics, _distinct_ids(history)
    learnable = len(history) if learn_from is None else learn_from
    with ExitStack() as stack:
        store = stack.enter_context(closing(open_store(settings, scratch=not keep)))
        bus = stack.enter_context(closing(open_bus(settings, scratch=True)))
        bus.create_topics(topics)
        worker = stack.enter_context(closing(Worker(settings, bus, store, grouped=False)))
        trainer = stack.enter_context(Trainer(store, settings))
        predictions = stack.enter_context(closing(TopicReader(bus, topics.predictions)))

        def send(topic: str, numbers: range, fields: Callable[[Row], dict[str, Any]]) -> None:
            events = ({"site": site, "id": ids[n], **fields(history[n])} for n in numbers)
            values = map(orjson.dumps, events)
            bus.publish(
                {topic: [(None, value) for value in values if len(value) <= MAX_EVENT_BYTES]}
            )
            while worker.step(timeout=0):
                pass
            worker.empty_waitlists()

        asked = confirmed = 0
        while asked < len(history):
            size = max(1, min(int(asked * STALENESS), fold_every))
            numbers = range(asked, min(asked + size, len(history)))
            send(topics.questions, numbers, lambda row: row.content.given())
            chosen: dict[str, list[str]] = {}
            while records := predictions.read(timeout=0):
                events = [orjson.loads(record.value or b"") for record in records]
                chosen |= {event["id"]: event["tags"] for event in events}
            yield from (ReplayedQuestion(chosen.get(ids[n]), history[n].tags) for n in numbers)
            asked = numbers.stop

            due = range(confirmed, min(asked - delay, learnable))
            if due:
                send(topics.confirmations, due, lambda row: {"tags": row.tags})
                trainer.step(wait_for_refits=True)
                worker.models.refresh(wait=True)
                confirmed = due.stop


def _distinct_ids(history: Sequence[Row]) -> list[str]:
    """The rows' own ids, so that kept data fits the site. Each row is a question, even a repeat."""
    first_rows: dict[str, int] = {}
    return [
        row.id if first_rows.setdefault(row.id, number) == number else f"repeat:{number}"
        for number, row in enumerate(history)
    ]
