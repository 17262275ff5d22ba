"""Asking for predictions for all open questions, whenever the answers may have changed."""

import hashlib

import orjson

from tagloop.events import QuestionEvent, check_content
from tagloop.registry.manifest import read_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop.settings import SiteSettings
from tagloop_connector.observer import awaits_tags
from tagloop_connector.state import ConnectorState


def ask_open_questions(state: ConnectorState, settings: SiteSettings, apply: bool) -> None:
    """Ask once the history is learned, and again when `--apply`, a threshold or a rule changes."""
    rules = read_rules(state.store, state.site)
    terms = _digest(rules, settings, apply)
    if terms == state.bookmark.terms:
        return
    manifest = read_manifest(state.store, state.site)
    if manifest and manifest.synonyms != rules.counting_digest:
        return  # The trainer has yet to count the history again under the new rules.
    state.bookmark.model = manifest.id if manifest else None
    for page in state.pages():
        ids = [id for id, tracked in page.items() if tracked.is_open or tracked.writes]
        for id, entry in zip(ids, state.ledger.get(ids), strict=True):
            tracked = page[id]
            tracked.writes = [write for write in tracked.writes if write.decision is not None]
            state.put(id, tracked)
            if tracked.writes:
                state.plan_visit(id)
            if not awaits_tags(tracked, entry, rules):
                continue
            if entry.text:  # Dated 1970, the copy cannot replace an edit that is on its way.
                content = check_content(entry.question().given())
                state.send(QuestionEvent(state.site, id, content, 0.0))
            else:
                tracked.forget_text()
                state.plan_visit(id)
        state.commit()
    state.bookmark.terms = terms
    state.commit()


def _digest(rules: Rules, settings: SiteSettings, apply: bool) -> str:
    terms = [rules.digest, settings.auto_threshold, settings.max_tags, apply]
    return hashlib.blake2b(orjson.dumps(terms), digest_size=8).hexdigest()
