"""Which questions wait on a waitlist, so that they hold up no other site, and whose turn it is."""

from collections.abc import Collection, Mapping

from tagloop.bus import Bus, Feed, Partition
from tagloop.registry.cache import ModelCache
from tagloop.waitlists import Span, Waitlist, Waitlists
from tagloop_worker.pacing import MAX_BATCH_RECORDS, Patience

SLOW_TURN = 25  # questions for an encoder, which take about a tenth of a second
RECORDS_BETWEEN_TURNS = 20_000  # at most, so that an overloaded worker starves no slow site
GLANCE_SECONDS, FETCH_SECONDS = 0.005, 0.1


class Turns:
    """Keeps the waitlists of a worker's partitions. Reading the bus goes before a slow turn."""

    def __init__(
        self,
        waitlists: Waitlists,
        bus: Bus,
        feed: Feed,
        topic: str,
        models: ModelCache,
        *,
        waits_for_models: bool,
    ) -> None:
        self.spans: dict[Waitlist, Span] = {}  # in the order of their turns
        self.patience = Patience()
        self._waitlists = waitlists
        self._bus = bus
        self._feed = feed
        self._topic = topic
        self._models = models
        self._waits_for_models = waits_for_models
        self._allowance = SLOW_TURN
        self._records = self._records_since_turn = self._polls_since_turn = 0

    @property
    def waiting(self) -> int:
        return sum(span.end - span.first for span in self.spans.copy().values())

    def reload(self, assigned: Collection[Partition]) -> None:
        """Read the waitlists again, since partitions may have moved or the store stepped back."""
        stored = self._waitlists.spans()
        if stored:
            # A topic that is made anew may have fewer partitions, which then share the waitlists.
            count = len(self._bus.extents([self._topic], partial=True)) or 1
            stored = {
                waitlist: span
                for waitlist, span in stored.items()
                if Partition(self._topic, waitlist.partition % count) in assigned
            }
        self.spans = {
            waitlist: stored[waitlist] for waitlist in self.spans if waitlist in stored
        } | stored
        self.note({})

    def note(self, committed: Mapping[Waitlist, Span | None]) -> None:
        """Take in what a commit has made of some waitlists."""
        for waitlist, span in committed.items():
            if span:
                self.spans[waitlist] = span
            else:
                del self.spans[waitlist]
        latest_first = sorted(self.spans.items(), key=lambda each: -each[1].answered_before)
        self._feed.unanswered = {
            Partition(self._topic, waitlist.partition): span.answered_before
            for waitlist, span in latest_first
        }

    def longest_poll(self, timeout: float) -> float:
        """While questions wait, a poll only takes what is there, or known to be on its way."""
        if not self.spans:
            return timeout
        is_idle = all(map(self._must_wait, {waitlist.site for waitlist in self.spans}))
        return min(timeout, FETCH_SECONDS if is_idle or self._feed.is_behind() else GLANCE_SECONDS)

    def begin(self, records: int) -> None:
        """Begin a step, whose poll has brought this many records."""
        self._allowance, self._records = SLOW_TURN, records
        self._records_since_turn += records
        self._polls_since_turn += 1

    def answers_at_once(self, site: str, questions: int) -> bool:
        """Whether a site's questions are answered with their batch, and not put on a waitlist."""
        if self._must_wait(site):
            return False
        if not self._is_slow(site):
            return True
        if self.spans or questions > self._allowance or self._feed.is_behind():
            return False
        self._allowance -= questions
        return True

    def next(self) -> tuple[Waitlist, int] | None:
        """The waitlist whose turn it is, if any, and how many of its questions to answer."""
        for waitlist in self.spans:
            if self._must_wait(waitlist.site):
                continue
            is_slow = self._is_slow(waitlist.site)
            if is_slow and not self._has_time():
                continue
            if is_slow:
                self._records_since_turn = self._polls_since_turn = 0
            self.spans[waitlist] = self.spans.pop(waitlist)
            return waitlist, SLOW_TURN if is_slow else MAX_BATCH_RECORDS
        return None

    def _has_time(self) -> bool:
        if not self._records or self._records_since_turn >= RECORDS_BETWEEN_TURNS:
            return True
        # The first poll after a turn may bring only what had been fetched before it.
        return self._polls_since_turn > 1 and not self._feed.is_behind()

    def _must_wait(self, site: str) -> bool:
        is_loading = not self._waits_for_models and self._models.is_loading(site)
        return is_loading or self.patience.is_pausing(site)

    def _is_slow(self, site: str) -> bool:
        live = self._models.get(site)
        return bool(live and live.ruled.has_encoder)
