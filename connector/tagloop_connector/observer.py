"""From a question as its service shows it now to what tagloop must be told."""

import logging
import time
from collections.abc import Sequence
from functools import cached_property

from tagloop.events import (
    Confirmation,
    EventError,
    QuestionEvent,
    check_content,
    check_tags,
)
from tagloop.events.fields import MAX_EVENT_BYTES
from tagloop.ledger import Change, Entry, import_stamp
from tagloop.questions import NO_CONTENT, Content
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop.tags import tag_key
from tagloop_connector.people import Accounts, verdict
from tagloop_connector.port import Post, Service, TagChange
from tagloop_connector.state import ConnectorState
from tagloop_connector.tracking import Tracked

log = logging.getLogger(__name__)

_MAX_BODY = MAX_EVENT_BYTES // 8  # characters; JSON can take six bytes for one


class Sighting:
    """A question that has just been fetched, with all that is known about it."""

    def __init__(self, service: Service, state: ConnectorState, post: Post, tracked: Tracked):
        self.post = post
        self.tracked = tracked
        self.present = {tag_key(tag): tag for tag in post.tags}
        self.rules = read_rules(state.store, state.site)
        (self.entry,) = state.ledger.get([post.id])
        self._service = service

    @cached_property
    def changes(self) -> list[TagChange]:
        """Asking for these costs a request."""
        return self._service.tag_changes(self.post)

    def count_changes(self, key: str) -> int:
        return sum(tag_key(change.tag) == key for change in self.changes)


def awaits_tags(tracked: Tracked, entry: Entry, rules: Rules) -> bool:
    is_decided = tracked.is_settled or entry.deleted or rules.canonical(entry.tags)
    return tracked.is_open and not is_decided


class Observer:
    """Stages events and changes of state, which its caller commits."""

    def __init__(self, service: Service, state: ConnectorState, accounts: Accounts) -> None:
        self._service = service
        self._state = state
        self._accounts = accounts

    def is_history(self, post: Post, tracked: Tracked, entry: Entry) -> bool:
        """Whether a question's tags are to be taken as confirmed, whoever set them."""
        is_old = int(post.id) <= self._state.bookmark.history_end
        # If tagloop has it as unconfirmed, as after a restore, its tags may be tagloop's own.
        may_have_own = bool(tracked.own or (post.tags and entry.text and not entry.tags))
        return is_old and tracked.tags is None and not (may_have_own or tracked.is_gone)

    def adopt(self, post: Post, tracked: Tracked) -> None:
        """Put a question of the history straight into the ledger, as an import would."""
        state, content, tags = self._state, _content(post), _storable(post, post.tags)
        tracked.remember(post)
        state.put(post.id, tracked)
        if content.has_text() and (tags or post.is_open):
            at = round(min(post.updated, time.time()) * 1e6)
            stamp = import_stamp(at, state.bookmark.import_number, int(post.id))
            state.add_to_history(Change(post.id, stamp, content, tags or None))
            if state.bookmark.terms and not tags:  # The others have been asked already.
                state.send(QuestionEvent(state.site, post.id, content, time.time()))

    def observe(self, sighting: Sighting) -> None:
        post, tracked, state = sighting.post, sighting.tracked, self._state
        is_new = tracked.tags is None
        if is_new:
            state.mark_swept([post.id], state.bookmark.sweep - 1)
        if self.is_history(post, tracked, sighting.entry):
            return self.adopt(post, tracked)

        changes = self._changes_by_others(sighting)
        found = verdict(post, changes, self._accounts, sighting.rules.is_ignored)
        tags = _storable(post, found.tags) if found else None
        is_edited, is_reopened = not tracked.has_text_of(post), post.is_open > tracked.is_open
        for change in changes:
            tracked.yield_to_others(tag_key(change.tag))
        last_read = tracked.read_at
        tracked.remember(post)
        state.put(post.id, tracked)
        content, now = _content(post), time.time()
        if sighting.entry.deleted or not content.has_text():
            return
        # A new question is asked even if a person has tagged it, so that the answer is scored.
        if (is_edited or is_reopened) and awaits_tags(tracked, sighting.entry, sighting.rules):
            state.send(QuestionEvent(state.site, post.id, content, now))
        elif is_edited and (sighting.entry.text or found):
            state.send(Confirmation(state.site, post.id, content, now, (), automatic=True))
        if found and tags is not None:
            tracked.is_settled = True
            # Whatever the service's clock says, the change came between the last two readings.
            at = min(max(found.at, last_read), now)
            state.send(Confirmation(state.site, post.id, content, at, tags))
            log.info("%s: a person confirmed %s", post.url, ", ".join(tags) or "no tags")

    def remove(self, id: str, tracked: Tracked | None) -> None:
        """Delete a question from tagloop, in a way that `bring_back` can reverse."""
        state = self._state
        (entry,) = state.ledger.get([id])
        state.mark_swept([id], None)
        if tracked is None and not entry.text:
            return
        old = tracked or Tracked()
        # The connector lifts only its own deletions, and so it records one before it makes it.
        is_own = old.is_gone or not entry.deleted
        state.put(id, Tracked(is_gone=is_own, is_settled=old.is_settled, own=old.own))
        state.commit()
        if not entry.deleted:
            state.send(Confirmation(state.site, id, NO_CONTENT, time.time(), (), deleted=True))
            log.info("question %s is gone or not public, and is deleted from tagloop", id)

    def bring_back(self, id: str, tracked: Tracked) -> bool:
        """Free the id of a question that has returned. False until its deletion has taken hold."""
        if not self._state.ledger.get([id])[0].deleted:
            return False
        tracked.is_gone = False
        self._state.put(id, tracked)
        self._state.revive(id)
        self._state.commit()
        log.info("question %s is back", id)
        return True

    def _changes_by_others(self, sighting: Sighting) -> list[TagChange]:
        """The change behind each tag that differs from the last sighting, oldest first."""
        post, tracked, present = sighting.post, sighting.tracked, sighting.present
        if tracked.tags is None:
            has_any = present or post.updated > post.created
            logged = {tag_key(change.tag) for change in sighting.changes} if has_any else set()
            differing = logged - (present.keys() & set(tracked.own))
            before = {}
        else:
            before = self._with_sent_write(sighting)
            differing = before.keys() ^ present.keys()
        if not differing:
            return []
        # An older entry explains nothing. It is met when a label has been renamed, for example.
        since = tracked.updated if self._service.logs_every_change else 0.0
        latest: dict[str, TagChange] = {}
        for change in sighting.changes:
            latest.pop(key := tag_key(change.tag), None)
            if key in differing and change.added == (key in present) and change.at >= since:
                latest[key] = change
        if not self._service.logs_every_change and tracked.tags is not None:
            now, names = time.time(), before | present
            for key in sorted(differing - latest.keys()):
                latest[key] = TagChange(names[key], key in present, "", False, now)
        return list(latest.values())

    def _with_sent_write(self, sighting: Sighting) -> dict[str, str]:
        """The tags of the last sighting, with as much of our own write as has taken effect.

        This is how the connector knows its own changes, even under a person's token.
        """
        tracked = sighting.tracked
        tags = {tag_key(tag): tag for tag in tracked.tags or ()}
        if sent := tracked.sent:
            for key, added in sent.wanted.items():
                is_as_sent = (key in sighting.present) == added
                if is_as_sent or sighting.count_changes(key) > sent.changes[key]:
                    tracked.note_written(key, added, sent.decision)
                    if added:
                        tags[key] = sighting.present.get(key, key)
                    else:
                        tags.pop(key, None)
            tracked.sent = None
        return tags


def _content(post: Post) -> Content:
    body = (post.body or "")[:_MAX_BODY]
    return check_content({"title": post.title, "body": body, "url": post.url})


def _storable(post: Post, tags: Sequence[str]) -> tuple[str, ...] | None:
    try:
        return check_tags(tags)
    except EventError as error:
        log.warning("%s: cannot be learned: %s", post.url, error)
        return None
