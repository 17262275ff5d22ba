"""Questions that are stored and await their answer, on a waitlist for each site and partition."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from tagloop.store import SHARED, Store, Table, Transaction

_WAITLISTS = Table(SHARED, "waitlists")


class Waitlist(NamedTuple):
    partition: int  # of the questions topic
    site: str


class Ticket(msgspec.Struct, array_like=True, gc=False):
    """Stands for one question event. The text stays in the entry, where edits and deletions go."""

    id: str
    offset: int
    is_repeat: bool  # The bus has its prediction from before the store stepped back.


class Span(NamedTuple):
    """A waitlist holds the tickets with numbers from `first` up to, but without, `end`."""

    first: int
    end: int
    answered_before: int  # an offset of the partition


_unpack_ticket = msgspec.msgpack.Decoder(Ticket).decode


class Waitlists:
    """A change to a waitlist commits only if that still has the span that the caller gives."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def spans(self) -> dict[Waitlist, Span]:
        """Every waitlist that has a ticket."""
        keys = self._store.keys(_WAITLISTS)
        places = (key.partition("/") for key in keys)
        return {
            Waitlist(int(partition), site): msgspec.json.decode(value, type=Span)
            for (partition, _, site), value in zip(
                places, self._store.get(_WAITLISTS, keys), strict=True
            )
            if value
        }

    def length(self) -> int:
        """How many questions wait in all the waitlists."""
        return sum(span.end - span.first for span in self.spans().values())

    def front(self, waitlist: Waitlist, span: Span, limit: int) -> list[Ticket | None]:
        """The oldest tickets, with None for one that went when its site was deleted."""
        keys = _ticket_keys(waitlist, span.first, min(limit, span.end - span.first))
        stored = self._store.get(_tickets(waitlist), keys)
        return [_unpack_ticket(value) if value else None for value in stored]

    def join(
        self,
        transaction: Transaction,
        waitlist: Waitlist,
        span: Span | None,
        tickets: Sequence[Ticket],
    ) -> Span:
        """Put tickets, ordered by offset, at the end of a waitlist that may be empty."""
        first, end, answered_before = span or (0, 0, tickets[0].offset)
        keys, values = (
            _ticket_keys(waitlist, end, len(tickets)),
            map(msgspec.msgpack.encode, tickets),
        )
        transaction.put(_tickets(waitlist), dict(zip(keys, values, strict=True)))
        longer = Span(first, end + len(tickets), min(answered_before, tickets[0].offset))
        _replace(transaction, waitlist, span, longer)
        return longer

    def leave(
        self,
        transaction: Transaction,
        waitlist: Waitlist,
        span: Span,
        front: Sequence[Ticket | None],
    ) -> Span | None:
        """Take the oldest tickets out of a waitlist. None says that it is then empty."""
        transaction.remove(_tickets(waitlist), _ticket_keys(waitlist, span.first, len(front)))
        first, last = span.first + len(front), front[-1]
        answered_before = last.offset + 1 if last else span.answered_before
        shorter = Span(first, span.end, answered_before) if first < span.end else None
        _replace(transaction, waitlist, span, shorter)
        return shorter


def _replace(
    transaction: Transaction, waitlist: Waitlist, old: Span | None, new: Span | None
) -> None:
    key = f"{waitlist.partition}/{waitlist.site}"
    transaction.expect(_WAITLISTS, {key: msgspec.json.encode(old) if old else None})
    if new:
        transaction.put(_WAITLISTS, {key: msgspec.json.encode(new)})
    else:
        transaction.remove(_WAITLISTS, [key])


def _tickets(waitlist: Waitlist) -> Table:
    return Table(waitlist.site, "tickets")


def _ticket_keys(waitlist: Waitlist, first: int, count: int) -> list[str]:
    return [f"{waitlist.partition}/{number}" for number in range(first, first + count)]
