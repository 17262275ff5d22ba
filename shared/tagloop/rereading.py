"""Reading a topic again from outside the workers' group, for the commands that repair a site."""

from collections.abc import Iterator, Mapping
from contextlib import closing, suppress

from tagloop.bus import Bus, Partition, Position, Record, TopicReader
from tagloop.events import (
    EventError,
)
from tagloop.ledger import Change
from tagloop.records import decode_record
from tagloop.topics import Topics

type Positions = Mapping[Partition, Position]


def read_topic(
    bus: Bus, topic: str, start: Positions, reached: dict[Partition, Position] | None = None
) -> Iterator[Record]:
    """Yield what a topic holds now, from `start` on. `reached` is then told where it ended."""
    with closing(TopicReader(bus, topic)) as reader:
        reader.seek_to({each: at for each, at in start.items() if each.topic == topic})
        ends = reader.ends()
        while not reader.reached(ends):
            yield from reader.read(0.2, limit=5000)
    if reached is not None:
        reached.update(ends)


class SiteEvents:
    """One site's changes on the input topics. Each call of `read` goes on where the last ended."""

    def __init__(self, bus: Bus, topics: Topics, site: str, start: Positions) -> None:
        self._bus = bus
        self._topics = topics
        self._site = site
        self._positions = dict(start)

    def read(self) -> Iterator[tuple[Record, Change]]:
        for topic in self._topics.inputs:
            for record in read_topic(self._bus, topic, self._positions, self._positions):
                with suppress(EventError):  # A worker has rejected this record, or will.
                    site, change = decode_record(record, self._topics.questions)
                    if site == self._site:
                        yield record, change
