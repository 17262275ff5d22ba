"""The tags that a site ignores, as far as the ledger needs to know them.

An entry keeps its ignored tags, and so is never lost. But while it has no others, its question is
unconfirmed: it can be reviewed, and its first prediction waits for a real confirmation.
"""

from collections.abc import Sequence
from functools import lru_cache

import msgspec

from tagloop.ledger.entry import Entry
from tagloop.store import Table, Transaction
from tagloop.tags import TagSet, tag_key

IGNORED = "ignored"  # the only key of `ignored_table`, absent while no tag is ignored


def ignored_table(site: str) -> Table:
    return Table(site, "ignored")


def write_ignored(transaction: Transaction, site: str, patterns: Sequence[str]) -> None:
    if patterns:
        transaction.put(ignored_table(site), {IGNORED: msgspec.json.encode(patterns)})
    else:
        transaction.remove(ignored_table(site), [IGNORED])


class IgnoredTags:
    def __init__(self, stored: bytes | None) -> None:
        self.stored = stored
        self._tags = _decode(stored) if stored else None

    def confirms(self, tags: Sequence[str]) -> bool:
        """Whether any of the tags is not ignored."""
        if self._tags is None:
            return bool(tags)
        return any(tag_key(tag) not in self._tags for tag in tags)

    def is_unconfirmed(self, entry: Entry) -> bool:
        return bool(entry.text) and not (entry.tags and self.confirms(entry.tags))


@lru_cache(maxsize=1024)
def _decode(stored: bytes) -> TagSet:
    return TagSet(msgspec.json.decode(stored, type=list[str]))
