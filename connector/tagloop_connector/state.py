"""The connector's part of the store, and the one commit through which all its work goes."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from tagloop.bus import Bus, Message
from tagloop.errors import UnavailableError
from tagloop.events import Confirmation, QuestionEvent, encode_event, event_key
from tagloop.ledger import UNKNOWN, Change, Ledger
from tagloop.present_tags import write_present_tags
from tagloop.settings import Settings
from tagloop.store import Store, Table
from tagloop_connector.lease import ConnectorLease
from tagloop_connector.tracking import Bookmark, Tracked

URGENT = -(2.0**52)  # a place in the queue of visits that is ahead of all others
_ALL = 2**31 - 1
_BOOKMARK = "bookmark"
_encode = msgspec.msgpack.encode
_decode = msgspec.msgpack.Decoder(Tracked).decode


class LeaseLostError(UnavailableError):
    """Another connector has the site, or the site was deleted."""


class ConnectorState:
    """Changes are staged, and take effect together at `commit`."""

    def __init__(self, settings: Settings, store: Store, bus: Bus, site: str) -> None:
        self.site = site
        self.store = store
        self.ledger = Ledger(store, site)
        self._bus = bus
        self._topics = settings.topics
        self._table = Table(site, "connector")
        self._questions = Table(site, "connector-questions")
        self._visits = Table(site, "connector-visits")  # index: ids by when they are to be read
        self._swept = Table(site, "connector-swept")  # index: ids by the last sweep that saw them
        self.lease = ConnectorLease(store, self._table, settings)
        self.bookmark = Bookmark()
        self._clear()

    def load(self) -> None:
        """Go back to what the store has."""
        self._clear()
        (stored,) = self.store.get(self._table, [_BOOKMARK])
        self.bookmark = msgspec.msgpack.decode(stored, type=Bookmark) if stored else Bookmark()

    def get(self, ids: Sequence[str]) -> dict[str, Tracked]:
        """Those of the questions that are tracked."""
        stored = zip(ids, self.store.get(self._questions, ids), strict=True)
        return {id: self._tracked.get(id) or _decode(each) for id, each in stored if each} | {
            id: self._tracked[id] for id in ids if id in self._tracked
        }

    def pages(self) -> Iterator[dict[str, Tracked]]:
        for page in self.store.scan(self._questions):
            yield self.get(list(page))

    def next_visit(self) -> str | None:
        return next((id for id, _ in self.store.lowest(self._visits, 1, at_most=time.time())), None)

    def postponed_visits(self) -> list[str]:
        return [id for id, when in self.store.lowest(self._visits, _ALL) if when > 0]

    def count_visits(self) -> int:
        return self.store.count(self._visits)

    def missed_by_sweep(self) -> list[str]:
        missed = self.store.lowest(self._swept, _ALL, at_most=self.bookmark.sweep - 1)
        return [id for id, _ in missed]

    def put(self, id: str, tracked: Tracked) -> None:
        self._tracked[id] = tracked

    def plan_visit(self, id: str, when: float | None = None) -> None:
        """By default it is due at once, behind newer questions."""
        self._planned[id] = -float(id) if when is None else when

    def end_visit(self, id: str) -> None:
        self._planned[id] = None

    def mark_swept(self, ids: Iterable[str], sweep: int | None) -> None:
        self._sweeps |= dict.fromkeys(ids, sweep)

    def send(self, event: QuestionEvent) -> None:
        is_confirmation = isinstance(event, Confirmation)
        topic = self._topics.confirmations if is_confirmation else self._topics.questions
        self._events[topic].append((event_key(event.site, event.id), encode_event(event)))

    def add_to_history(self, change: Change) -> None:
        self._history.append(change)

    def revive(self, id: str) -> None:
        """Remove the ledger's deletion marker, so that the id can be used again."""
        self._revived.append(id)

    def commit(self) -> None:
        lost = LeaseLostError(f"site {self.site!r} has another connector, or was deleted")
        try:
            if (self._history or self._events) and not self.lease.is_held():
                raise lost
            # 1. What tagloop is told goes first. After a crash it is told again, to no effect.
            if self._history:
                self.ledger.apply(self._history)
            if self._events:
                self._bus.publish(self._events)
            # 2. The position moves together with all that was concluded from it.
            transaction = self.lease.transaction()
            transaction.put(self._table, {_BOOKMARK: _encode(self.bookmark)})
            transaction.put(self._questions, {id: _encode(t) for id, t in self._tracked.items()})
            tags = {id: tracked.tags for id, tracked in self._tracked.items()}
            write_present_tags(transaction, self.site, tags)
            for index, scores in ((self._visits, self._planned), (self._swept, self._sweeps)):
                transaction.unrank(index, [id for id, score in scores.items() if score is None])
                transaction.rank(index, {id: s for id, s in scores.items() if s is not None})
            if self._revived:
                batch = self.ledger.write_batch(self._revived)
                batch.entries |= {id: UNKNOWN for id, old in batch.before.items() if old.deleted}
                batch.write(transaction, time.time())
            if not self.store.commit(transaction):
                raise lost
        finally:
            self._clear()

    def _clear(self) -> None:
        self._tracked: dict[str, Tracked] = {}
        self._planned: dict[str, float | None] = {}
        self._sweeps: dict[str, float | None] = {}
        self._events: dict[str, list[Message]] = defaultdict(list)
        self._history: list[Change] = []
        self._revived: list[str] = []
