"""The oldest questions of a waitlist, as their entries have them now."""

from collections.abc import Sequence

from tagloop.ledger import Ledger
from tagloop.ledger.compression import text_size
from tagloop.ledger.sizes import MAX_STEP_BYTES, keys_that_fit
from tagloop.predictor import Answer, Predictor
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
        size = 0
        for ticket in tickets:
            if size > MAX_STEP_BYTES or (ticket and ticket.id not in writes.entries):
                break
            self.tickets.append(ticket)
            if ticket and (text := writes.entries[ticket.id].text):
                size += text_size(text)
                self.batch.ask_stored(ticket.id)

    def publishable(self, answers: Sequence[Answer], predictor: Predictor) -> list[Answer]:
        """Given the batch's answers, those to publish. A question that is gone has an empty one."""
        by_id = dict(zip(self.batch.ids, answers, strict=True))
        return [
            by_id.get(ticket.id) or predictor.no_answer(ticket.id)
            for ticket in self.tickets
            if ticket and not ticket.is_repeat
        ]

    def read_again(self) -> None:
        """Take in what another writer has done to the questions since they were answered."""
        self.batch = SiteBatch(self._ledger.write_batch(ids := self.batch.ids))
        for id in ids:
            self.batch.ask_stored(id)
