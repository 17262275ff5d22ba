"""The message bus: Kafka in production, SQLite when embedded."""

from tagloop.bus.feed import GAP_REASONS, Batch, Feed, Gap, lag
from tagloop.bus.port import MAX_RECORD_BYTES, Bus, Extent, Message, Partition, Position, Record
from tagloop.bus.reader import TopicReader
from tagloop.settings import Settings

__all__ = [
    "GAP_REASONS",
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
    "lag",
    "open_bus",
]


def open_bus(settings: Settings, *, scratch: bool = False) -> Bus:
    """Return the bus that the settings select. It connects on first use.

    With `scratch`, an embedded bus does not wait for the disk, so a power cut may lose events.
    """
    if settings.kafka:
        from tagloop.bus.kafka.bus import KafkaBus

        return KafkaBus(settings)
    from tagloop.bus.sqlite.bus import SqliteBus

    return SqliteBus(settings, durable=not scratch)
