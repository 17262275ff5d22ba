"""The message bus: Kafka in production, SQLite when embedded."""

from typing import TYPE_CHECKING

from tagloop.bus.feed import Batch, Feed, Gap, lag
from tagloop.bus.port import MAX_RECORD_BYTES, Bus, Extent, Message, Partition, Position, Record
from tagloop.bus.reader import TopicReader
from tagloop.bus.topics import Topics

if TYPE_CHECKING:
    from tagloop.settings import Settings

__all__ = [
    "MAX_RECORD_BYTES",
    "Batch",
    "Bus",
    "Extent",
    "Feed",
    "Gap",
    "Message",
    "Partition",
    "Position",
    "Record",
    "TopicReader",
    "Topics",
    "lag",
    "open_bus",
]


def open_bus(settings: "Settings", *, scratch: bool = False) -> Bus:
    """The bus that the settings select. It connects on first use.

    An embedded bus that is `scratch` does not wait for the disk.
    """
    if settings.kafka:
        from tagloop.bus.kafka import KafkaBus

        return KafkaBus(settings)
    from tagloop.bus.sqlite import SqliteBus

    return SqliteBus(settings, durable=not scratch)
