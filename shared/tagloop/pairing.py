"""A store and a bus know each other, so that a role with the wrong one is refused.

The store keeps a record of its bus. The bus has the store's name in the notes on the workers'
mirrored offsets. Either side is recognised by its id or by its address: the id survives a move to
another address, and the address survives a loss of the data.
"""

import logging
import secrets
import socket
import time

import msgspec
from msgspec.structs import replace

from tagloop.bus import Bus, Position
from tagloop.bus.progress import StoreName, read_note
from tagloop.errors import InputError, RefusedError
from tagloop.offsets import Offsets
from tagloop.settings import Settings
from tagloop.store import META, Store, Transaction

log = logging.getLogger(__name__)

_ONE_FOLDER = "the embedded folder"
_ADVICE = "check TAGLOOP_KAFKA and TAGLOOP_REDIS, or run `tagloop pair` if you mean to move"


class StrangerError(RefusedError):
    """The store belongs with another bus, or the bus with another store."""


class Pair(msgspec.Struct, frozen=True):
    """The store's record of itself and its bus."""

    store_id: str
    bus_address: str
    topic_ids: list[str]  # of the input topics
    predecessors: list[str] = []  # the ids of the stores whose place this one has taken
    lost_at: float | None = None  # when the store was found empty, until an operator has seen to it


class Pairing:
    def __init__(self, settings: Settings, store: Store, bus: Bus) -> None:
        self._settings = settings
        self._store = store
        self._bus = bus
        self.bus_address, self.store_address = _addresses(settings)
        self._lost_at: float | None = None
        self._has_seen_record = False

    @property
    def store_is_lost(self) -> bool:
        """As of the last claim."""
        return self._lost_at is not None

    def store_is_still_lost(self) -> bool:
        """As of now, since an operator may have ended the report after the last claim."""
        if self.store_is_lost and (stored := self._stored()):
            self._lost_at = msgspec.json.decode(stored, type=Pair).lost_at
        return self.store_is_lost

    def inspect(self) -> Pair:
        """Return what a worker would record now, writing nothing. Raises StrangerError."""
        return self._judge()[1]

    def claim(self) -> StoreName:
        """Record the pair, and return the name for the notes. Raises StrangerError."""
        while True:
            stored, pair = self._judge()
            if self._record(stored, pair):
                break
        if pair.lost_at and pair.lost_at != self._lost_at:
            log.error(
                "THE STORE WAS LOST: %s no longer has what the workers committed. They rebuild "
                "what the bus still holds. Import a backup for the rest, then run `tagloop pair`",
                self.store_address,
            )
        self._lost_at, self._has_seen_record = pair.lost_at, True
        return StoreName(pair.store_id, self.store_address)

    def force(self) -> None:
        """Pair this store and this bus, whatever either knew, and end a report of a loss."""
        while True:
            others = sorted({name.id for name in self._names_on_the_bus()})
            pair = Pair(secrets.token_hex(8), self.bus_address, self._topic_ids(), others)
            if self._record(self._stored(), pair):
                return

    def take_over_offsets(self) -> None:
        """Let a new store go on from where the old one was, rather than read the bus again."""
        positions = {
            partition: Position(note.topic_id, min(mirror.offset, note.handled))
            for partition, mirror in self._bus.mirrored(self._settings.topics.inputs).items()
            if (note := read_note(mirror))
        }
        if not positions:
            raise InputError("--resume: the bus does not know how far the old store had read")
        transaction = Transaction()
        Offsets(self._store).start_at(transaction, positions)
        if not self._store.commit(transaction):
            raise InputError("--resume: this store has offsets of its own, so leave it out")

    def _judge(self) -> tuple[bytes | None, Pair]:
        # The bus is read first, so that any name on it from this store is already in the record.
        names, topic_ids = self._names_on_the_bus(), self._topic_ids()
        stored = self._stored()
        if stored:
            pair = msgspec.json.decode(stored, type=Pair)
            self._has_seen_record = True
        else:
            read_from = Offsets(self._store).topic_ids()
            is_lost = bool(self._has_seen_record or (names and not read_from))
            lost_at = time.time() if is_lost else None
            pair = Pair(secrets.token_hex(8), "", read_from, [], lost_at)
        self._check_bus(pair, topic_ids)
        newcomers = {name for name in names if name.id not in (pair.store_id, *pair.predecessors)}
        if (
            stored or not self._has_seen_record
        ):  # or else this process has seen its own store being emptied
            self._check_stores(pair, newcomers)
        predecessors = sorted({*pair.predecessors, *(name.id for name in newcomers)})
        if set(topic_ids) - set(pair.topic_ids) or not pair.bus_address:
            pair = replace(pair, bus_address=self.bus_address, topic_ids=topic_ids)
        return stored, replace(pair, predecessors=predecessors)

    def _check_bus(self, pair: Pair, topic_ids: list[str]) -> None:
        if set(pair.topic_ids) & set(topic_ids) or pair.bus_address == self.bus_address:
            return
        if pair.bus_address or (pair.topic_ids and self.bus_address != _ONE_FOLDER):
            raise StrangerError(
                f"the store ({self.store_address}) belongs with "
                f"{pair.bus_address or 'another bus'}, not with {self.bus_address}: {_ADVICE}"
            )

    def _check_stores(self, pair: Pair, names: set[StoreName]) -> None:
        # An offset without a note is taken to be from the kind of store that goes with the bus.
        is_usual = bool(self._settings.kafka) == bool(self._settings.redis)
        for name in names:
            is_unnamed = not name.address and (is_usual or not pair.lost_at)
            if name.address != self.store_address and not is_unnamed:
                raise StrangerError(
                    f"the bus ({self.bus_address}) belongs with "
                    f"{name.address or 'another store'}, not with {self.store_address}: {_ADVICE}"
                )

    def _names_on_the_bus(self) -> set[StoreName]:
        notes = map(read_note, self._bus.mirrored(self._settings.topics.inputs).values())
        return {StoreName(n.store_id, n.store_address) if n else StoreName("", "") for n in notes}

    def _topic_ids(self) -> list[str]:
        return self._bus.topic_ids(self._settings.topics.inputs)

    def _stored(self) -> bytes | None:
        return self._store.get(META, ["pair"])[0]

    def _record(self, stored: bytes | None, pair: Pair) -> bool:
        transaction = Transaction()
        transaction.expect(META, {"pair": stored})
        transaction.put(META, {"pair": (encoded := msgspec.json.encode(pair))})
        return encoded == stored or self._store.commit(transaction)


def _addresses(settings: Settings) -> tuple[str, str]:
    """Of the bus and the store. A folder that holds both may be moved, so it needs no address."""
    if not (settings.kafka or settings.redis):
        return _ONE_FOLDER, _ONE_FOLDER
    folder = f"the folder {settings.data.resolve()} on {socket.gethostname()}"
    return (
        f"Kafka at {settings.kafka}" if settings.kafka else folder,
        f"Redis at {settings.redis_address}" if settings.redis else folder,
    )
