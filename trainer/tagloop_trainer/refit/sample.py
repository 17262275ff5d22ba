"""The questions that a fit learns from, and the fingerprints by which it remembers them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np
from msgspec import Struct, msgpack
from numpy.typing import NDArray

from tagloop.ledger import Ledger
from tagloop.ledger.compression import expand_text
from tagloop.methods.interface import FIT_WINDOW
from tagloop.questions import Tagged
from tagloop.registry.blobs import Seen
from tagloop.rules import Rules


class _Compressed(Struct, frozen=True, gc=False):
    """A question whose body is expanded only while it is read, which saves half its memory."""

    title: str
    text: bytes
    tags: tuple[str, ...]

    @property
    def body(self) -> str:
        return expand_text(self.text)[1]


@dataclass(frozen=True)
class Sample:
    questions: list[Tagged]  # oldest first
    fingerprints: Seen

    def among(self, ids: NDArray[np.uint64]) -> Sample:
        is_kept = np.isin(self.fingerprints.ids, ids)
        kept = Seen(*(each[is_kept] for each in self.fingerprints))
        return Sample(list(compress(self.questions, is_kept)), kept)

    def changes_since(self, seen: Seen) -> int:
        """At least so many questions have come, gone or changed since a fit saw those."""
        now = self.fingerprints.revisions
        return max(len(now), len(seen.revisions)) - int(np.isin(now, seen.revisions).sum())


def latest_sample(ledger: Ledger, rules: Rules) -> Sample:
    questions = {
        id: _Compressed(expand_text(entry.text)[0], entry.text, tags)
        for id, entry in ledger.latest(FIT_WINDOW)
        if (tags := rules.canonical(entry.tags))
    }
    revisions = (msgpack.encode((id, each.text, each.tags)) for id, each in questions.items())
    return Sample(list(questions.values()), Seen(fingerprints(questions), _digests(revisions)))


def counted(ledger: Ledger) -> NDArray[np.uint64]:
    """Return the fingerprints of the ids that are in the counts now."""
    pages = ledger.entries()
    return fingerprints(id for page in pages for id, entry in page if entry.confirmed)


def fingerprints(ids: Iterable[str]) -> NDArray[np.uint64]:
    return _digests(map(str.encode, ids))


def _digests(values: Iterable[bytes]) -> NDArray[np.uint64]:
    digests = (hashlib.blake2b(value, digest_size=8).digest() for value in values)
    return np.fromiter(map(int.from_bytes, digests), np.uint64)
