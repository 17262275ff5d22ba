"""Questions that are stored and still await their answer, in a line for each site and partition."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from tagloop.store import SHARED, Store, Table, Transaction

_LINES = Table(SHARED, "lines")


class Line(NamedTuple):
    partition: int  # of the questions topic
    site: str


class Ticket(msgspec.Struct, array_like=True, gc=False):
    """Stands for one question event. The text stays in the entry, where edits and deletions go."""

    id: str
    offset: int
    is_repeat: bool  # The bus has its prediction from before the store stepped back.


class Span(NamedTuple):
    """A line holds the tickets with numbers from `first` up to, but without, `end`."""

    first: int
    end: int
    answered_before: int  # an offset of the partition


_unpack_ticket = msgspec.msgpack.Decoder(Ticket).decode


class Lines:
    """A change to a line commits only if the line still has the span that the caller gives."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def spans(self) -> dict[Line, Span]:
        """Every line that has a ticket."""
        keys = self._store.keys(_LINES)
        places = (key.partition("/") for key in keys)
        return {
            Line(int(partition), site): msgspec.json.decode(value, type=Span)
            for (partition, _, site), value in zip(
                places, self._store.get(_LINES, keys), strict=True
            )
            if value
        }

    def length(self) -> int:
        """How many questions wait in all the lines."""
        return sum(span.end - span.first for span in self.spans().values())

    def front(self, line: Line, span: Span, limit: int) -> list[Ticket | None]:
        """The oldest tickets, with None for one that went when its site was deleted."""
        keys = _ticket_keys(line, span.first, min(limit, span.end - span.first))
        stored = self._store.get(_tickets(line), keys)
        return [_unpack_ticket(value) if value else None for value in stored]

    def join(
        self, transaction: Transaction, line: Line, span: Span | None, tickets: Sequence[Ticket]
    ) -> Span:
        """Put tickets, in the order of their offsets, at the end of a line that may be empty."""
        first, end, answered_before = span or (0, 0, tickets[0].offset)
        keys, values = _ticket_keys(line, end, len(tickets)), map(msgspec.msgpack.encode, tickets)
        transaction.put(_tickets(line), dict(zip(keys, values, strict=True)))
        longer = Span(first, end + len(tickets), min(answered_before, tickets[0].offset))
        _replace(transaction, line, span, longer)
        return longer

    def leave(
        self, transaction: Transaction, line: Line, span: Span, front: Sequence[Ticket | None]
    ) -> Span | None:
        """Take the oldest tickets out of a line. None says that it is then empty."""
        transaction.remove(_tickets(line), _ticket_keys(line, span.first, len(front)))
        first, last = span.first + len(front), front[-1]
        answered_before = last.offset + 1 if last else span.answered_before
        shorter = Span(first, span.end, answered_before) if first < span.end else None
        _replace(transaction, line, span, shorter)
        return shorter


def _replace(transaction: Transaction, line: Line, old: Span | None, new: Span | None) -> None:
    key = f"{line.partition}/{line.site}"
    transaction.expect(_LINES, {key: msgspec.json.encode(old) if old else None})
    if new:
        transaction.put(_LINES, {key: msgspec.json.encode(new)})
    else:
        transaction.remove(_LINES, [key])


def _tickets(line: Line) -> Table:
    return Table(line.site, "tickets")


def _ticket_keys(line: Line, first: int, count: int) -> list[str]:
    return [f"{line.partition}/{number}" for number in range(first, first + count)]
