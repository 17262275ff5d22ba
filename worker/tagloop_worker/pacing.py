"""How many records a worker takes at once, and how long it waits for a model."""

import logging
import time

from tagloop.ledger.sizes import MAX_STEP_BYTES

log = logging.getLogger(__name__)

MAX_BATCH_RECORDS = 5000
PAUSE_SECONDS = 0.5
WAIT_SECONDS = 15.0
CALM_SECONDS = 300.0


class BatchTooLargeError(Exception):
    """The records are about too much stored text, and must be served fewer at a time."""


class BatchSize:
    """Keeps a batch's memory in step with its own bytes, whatever questions its records name."""

    def __init__(self) -> None:
        self.limit = MAX_BATCH_RECORDS  # records for the next poll
        self.start(0, 0)

    def start(self, records: int, own_bytes: int) -> None:
        """Begin to count the stored text that these records call up."""
        self._records, self._allowed, self._used = records, MAX_STEP_BYTES + own_bytes, 0

    def use(self, size: int) -> None:
        """Count text that is about to be read or expanded. A single record may use any amount."""
        self._used += size
        if self._used > self._allowed and self._records > 1:
            raise BatchTooLargeError

    def shrink(self) -> None:
        self.limit = max(1, self._records // 4)

    def grow(self) -> None:
        """Double the limit, unless a batch like the last one would then be too large."""
        is_near = 2 * self._used > self._allowed
        self.limit = self._records if is_near else min(MAX_BATCH_RECORDS, 2 * self.limit)


class Patience:
    """Waits out the trouble of a site's model once, so that a lasting one delays few answers."""

    def __init__(self) -> None:
        self._troubles: dict[str, tuple[float, float]] = {}  # each site's first and latest
        self._pauses: dict[str, float] = {}  # until when

    def waits_out(self, site: str, trouble: str) -> bool:
        """Whether the site's questions should be tried again after a pause, or time is up."""
        now = time.monotonic()
        first, latest = self._troubles.get(site, (now, now))
        if first == now or now - latest > CALM_SECONDS:
            log.warning("site %r: its questions wait, since %s", site, trouble)
            first = now
        self._troubles[site] = first, now
        if now - first >= WAIT_SECONDS:
            return False
        self._pauses[site] = now + PAUSE_SECONDS
        return True

    def is_pausing(self, site: str) -> bool:
        return site in self._pauses and time.monotonic() < self._pauses[site]
