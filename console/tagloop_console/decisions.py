"""Moderators' decisions, of which the store accepts only those about a question as it now stands.

An accepted decision is stored together with its event, which is then published. If the console
dies in between, whichever console next finds the event publishes it.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tagloop.audit.report import mistagged_key
from tagloop.audit.stored import dismiss_in
from tagloop.bus import Bus
from tagloop.errors import ConflictError, UnavailableError
from tagloop.events import event_key
from tagloop.ledger import SITES, Entry, list_sites, site_token
from tagloop.ledger.entry import AT
from tagloop.store import SHARED, Store, Table, Transaction
from tagloop.tags import tag_key
from tagloop_console.current import revision

RECENT = 30  # how many of a moderator's decisions are listed, and can be undone
KEPT_SECONDS = 30 * 86_400
_SECONDS_TO_WAIT = 4
_UNSENT = Table(SHARED, "unsent-decisions")

type Tags = tuple[str, ...]


class Moderator(NamedTuple):
    name: str | None  # the token's name
    account: str  # whose list of recent decisions this is


class Decision(msgspec.Struct, frozen=True, omit_defaults=True):
    """The tags that a moderator gave a question. An undo is a decision too."""

    key: str  # chosen by the page, so that a request may be sent twice
    id: str
    tags: Tags
    shown: Tags  # the tags that the moderator saw the question have on its site
    added: Tags
    removed: Tags
    before: Tags = ()  # the confirmed tags that it replaced
    by: str | None = None
    at: float = 0.0
    undoes: str | None = None
    undone_by: str | None = None

    def event(self, site: str) -> bytes:
        fields = msgspec.to_builtins(self)
        fields.pop("before", None)
        key = fields.pop("key")
        return msgspec.json.encode({"site": site, **fields, "source": "console", "decision": key})


def refusal_to_undo(decision: Decision, entry: Entry, latest: Decision | None) -> str | None:
    """Why a decision can no longer be undone, if so. `latest` is the last about its question."""
    if decision.undone_by:
        return "it is already undone"
    if not entry.text:
        return "the question has been deleted"
    is_superseded = latest and latest.key != decision.key and not latest.undoes
    if is_superseded or set(map(tag_key, entry.tags)) != set(map(tag_key, decision.tags)):
        return f"it has changed since, and now has {', '.join(entry.tags) or 'no tags'}"
    return None


@dataclass(frozen=True)
class _Records:
    """A site's table holds each question's latest decision, and each moderator's recent ones."""

    store: Store
    site: str

    @property
    def table(self) -> Table:
        return Table(self.site, "decisions")

    def read(self, keys: Sequence[str]) -> tuple[dict[str, bytes | None], list[list[Decision]]]:
        stored = self.store.get(self.table, keys)
        lists = [msgspec.json.decode(each or b"[]", type=list[Decision]) for each in stored]
        return dict(zip(keys, stored, strict=True)), lists

    def write(self, transaction: Transaction, lists: dict[str, list[Decision]], now: float) -> None:
        """Put these lists, and drop a few that nobody has touched for a long time."""
        ages = Table(self.site, "decision-times")
        old = [key for key, _ in self.store.lowest(ages, 10, at_most=now - KEPT_SECONDS)]
        transaction.remove(self.table, old)
        transaction.unrank(ages, old)
        transaction.put(self.table, {key: msgspec.json.encode(each) for key, each in lists.items()})
        transaction.rank(ages, dict.fromkeys(lists, now))


class Decisions:
    """`entry_of` gives a site's question as it stands, with all that the bus has on it."""

    def __init__(
        self, store: Store, bus: Bus, topic: str, entry_of: Callable[[str, str], Entry]
    ) -> None:
        self._store = store
        self._bus = bus
        self._topic = topic
        self._entry_of = entry_of
        self._lock = threading.Lock()  # Two threads would publish the same event.

    def recent(self, site: str, moderator: Moderator) -> list[Decision]:
        """The moderator's last decisions, newest first, without the undos."""
        return _Records(self._store, site).read([moderator.account])[1][0]

    def latest(self, site: str, ids: Sequence[str]) -> list[Decision | None]:
        _, lists = _Records(self._store, site).read([f"question:{id}" for id in ids])
        return [each[0] if each else None for each in lists]

    def confirm(
        self, site: str, moderator: Moderator, key: str, id: str, seen: str, tags: Tags, shown: Tags
    ) -> Decision:
        """Give a question these tags, if its revision is still the one that was `seen`."""

        def make(entry: Entry, _: Decision | None) -> Decision:
            if not entry.text:
                raise ConflictError("the question has been deleted")
            if revision(entry) != seen:
                raise ConflictError("the question has changed since it was shown")
            return Decision(key, id, tags, shown, _without(tags, shown), _without(shown, tags))

        return self._decide(site, moderator, key, id, make)

    def undo(self, site: str, moderator: Moderator, key: str, undoes: str) -> Decision:
        """Put back the tags from before one of the moderator's recent decisions."""
        done = next((each for each in self.recent(site, moderator) if each.key == undoes), None)
        if done is None:
            raise ConflictError(f"it is not among your last {RECENT} decisions")

        def make(entry: Entry, latest: Decision | None) -> Decision:
            (now,) = [each for each in self.recent(site, moderator) if each.key == undoes] or [done]
            if reason := refusal_to_undo(now, entry, latest):
                raise ConflictError(reason)
            tags = done.before
            return Decision(key, done.id, tags, done.tags, done.removed, done.added, undoes=undoes)

        return self._decide(site, moderator, key, done.id, make)

    def publish_unsent(self) -> None:
        """Publish the decisions that an outage, or another console's death, has left behind."""
        with self._turn():
            self._publish()

    def _decide(
        self,
        site: str,
        moderator: Moderator,
        key: str,
        id: str,
        make: Callable[[Entry, Decision | None], Decision],
    ) -> Decision:
        """Store and publish what `make` makes of the question, and return the listed decision."""
        records = _Records(self._store, site)
        with self._turn():
            while True:
                # 1. Read the decisions first. Whichever is stored by now is then on the bus too.
                stored, (latest, recent) = records.read([f"question:{id}", moderator.account])
                self._publish()
                for listed in recent:
                    if key in (listed.key, listed.undone_by):
                        return listed
                # 2. Check the request against the question as it stands.
                entry, now = self._entry_of(site, id), time.time()
                decision = make(entry, latest[0] if latest else None)
                if entry.tags_stamp and entry.tags_stamp[AT] >= now * 1e6:
                    raise ConflictError("its tags are dated later than the console's clock")
                decision = replace(decision, before=entry.tags, by=moderator.name, at=now)
                # 3. Store it unless another came first. The next turn publishes and returns it.
                transaction = Transaction()
                transaction.expect(SITES, {site: site_token(self._store, site)})
                transaction.expect(records.table, stored)
                lists = {f"question:{id}": [decision], moderator.account: _with(recent, decision)}
                records.write(transaction, lists, now)
                transaction.put(_UNSENT, {f"{site}\n{key}": decision.event(site)})
                if entry.tags and not decision.undoes:  # A second look needs no third.
                    dismiss_in(transaction, site, mistagged_key(id, decision.tags))
                self._store.commit(transaction)

    def _publish(self) -> None:
        if not (keys := self._store.keys(_UNSENT)):
            return
        sites = list_sites(self._store)  # An event for a deleted site would bring it back.
        events = [(msgspec.json.decode(raw), raw) for raw in self._store.get(_UNSENT, keys) if raw]
        messages = [
            (event_key(event["site"], event["id"]), raw)
            for event, raw in sorted(events, key=lambda pair: pair[0]["at"])
            if event["site"] in sites
        ]
        if messages:
            self._bus.publish({self._topic: messages})
        transaction = Transaction()
        transaction.remove(_UNSENT, keys)
        self._store.commit(transaction)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._lock.acquire(timeout=_SECONDS_TO_WAIT):
            raise UnavailableError("an earlier decision is still waiting for the bus or the store")
        try:
            yield
        finally:
            self._lock.release()


def _without(tags: Tags, others: Tags) -> Tags:
    keys = set(map(tag_key, others))
    return tuple(tag for tag in tags if tag_key(tag) not in keys)


def _with(recent: list[Decision], decision: Decision) -> list[Decision]:
    if decision.undoes is None:
        return [decision, *recent[: RECENT - 1]]
    return [
        replace(each, undone_by=decision.key) if each.key == decision.undoes else each
        for each in recent
    ]
