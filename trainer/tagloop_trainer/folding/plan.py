"""Deciding how a site's stored counts catch up with its log. Nothing here reads or writes."""

import time
from dataclasses import dataclass
from enum import Enum, auto

from tagloop.ledger import START, LogPosition
from tagloop.registry.manifest import Chain, Manifest
from tagloop.rules import Rules

MAX_MOVED_SHARE = 0.1  # Once this share of the questions has changed, served weights lag too much.
# A snapshot costs by its size, so a larger one may have a longer chain, and erases less often.
MAX_DELTAS, SNAPSHOT_BYTES_PER_DELTA = 200, 100_000
MAX_CHAIN_BYTES = 8 << 20
ERASE_SECONDS, SNAPSHOT_BYTES_PER_SECOND = 1.0, 2_000_000
MAX_FOREGROUND_BYTES = 32 << 20


class Action(Enum):
    RENAME = auto()  # Recount the questions that new rules affect, and publish a snapshot.
    SNAPSHOT = auto()  # Fold everything, and publish it as a snapshot.
    DELTAS = auto()  # Publish each batch of updates as a delta.


@dataclass(frozen=True)
class Demand:
    """What a turn finds: where the log ends, the tag rules, and what others have asked for."""

    end: LogPosition
    rules: Rules
    rebuild: bool = False
    repair: bool = False  # Workers have found the snapshot or a delta damaged.
    snapshot_request: bytes | None = None

    @property
    def needs_model(self) -> bool:
        """A declared tag can be suggested before any question is confirmed."""
        return self.end != START or bool(self.rules.declared)


def reason_to_rebuild(manifest: Manifest, demand: Demand, signature: str) -> str | None:
    """Say why the stored counts must be made again from the ledger, if they must."""
    if demand.rebuild:
        return "it was asked for"
    if manifest.signature != signature:
        return "the method, language, encoder or format has changed"
    if demand.end.batch <= manifest.position.batch and demand.end != manifest.position:
        return "the log does not hold the model's last update"
    return None


def choose_action(manifest: Manifest, demand: Demand, is_service: bool) -> Action:
    if demand.rules.counting_digest != manifest.synonyms:
        return Action.RENAME
    if demand.repair:
        return Action.SNAPSHOT
    # After a large import, one snapshot is quicker than deltas with a snapshot beside them.
    is_import = _has_moved(manifest.chain, manifest.position.updates, demand.end)
    can_wait = is_service and manifest.chain.snapshot_bytes > MAX_FOREGROUND_BYTES and not is_import
    return Action.SNAPSHOT if _is_snapshot_due(manifest, demand) and not can_wait else Action.DELTAS


def is_background_due(manifest: Manifest, demand: Demand) -> bool:
    """A running trainer writes a large snapshot in the background, while folds go on."""
    return manifest.chain.snapshot_bytes > MAX_FOREGROUND_BYTES and _is_snapshot_due(
        manifest, demand
    )


def _is_snapshot_due(manifest: Manifest, demand: Demand) -> bool:
    chain = manifest.chain
    return (
        demand.snapshot_request is not None
        or (manifest.erase_by is not None and manifest.erase_by <= time.time())
        or _has_moved(chain, chain.snapshot_updates, demand.end)
        or chain.length >= MAX_DELTAS + chain.snapshot_bytes // SNAPSHOT_BYTES_PER_DELTA
        or chain.delta_bytes >= max(MAX_CHAIN_BYTES, chain.snapshot_bytes // 2)
    )


def erase_deadline(chain: Chain) -> float:
    """Return the time by which a question that is removed now must have left the store."""
    return time.time() + ERASE_SECONDS + chain.snapshot_bytes / SNAPSHOT_BYTES_PER_SECOND


def _has_moved(chain: Chain, updates: int, end: LogPosition) -> bool:
    return end.updates - updates > MAX_MOVED_SHARE * chain.snapshot_questions
