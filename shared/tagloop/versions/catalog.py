"""A site's head, the one small value that says what its current model version is made of."""

import secrets
import zlib
from collections.abc import Callable, Mapping

import msgspec

from tagloop.errors import InputError
from tagloop.ledger import SITES, Position, site_token
from tagloop.store import Store, Table, Transaction

FORMAT = 1
DEFAULT_FIT = "default"
ACCEPTED, REJECTED, ROLLED_BACK = "accepted", "rejected", "rolled back"

# The keys of a site's `model_table`.
HEAD = "head"
RULES_REVISION = "rules-revision"
HOLDER = "holder"  # of the trainers' lease
IMPORTING_UNTIL = "importing-until"
# Requests to the site's trainer, which removes each one when it is done.
WANT_REBUILD, WANT_BASE, WANT_REFIT = "want-rebuild", "want-base", "want-refit"
DAMAGED_BASE, DAMAGED_FIT = "damaged-base", "damaged-fit"  # each holds an id


class DamagedError(InputError):
    """Part of a stored model version is missing, or is not what was written."""


class Chain(msgspec.Struct, frozen=True):
    """A base, and the changes of the folds since. `tip` names the state after the last."""

    base: str
    base_questions: int
    base_updates: int  # how many count updates came before the base
    base_bytes: int  # of its served part, as is `change_bytes`
    tip: str
    length: int = 0
    change_bytes: int = 0


class Fit(msgspec.Struct, frozen=True):
    id: str
    state: str
    fitted_at: float
    questions: int
    held_out: int = 0  # a first fit has no rival, and so no scores
    f1: float | None = None
    rival_f1: float | None = None


class Fitting(msgspec.Struct, frozen=True):
    """The fits on offer, oldest first, and where the history stood at the last try for one."""

    fits: tuple[Fit, ...] = ()
    pinned: str | None = None
    tried_at: float = 0.0
    tried_updates: int = 0

    @property
    def accepted(self) -> list[str]:
        return [DEFAULT_FIT, *(fit.id for fit in self.fits if fit.state == ACCEPTED)]

    @property
    def live(self) -> str:
        return self.pinned or self.accepted[-1]


class Head(msgspec.Struct, frozen=True):
    method: str
    language: str
    signature: str
    synonyms: str  # the digest of those under which the questions are counted
    questions: int
    position: Position  # of the last folded update
    published_at: float
    chain: Chain
    fallback: Chain | None = None  # the chain before, of which only the served side is kept
    fitting: Fitting = Fitting()
    removed_at: float = 0.0  # when a question last left the counts
    erase_by: float | None = None  # set while the chain holds words of such a question
    format: int = FORMAT

    @property
    def id(self) -> str:
        return version_id(self.chain.tip, self.fitting.live)


def version_id(tip: str, fit: str) -> str:
    return tip if fit == DEFAULT_FIT else f"{tip}.{fit}"


def next_id(previous: str | None) -> str:
    """A serial number for people, and a random part because a restored store counts again."""
    return sibling_id(str(int(previous.partition("-")[0]) + 1 if previous else 1))


def sibling_id(other: str) -> str:
    """A new id with the same serial number."""
    return f"{other.partition('-')[0]}-{secrets.token_hex(5)}"


def model_table(site: str) -> Table:
    return Table(site, "model")


def encode_head(head: Head) -> bytes:
    document = msgspec.json.encode(head)
    return b"%08x%s" % (zlib.crc32(document), document)


def decode_head(stored: bytes) -> Head:
    checksum, document = stored[:8], stored[8:]
    if checksum != b"%08x" % zlib.crc32(document):
        raise DamagedError("the model's head fails its checksum")
    if (found := msgspec.json.decode(document)["format"]) > FORMAT:
        raise InputError(
            f"the model has format {found}, but this tagloop reads format {FORMAT}: upgrade tagloop"
        )
    return msgspec.json.decode(document, type=Head)


def intact_head(stored: bytes | None) -> Head | None:
    """The head, unless there is none or it is damaged."""
    try:
        return decode_head(stored) if stored else None
    except DamagedError:
        return None


def read_head(store: Store, site: str) -> Head | None:
    return intact_head(store.get(model_table(site), [HEAD])[0])


def change_head(store: Store, site: str, edit: Callable[[Head], Head]) -> Head:
    """Replace an existing head, trying again if the trainer published meanwhile."""
    while True:
        stored, head = require_head(store, site)
        head = edit(head)
        transaction = Transaction()
        transaction.expect(model_table(site), {HEAD: stored})
        transaction.put(model_table(site), {HEAD: encode_head(head)})
        if store.commit(transaction):
            return head


def require_head(store: Store, site: str) -> tuple[bytes, Head]:
    (stored,) = store.get(model_table(site), [HEAD])
    if stored is None:
        site_token(store, site)
        raise InputError(f"site {site!r} has no model yet: import a history or confirm a question")
    return stored, decode_head(stored)


def tell_trainer(store: Store, site: str, notes: Mapping[str, str]) -> None:
    transaction = Transaction()
    transaction.expect(SITES, {site: site_token(store, site)})
    transaction.put(model_table(site), {key: note.encode() for key, note in notes.items()})
    store.commit(transaction)
