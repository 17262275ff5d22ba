"""One site's live model in memory, and bringing it up to the stored version."""

import functools
import logging
from contextlib import suppress
from typing import Any

from tagloop.encoders.loading import load_encoder, name_with_weights
from tagloop.encoders.vectors import SiteVectors
from tagloop.errors import DamagedError, EncoderError, InputError, TagloopError
from tagloop.ledger import Ledger
from tagloop.methods import encoder_signature, live_method
from tagloop.methods.interface import LiveMethod
from tagloop.questions import Text
from tagloop.registry.blobs import (
    SERVED,
    DivergedError,
    SnapshotNotes,
    read_blob,
    read_deltas,
    read_fit,
    read_notes,
)
from tagloop.registry.keys import DAMAGED_FIT, DAMAGED_SNAPSHOT, tell_trainer
from tagloop.registry.manifest import DEFAULT_FIT, Chain, Manifest, read_manifest, version_id
from tagloop.registry.track_records import RecordCache
from tagloop.rules import Rules
from tagloop.rules.model import RuledModel
from tagloop.store import Store
from tagloop.suggestions import PLACES, SIMILAR
from tagloop.tags import Spellings

log = logging.getLogger(__name__)

MAX_TITLE = 300  # characters, of a similar question


class SiteModel:
    """A live model with its site's rules. It is always one whole version, which `version` names."""

    def __init__(self, store: Store, site: str, method: LiveMethod, snapshot: str) -> None:
        served, notes = read_blob(store, site, snapshot, SERVED, SnapshotNotes)
        self.model = method.load_model(served)
        spellings = Spellings()
        spellings.apply(notes.tally)
        self.ruled = RuledModel(self.model, spellings, counted=notes.counting.rules())
        self.records = RecordCache(store, site)
        self._store = store
        self._site = site
        self._snapshot = self._tip = snapshot
        self._applied = 0  # how many of the chain's deltas the model has
        self._fit = DEFAULT_FIT

    @property
    def version(self) -> str:
        return version_id(self._tip, self._fit)

    @property
    def rules(self) -> Rules:
        return self.ruled.rules

    def use_rules(self, rules: Rules) -> None:
        if rules is not self.rules:
            self.ruled.use_rules(rules)

    def similar(self, question: Text, own_id: str | None) -> list[dict[str, Any]]:
        """The nearest confirmed questions, as the ledger has them now, without the asked one."""
        near = [each for each in self.ruled.neighbours(question, 2 * SIMILAR) if each.id != own_id]
        entries = Ledger(self._store, self._site).get([each.id for each in near])
        return [
            {
                "id": each.id,
                "title": (found := entry.question()).title[:MAX_TITLE],
                "tags": list(found.tags),
                "url": found.url,
                "similarity": round(each.similarity, PLACES),
            }
            for each, entry in zip(near, entries, strict=True)
            if entry.confirmed
        ][:SIMILAR]

    def apply_deltas(self, chain: Chain) -> None:
        store, site = self._store, self._site
        for arrays, notes in read_deltas(store, site, chain, SERVED, self._applied, self._tip):
            self.model.apply(arrays)
            self.ruled.follow(notes.tally)
            self._tip, self._applied = notes.id, self._applied + 1

    def follow(self, chain: Chain, manifest: Manifest) -> bool:
        """Catch up in place, as far as the blobs are intact. False if a snapshot must be loaded."""
        if chain.snapshot != self._snapshot:
            return False
        try:
            self.apply_deltas(chain)
        except DivergedError:
            return False
        except DamagedError as damage:
            _report(self._store, self._site, DAMAGED_SNAPSHOT, chain.snapshot, damage)
        for fit in (manifest.fit_history.live, *reversed(manifest.fit_history.accepted)):
            try:
                if fit != self._fit:
                    self.model.use_fit(read_fit(self._store, self._site, fit))
                    self._fit = fit
                break
            except DamagedError as damage:
                _report(self._store, self._site, DAMAGED_FIT, fit, damage)
        return True


def is_from_another_release(manifest: Manifest) -> bool:
    """This loads no encoder."""
    encoder_part = encoder_signature(manifest.weights) if manifest.encoder else ""
    own = live_method(manifest.method, manifest.language).signature
    return own + encoder_part != manifest.signature


def method_of(manifest: Manifest, own_encoder: str | None = None) -> LiveMethod:
    """Return the method that made a model, or raise an `InputError` that says why it cannot be had.

    `own_encoder` is this process's setting, which may name the same weights in another place.
    """
    if is_from_another_release(manifest):
        raise InputError("it was made by another release, and a trainer must rebuild it")
    encoder = manifest.encoder and name_with_weights(
        manifest.encoder, manifest.weights, own_encoder
    )
    return live_method(manifest.method, manifest.language, encoder)


def recall_vectors(store: Store, site: str, manifest: Manifest | None, into: SiteVectors) -> bool:
    """Remember the stored model's vectors, if they are that encoder's. Return whether all were."""
    if not manifest or manifest.weights != into.encoder.digest:
        return False
    if not manifest.signature.endswith(encoder_signature(manifest.weights)):
        return False
    chain = manifest.chain
    try:
        snapshot, _ = read_blob(store, site, chain.snapshot, SERVED, SnapshotNotes)
        deltas = read_deltas(store, site, chain, SERVED, 0, chain.snapshot)
        for arrays in (snapshot, *(delta for delta, _ in deltas)):
            is_added = arrays["row_copies"] > 0
            into.remember(arrays["row_texts"][is_added], arrays["row_vectors"][is_added])
    except DamagedError, KeyError:
        return False
    return True


def load(store: Store, site: str, manifest: Manifest, own_encoder: str | None = None) -> SiteModel:
    """Load the newest version that is intact, or raise an `InputError` that says why none is."""
    method = method_of(manifest, own_encoder)
    if own_encoder and not _has_weights(own_encoder, manifest.weights):
        _warn_of_other_encoder(site, own_encoder, manifest.encoder)
    for chain in filter(None, (manifest.chain, manifest.fallback)):
        try:
            live = SiteModel(store, site, method, chain.snapshot)
        except DamagedError as damage:
            latest = read_manifest(store, site)
            if latest and latest.chain.snapshot != manifest.chain.snapshot:
                return load(
                    store, site, latest, own_encoder
                )  # The blob was not damaged, but superseded.
            _report(store, site, DAMAGED_SNAPSHOT, chain.snapshot, damage)
            continue
        if not live.follow(chain, manifest):
            diverged = DamagedError("its deltas do not follow one another")
            _report(store, site, DAMAGED_SNAPSHOT, chain.snapshot, diverged)
        return live
    raise DamagedError("every stored version is damaged, and a trainer must rebuild it")


def _has_weights(encoder: str, weights: str) -> bool:
    with suppress(EncoderError):
        return bool(weights) and load_encoder(encoder).digest == weights
    return False


@functools.cache  # A model is loaded again at each snapshot, and this is said once.
def _warn_of_other_encoder(site: str, own: str, models: str | None) -> None:
    has = f"the other weights of {models!r}" if models else "none"
    message = "site %r: the encoder %r is set here, but the model has %s until it is rebuilt so"
    log.warning(message, site, own, has)


def read_spellings(store: Store, site: str) -> Spellings:
    """The tally of a site's tags, without loading its model. It is empty if none can be read."""
    spellings, manifest = Spellings(), read_manifest(store, site)
    if manifest:
        chain = manifest.chain
        try:
            spellings.apply(read_notes(store, site, chain.snapshot).tally)
            for _, notes in read_deltas(store, site, chain, SERVED, 0, chain.snapshot):
                spellings.apply(notes.tally)
        except DamagedError:
            latest = read_manifest(store, site)
            if latest and latest.chain.snapshot != chain.snapshot:
                return read_spellings(store, site)
    return spellings


def _report(store: Store, site: str, kind: str, owner: str, damage: DamagedError) -> None:
    with suppress(TagloopError):  # Serving goes on even if the trainer cannot be told.
        manifest = read_manifest(store, site)
        if manifest and owner in (manifest.chain.snapshot, *manifest.fit_history.ids):
            log.warning("site %r: %s; using the version before", site, damage)
            tell_trainer(store, site, {kind: owner})
