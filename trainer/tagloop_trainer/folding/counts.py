"""A site's counts in the trainer's memory, with what they are counts of."""

from dataclasses import dataclass, field
from itertools import batched, chain
from typing import Self

from tagloop.errors import DamagedError
from tagloop.ledger import Ledger, LogPosition, Update
from tagloop.ledger.ledger import Page
from tagloop.methods.interface import Arrays, Counts, LiveMethod
from tagloop.registry.blobs import COUNTS, SnapshotNotes, read_blob, read_deltas
from tagloop.registry.manifest import Manifest
from tagloop.rules import Rules
from tagloop.tags import Spellings
from tagloop.tags.spellings import Tally, tally_of
from tagloop_trainer.progress import Progress

RECOUNT_BATCH = 5000


@dataclass
class WorkingCounts:
    """The counts of the ledger as it stood at `position`, under `rules`."""

    counts: Counts
    position: LogPosition
    rules: Rules
    spellings: Spellings = field(default_factory=Spellings)
    confirmed: int = 0  # the questions with tags, whether or not the rules let them be counted
    version: str | None = None  # the tip of the stored chain that equals them, if one does
    has_removed: bool = False  # whether a question has left since they were last published

    @classmethod
    def load(cls, ledger: Ledger, manifest: Manifest, method: LiveMethod) -> Self:
        store, site, stored = ledger.store, ledger.site, manifest.chain
        dumped, notes = read_blob(store, site, stored.snapshot, COUNTS, SnapshotNotes)
        working = cls(method.load_counts(dumped), notes.position, notes.counting.rules())
        del dumped  # The counts may outgrow these arrays.
        working.spellings.apply(notes.tally)
        for arrays, delta in read_deltas(store, site, stored, COUNTS, 0, stored.snapshot):
            working.counts.apply(arrays)
            working.spellings.apply(delta.tally)
            working.position = delta.position
        if working.position != manifest.position or working.counts.questions != manifest.questions:
            raise DamagedError(f"the counts of version {manifest.id} are not those that it names")
        working.confirmed, working.version = manifest.questions + manifest.ignored, stored.tip
        return working

    @classmethod
    def recount(
        cls,
        ledger: Ledger,
        position: LogPosition,
        method: LiveMethod,
        rules: Rules,
        progress: Progress,
    ) -> Self:
        """Count the ledger as it stood at a log position."""
        working = cls(method.load_counts(None), position, rules)
        for batch in batched(chain.from_iterable(ledger.as_of(position)), RECOUNT_BATCH):
            working._count([], list(batch))
            progress(len(batch))
        return working

    @property
    def ignored(self) -> int:
        """How many questions have only ignored tags."""
        return self.confirmed - self.counts.questions

    def notes(self) -> SnapshotNotes:
        return SnapshotNotes(self.position, self.rules.counting, self.spellings.tally.copy())

    def differences(self, other: Self) -> list[str]:
        problems = self.counts.differences(other.counts)
        if not problems and (self.spellings.tally, self.ignored) != (
            other.spellings.tally,
            other.ignored,
        ):
            return ["the tally of the tags' spellings, or of ignored questions, differs"]
        return problems

    def fold(self, updates: list[Update], end: LogPosition) -> tuple[Arrays, Tally]:
        """Fold the updates that lead to `end`, and return what that did to counts and tally."""
        self.version, self.position = None, end
        # Withdrawn tags count as a removal, since deleting that question later logs nothing.
        self.has_removed |= any(update.new is None for update in updates)
        return self._count(
            [(update.id, update.old) for update in updates if update.old],
            [(update.id, update.new) for update in updates if update.new],
        )

    def use_rules(self, ledger: Ledger, rules: Rules) -> None:
        """Change to other synonyms or ignored tags, by recounting the questions they affect."""
        old, self.rules, self.version = self.rules, rules, None
        tags = self.spellings.tally
        moved = {tag for tag in tags if old.canonical([tag]) != rules.canonical([tag])}
        rows = chain.from_iterable(ledger.as_of(self.position))
        affected = (row for row in rows if not moved.isdisjoint(row[1].tags))
        for batch in batched(affected, RECOUNT_BATCH):
            questions = [entry.identified(id) for id, entry in batch]
            self.counts.fold(old.counted(questions), rules.counted(questions))

    def _count(self, removed: Page, added: Page) -> tuple[Arrays, Tally]:
        sides = removed, added
        tally = tally_of(*([(entry.tags, entry.spelt) for _, entry in side] for side in sides))
        self.spellings.apply(tally)
        self.confirmed += len(added) - len(removed)
        questions = ([entry.identified(id) for id, entry in side] for side in sides)
        return self.counts.fold(*map(self.rules.counted, questions)), tally
