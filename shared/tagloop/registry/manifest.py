"""A site's manifest: the one small value that lists the blobs of its current model version."""

import secrets
import zlib
from typing import Annotated

import msgspec

from tagloop.errors import DamagedError, InputError
from tagloop.ledger import LogPosition, site_token
from tagloop.registry.keys import MANIFEST, model_table
from tagloop.store import Store

FORMAT = 1
DEFAULT_FIT = "default"  # the fit that ships with tagloop
ACCEPTED, REJECTED, ROLLED_BACK = "accepted", "rejected", "rolled back"
_STORED_NAMES = {
    "snapshot": "base",
    "snapshot_questions": "base_questions",
    "snapshot_updates": "base_updates",
    "snapshot_bytes": "base_bytes",
    "delta_bytes": "change_bytes",
    "fit_history": "fitting",
}

Id = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,18}-[0-9a-f]+$")]
Size = Annotated[int, msgspec.Meta(ge=0)]


class Chain(msgspec.Struct, frozen=True, rename=_STORED_NAMES):
    """A snapshot of the counts, followed by one delta for each later fold."""

    snapshot: Id
    snapshot_questions: Size
    snapshot_updates: Size  # how many count updates came before the snapshot
    snapshot_bytes: Size  # of the side that workers load, as is `delta_bytes`
    tip: Id  # the id of the last delta, or of the snapshot if there is none
    length: Size = 0
    delta_bytes: Size = 0


class FitRecord(msgspec.Struct, frozen=True):
    """How a fit came about. A site's first fit has no trial, and so no scores."""

    id: Id
    state: str
    fitted_at: float
    questions: int
    held_out: int = 0
    f1: float | None = None
    rival_f1: float | None = None  # of the fit that was live during the trial
    older_f1: float | None = None  # on older questions, where it must reach `older_baseline`
    older_baseline: float | None = None


class Flood(msgspec.Struct, frozen=True):
    """A stretch of confirmations that carry one tag, whatever their text says."""

    tag: str  # its key
    questions: int


class FitHistory(msgspec.Struct, frozen=True):
    """The kept fits, oldest first, and how the site stood at the latest refit."""

    fits: tuple[FitRecord, ...] = ()
    pinned: str | None = None
    tried_at: float = 0.0
    tried_updates: int = 0
    floods: tuple[Flood, ...] = ()  # as the latest refit found them
    tried_synonyms: str = ""  # as `Manifest.synonyms`

    @property
    def ids(self) -> list[str]:
        return [fit.id for fit in self.fits]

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
    synonyms: str  # a digest of the synonyms and ignored tags that the counts obey
    questions: int
    position: LogPosition  # just after the last folded update
    published_at: float
    chain: Chain
    fallback: Chain | None = None  # the previous chain, of which only the served side is kept
    fit_history: FitHistory = FitHistory()
    removed_at: float = 0.0  # when a question last left the counts
    erase_by: float | None = None  # set while the chain still holds the words of such a question
    format: int = FORMAT
    ignored: int = 0  # how many confirmed questions are not counted, as all their tags are ignored
    encoder: str | None = (
        None  # as the trainer names it; the signature ends with its weights' digest
    )

    @property
    def weights(self) -> str:
        """The digest of the encoder's weights, if there is an encoder."""
        return self.signature.partition(" encoder/")[2]

    @property
    def id(self) -> str:
        return version_id(self.chain.tip, self.fit_history.live)


class _AnyFormat(msgspec.Struct):
    format: int


def version_id(tip: str, fit: str) -> str:
    return tip if fit == DEFAULT_FIT else f"{tip}.{fit}"


def serial_number(id: str | None) -> int:
    """Return the number that a version's id begins with, which is 0 before the first version."""
    return int(id.partition("-")[0]) if id else 0


def next_id(previous: str | None) -> str:
    """Return the next serial number with a random part, since a restored store repeats numbers."""
    return sibling_id(str(serial_number(previous) + 1))


def sibling_id(other: str) -> str:
    """Return a new id with the same serial number."""
    return f"{other.partition('-')[0]}-{secrets.token_hex(5)}"


def encode_manifest(manifest: Manifest) -> bytes:
    document = msgspec.json.encode(manifest)
    return b"%08x%s" % (zlib.crc32(document), document)


def decode_manifest(stored: bytes) -> Manifest:
    checksum, document = stored[:8], stored[8:]
    if checksum != b"%08x" % zlib.crc32(document):
        raise DamagedError("the model's manifest fails its checksum")
    try:
        if (found := msgspec.json.decode(document, type=_AnyFormat).format) <= FORMAT:
            return msgspec.json.decode(document, type=Manifest)
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"the model's manifest is malformed: {error}") from error
    raise InputError(
        f"the model has format {found}, but this tagloop reads format {FORMAT}: upgrade tagloop"
    )


def intact_manifest(stored: bytes | None) -> Manifest | None:
    """Decode a manifest, or return None if there is none or it is damaged."""
    try:
        return decode_manifest(stored) if stored else None
    except DamagedError:
        return None


def read_manifest(store: Store, site: str) -> Manifest | None:
    return intact_manifest(store.get(model_table(site), [MANIFEST])[0])


def require_manifest(store: Store, site: str) -> tuple[bytes, Manifest]:
    """Return the manifest as stored and as decoded, or raise an error that says what is missing."""
    (stored,) = store.get(model_table(site), [MANIFEST])
    if stored is None:
        site_token(store, site)
        raise InputError(f"site {site!r} has no model yet: import a history or confirm a question")
    return stored, decode_manifest(stored)
