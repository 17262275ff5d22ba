"""The oldest questions of a waitlist, as their entries have them now."""

from collections.abc import Sequence

from tagloop.ledger import Ledger
from tagloop.ledger.compression import text_size
from tagloop.ledger.sizes import MAX_STEP_BYTES, keys_that_fit
from tagloop.waitlists import Ticket
from tagloop_worker.site_batch import SiteBatch


class Front:
    """Takes as many of the tickets as have their text fit into one step, and at least one."""

    def __init__(self, ledger: Ledger, tickets: Sequence[Ticket | None]) -> None:
        self._ledger = ledger
        ids = [ticket.id for ticket in tickets if ticket]
        writes = ledger.write_batch(keys_that_fit(ledger.store, ledger.tables.questions, ids))
        self.batch = SiteBatch(writes)
        self.tickets: list[Ticket | None] = []
        self.repeats: set[int] = set()  # places in the batch, of questions to get no second event
        self.gone: list[str] = []  # the ids of deleted or expired questions, to get an empty one
        size = 0
        for ticket in tickets:
            if size > MAX_STEP_BYTES or (ticket and ticket.id not in writes.entries):
                break
            self.tickets.append(ticket)
            if ticket and (text := writes.entries[ticket.id].text):
                size += text_size(text)
                if ticket.is_repeat:
                    self.repeats.add(len(self.batch.ids))
                self.batch.ask_stored(ticket.id)
            elif ticket and not ticket.is_repeat:
                self.gone.append(ticket.id)

    def read_again(self) -> None:
        """Take in what another writer has done to the questions since they were answered."""
        self.batch = SiteBatch(self._ledger.write_batch(ids := self.batch.ids))
        for id in ids:
            self.batch.ask_stored(id)
