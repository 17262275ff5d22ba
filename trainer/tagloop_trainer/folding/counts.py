"""A site's counts in the trainer's memory, with what they are counts of."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import msgspec

from tagloop.errors import DamagedError
from tagloop.ledger import Ledger, LogPosition, Update
from tagloop.methods.interface import Arrays, Counts, LiveMethod
from tagloop.registry.blobs import COUNTS, read_blob, read_deltas
from tagloop.registry.manifest import Manifest
from tagloop.rules import Rules
from tagloop_trainer.folding.recount import batches, counted_entries


class SnapshotNotes(msgspec.Struct):
    position: LogPosition
    synonyms: dict[str, str]


@dataclass
class WorkingCounts:
    """The counts of the ledger as it stood at `position`, under the synonyms of `rules`."""

    counts: Counts
    position: LogPosition
    rules: Rules
    version: str | None = None  # the tip of the stored chain that equals them, if one does
    has_removed: bool = False  # whether a question has left since they were last published

    @classmethod
    def load(cls, ledger: Ledger, manifest: Manifest, method: LiveMethod) -> Self:
        store, site, stored = ledger.store, ledger.site, manifest.chain
        dumped, notes = read_blob(store, site, stored.snapshot, COUNTS, SnapshotNotes)
        counts, position = method.load_counts(dumped), notes.position
        del dumped  # The counts may outgrow these arrays.
        for arrays, delta in read_deltas(store, site, stored, COUNTS, 0, stored.snapshot):
            counts.apply(arrays)
            position = delta.position
        if position != manifest.position or counts.questions != manifest.questions:
            raise DamagedError(f"the counts of version {manifest.id} are not those that it names")
        return cls(counts, position, Rules(synonyms=notes.synonyms), stored.tip)

    def fold(self, updates: list[Update], end: LogPosition) -> Arrays:
        """Fold the updates that lead to `end`, and return the delta."""
        self.version, self.position = None, end
        # Withdrawn tags count as a removal, since deleting that question later logs nothing.
        self.has_removed |= any(update.new is None for update in updates)
        return self.counts.fold(
            counted_entries((update.old for update in updates), self.rules),
            counted_entries((update.new for update in updates), self.rules),
        )

    def rename(self, ledger: Ledger, rules: Rules) -> None:
        """Change to other synonyms, by recounting the questions that they affect."""
        old, self.rules, self.version = self.rules, rules, None
        renamed = {tag for tag, _ in old.chain_ends.items() ^ rules.chain_ends.items()}
        entries = chain.from_iterable(ledger.as_of(self.position))
        for batch in batches(entry for _, entry in entries if not renamed.isdisjoint(entry.tags)):
            self.counts.fold(counted_entries(batch, old), counted_entries(batch, rules))
