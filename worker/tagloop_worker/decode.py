"""Decodes records into changes, site by site. A record that cannot be used is rejected."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tagloop.admission import admit_site
from tagloop.bus import Batch, Message, Record
from tagloop.events import (
    EventError,
    encode_rejection,
)
from tagloop.ledger import SITES, Change, SiteLimitError, register_site
from tagloop.ledger.entry import TIMESTAMP, TOPIC
from tagloop.records import QUESTION as QUESTION
from tagloop.records import decode_record
from tagloop.settings import Settings
from tagloop.store import Store

SECONDS_BETWEEN_SEARCHES = 1.0  # Looking for an empty site among a thousand takes a while.


@dataclass
class DecodedBatch:
    """One poll's records, decoded."""

    changes: dict[str, list[Change]] = field(default_factory=lambda: defaultdict(list))
    # None stands for an unknown site that has only deletions, whose markers are kept without it.
    site_tokens: dict[str, bytes | None] = field(default_factory=dict)
    rejections: list[Message] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)  # one for each rejection, for the metrics
    tombstones: int = 0
    size: int = 0  # the bytes of the records that became changes

    def reject(self, record: Record, error: EventError) -> None:
        rejection = encode_rejection(
            str(error),
            record.value or b"",
            topic=record.topic,
            partition=record.partition,
            offset=record.offset,
            key=record.key,
        )
        self.rejections.append((None, rejection))
        self.reasons.append(error.field)


class Decoder:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._max_sites = settings.max_sites
        self._questions_topic = settings.topics.questions
        self._site_tokens: dict[str, bytes] = {}
        self._next_search = 0.0

    def decode(self, batches: Sequence[Batch]) -> DecodedBatch:
        decoded = self._decode(batches, {})
        if refused := self._admit(decoded):
            decoded = self._decode(batches, refused)
        decoded.site_tokens = {site: self._site_tokens.get(site) for site in decoded.changes}
        return decoded

    def readmit(self, decoded: DecodedBatch) -> bool:
        """Register again any site that was deleted since. False if there is no room for one."""
        for site in decoded.changes:
            self._site_tokens.pop(site, None)
        if self._admit(decoded):
            return False
        decoded.site_tokens = {site: self._site_tokens.get(site) for site in decoded.changes}
        return True

    def _decode(self, batches: Sequence[Batch], refused: dict[str, EventError]) -> DecodedBatch:
        decoded = DecodedBatch()
        changes = decoded.changes
        for batch in batches:
            for record in batch.records:
                if record.value is None:
                    decoded.tombstones += 1
                    continue
                try:
                    site, change = decode_record(record, self._questions_topic)
                except EventError as error:
                    decoded.reject(record, error)
                    continue
                decoded.size += len(record.value)
                if site in refused and not change.deleted:
                    decoded.reject(record, refused[site])
                else:
                    changes[site].append(change)
        if len(batches) > 1:
            for site_changes in changes.values():
                site_changes.sort(key=_as_published)
        return decoded

    def _admit(self, decoded: DecodedBatch) -> dict[str, EventError]:
        """Register the batch's new sites, and return those that are past the limit."""
        store, refused = self._store, dict[str, EventError]()
        sites = [site for site in decoded.changes if site not in self._site_tokens]
        limit = EventError("site", f"a new site is over the limit of {self._max_sites:,} sites")
        for site, token in zip(sites, store.get(SITES, sites) if sites else (), strict=True):
            if token:
                self._site_tokens[site] = token
            elif all(change.deleted for change in decoded.changes[site]):
                continue
            elif not refused and (token := self._register(site, decoded)):
                self._site_tokens[site] = token
            else:
                refused[site] = limit
        return refused

    def _register(self, site: str, decoded: DecodedBatch) -> bytes | None:
        may_search = time.monotonic() >= self._next_search
        try:
            if may_search:
                return admit_site(self._store, site, self._max_sites, spare=decoded.changes)
            return register_site(self._store, site, self._max_sites)
        except SiteLimitError:
            if may_search:
                self._next_search = time.monotonic() + SECONDS_BETWEEN_SEARCHES
            return None


def _as_published(change: Change) -> tuple[int, int]:
    """The ledger does not mind the order, but a prediction sees only what came before it."""
    return change.stamp[TIMESTAMP], change.stamp[TOPIC]
