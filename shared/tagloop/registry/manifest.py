"""A site's head, the one small value that says what its current model version is made of."""

import secrets
import zlib
from collections.abc import Callable

import msgspec

from tagloop.errors import DamagedError, InputError
from tagloop.ledger import LogPosition, site_token
from tagloop.registry.keys import MANIFEST, model_table
from tagloop.store import Store, Transaction

FORMAT = 1
DEFAULT_FIT = "default"
ACCEPTED, REJECTED, ROLLED_BACK = "accepted", "rejected", "rolled back"
_STORED_NAMES = {
    "snapshot": "base",
    "snapshot_questions": "base_questions",
    "snapshot_updates": "base_updates",
    "snapshot_bytes": "base_bytes",
    "delta_bytes": "change_bytes",
    "fit_history": "fitting",
}


class Chain(msgspec.Struct, frozen=True, rename=_STORED_NAMES):
    """A base, and the changes of the folds since. `tip` names the state after the last."""

    snapshot: str
    snapshot_questions: int
    snapshot_updates: int  # how many count updates came before the base
    snapshot_bytes: int  # of its served part, as is `delta_bytes`
    tip: str
    length: int = 0
    delta_bytes: int = 0


class FitRecord(msgspec.Struct, frozen=True):
    id: str
    state: str
    fitted_at: float
    questions: int
    held_out: int = 0  # a first fit has no rival, and so no scores
    f1: float | None = None
    rival_f1: float | None = None


class FitHistory(msgspec.Struct, frozen=True):
    """The fits on offer, oldest first, and where the history stood at the last try for one."""

    fits: tuple[FitRecord, ...] = ()
    pinned: str | None = None
    tried_at: float = 0.0
    tried_updates: int = 0

    @property
    def accepted(self) -> list[str]:
        return [DEFAULT_FIT, *(fit.id for fit in self.fits if fit.state == ACCEPTED)]

    @property
    def live(self) -> str:
        return self.pinned or self.accepted[-1]


class Manifest(msgspec.Struct, frozen=True, rename=_STORED_NAMES):
    method: str
    language: str
    signature: str
    synonyms: str  # the digest of those under which the questions are counted
    questions: int
    position: LogPosition  # of the last folded update
    published_at: float
    chain: Chain
    fallback: Chain | None = None  # the chain before, of which only the served side is kept
    fit_history: FitHistory = FitHistory()
    removed_at: float = 0.0  # when a question last left the counts
    erase_by: float | None = None  # set while the chain holds words of such a question
    format: int = FORMAT

    @property
    def id(self) -> str:
        return version_id(self.chain.tip, self.fit_history.live)


def version_id(tip: str, fit: str) -> str:
    return tip if fit == DEFAULT_FIT else f"{tip}.{fit}"


def next_id(previous: str | None) -> str:
    """A serial number for people, and a random part because a restored store counts again."""
    return sibling_id(str(int(previous.partition("-")[0]) + 1 if previous else 1))


def sibling_id(other: str) -> str:
    """A new id with the same serial number."""
    return f"{other.partition('-')[0]}-{secrets.token_hex(5)}"


def encode_manifest(head: Manifest) -> bytes:
    document = msgspec.json.encode(head)
    return b"%08x%s" % (zlib.crc32(document), document)


def decode_manifest(stored: bytes) -> Manifest:
    checksum, document = stored[:8], stored[8:]
    if checksum != b"%08x" % zlib.crc32(document):
        raise DamagedError("the model's head fails its checksum")
    if (found := msgspec.json.decode(document)["format"]) > FORMAT:
        raise InputError(
            f"the model has format {found}, but this tagloop reads format {FORMAT}: upgrade tagloop"
        )
    return msgspec.json.decode(document, type=Manifest)


def intact_manifest(stored: bytes | None) -> Manifest | None:
    """The head, unless there is none or it is damaged."""
    try:
        return decode_manifest(stored) if stored else None
    except DamagedError:
        return None


def read_manifest(store: Store, site: str) -> Manifest | None:
    return intact_manifest(store.get(model_table(site), [MANIFEST])[0])


def change_manifest(store: Store, site: str, edit: Callable[[Manifest], Manifest]) -> Manifest:
    """Replace an existing head, trying again if the trainer published meanwhile."""
    while True:
        stored, head = require_manifest(store, site)
        head = edit(head)
        transaction = Transaction()
        transaction.expect(model_table(site), {MANIFEST: stored})
        transaction.put(model_table(site), {MANIFEST: encode_manifest(head)})
        if store.commit(transaction):
            return head


def require_manifest(store: Store, site: str) -> tuple[bytes, Manifest]:
    (stored,) = store.get(model_table(site), [MANIFEST])
    if stored is None:
        site_token(store, site)
        raise InputError(f"site {site!r} has no model yet: import a history or confirm a question")
    return stored, decode_manifest(stored)
