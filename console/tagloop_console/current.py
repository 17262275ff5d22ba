"""A site's questions as they will stand once the workers have read all that is on the bus.

The ledger lags behind the bus. Going by it alone, a moderator could overwrite tags that were sent
a moment before, or be shown again a question that has just been settled.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import orjson

from tagloop.ledger import Entry, Ledger
from tagloop.ledger.entry import merge
from tagloop.ledger.ignored import IgnoredTags
from tagloop.tags import tag_key
from tagloop_console.unread import Changes

OPEN, CONFIRMED, DELETED, UNKNOWN = STATES = ("open", "confirmed", "deleted", "unknown")


@dataclass(frozen=True)
class CurrentQuestions:
    """Made for one request. `unread` must have been read from the bus just before."""

    ledger: Ledger
    unread: Changes

    @cached_property
    def ignored(self) -> IgnoredTags:
        return self.ledger.ignored()

    def get(self, ids: Sequence[str]) -> list[Entry]:
        stored = zip(ids, self.ledger.get(ids), strict=True)
        return [reduce(merge, self.unread.get(id, ()), entry) for id, entry in stored]

    def state(self, entry: Entry) -> str:
        if not entry.text:
            return DELETED if entry.deleted else UNKNOWN
        return CONFIRMED if self.ignored.confirms(entry.tags) else OPEN


def revision(entry: Entry) -> str:
    """A name for the text and the tags together, which changes whenever either does."""
    tags = orjson.dumps(sorted(map(tag_key, entry.tags)))
    return hashlib.blake2b(tags + entry.text, digest_size=8).hexdigest()
