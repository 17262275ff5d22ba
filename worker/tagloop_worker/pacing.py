"""How many records a worker takes at once, and how long it waits for a model."""

import time
from math import inf

from tagloop.errors import UnavailableError
from tagloop.ledger.sizes import MAX_STEP_BYTES

MAX_BATCH_RECORDS = 1000
MAX_ENCODED = 100  # questions in a batch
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

    def encode(self, questions: int) -> None:
        """Count questions that an encoder is about to read, so that no batch takes long."""
        self.use(questions * MAX_STEP_BYTES // MAX_ENCODED)

    def shrink(self) -> None:
        self.limit = max(1, self._records // 4)

    def grow(self) -> None:
        """Double the limit, unless a batch like the last one would then be too large."""
        is_near = 2 * self._used > self._allowed
        self.limit = self._records if is_near else min(MAX_BATCH_RECORDS, 2 * self.limit)


class Patience:
    """Waits out a model's trouble once. Waiting holds up other sites, so it is soon given up."""

    def __init__(self) -> None:
        self._first = self._latest = -inf

    def wait_for(self, trouble: str) -> None:
        """Raise `UnavailableError`, so that the batch is served again, unless time is up."""
        now = time.monotonic()
        if now - self._latest > CALM_SECONDS:
            self._first = now
        self._latest = now
        if now - self._first < WAIT_SECONDS:
            raise UnavailableError(trouble)
