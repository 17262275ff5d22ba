"""A visit to one question: read it afresh, tell tagloop, and make the writes that it awaits."""

import logging
import time
from collections import Counter

from prometheus_client import Counter as Metric

from tagloop.tags import tag_key
from tagloop_connector.client import RateLimitError, ServiceError
from tagloop_connector.observer import Observer, Sighting, awaits_tags
from tagloop_connector.port import Edit, Service
from tagloop_connector.state import ConnectorState
from tagloop_connector.tracking import PendingWrite, SentWrite, Tracked

log = logging.getLogger(__name__)

KNOWN_TAGS_SECONDS = 10.0
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 5.0, 3600.0
_INVALID = (400, 422)  # Sending the same write again would not help.

WRITES = Metric("tagloop_connector_writes", "Requests that changed a question's tags.")
FAILED_VISITS = Metric("tagloop_connector_failures", "Questions that a service failed or refused.")


class Visitor:
    def __init__(
        self, service: Service, state: ConnectorState, observer: Observer, apply: bool
    ) -> None:
        self._service = service
        self._state = state
        self._observer = observer
        self._apply = apply
        self.unserved: dict[str, str] = {}  # why the service last failed or refused each question
        self._failures: Counter[str] = Counter()
        self._known: dict[str, str] = {}
        self._known_expire = 0.0

    def visit(self, id: str) -> None:
        """A question that fails is put off, so that it holds up no other."""
        state = self._state
        self.unserved.pop(id, None)
        try:
            sighting = self._look(id)
            while sighting and sighting.tracked.writes and self._write_next(sighting):
                sighting = self._look(id) if sighting.tracked.sent else sighting
        except RateLimitError:
            return  # The question stays first in line, and the client waits.
        except ServiceError as error:
            self._service.check()  # If this fails too, the fault is not the question's.
            self._note_failure(id, error)
            delay = self._put_off(id)
            log.warning("question %s is put off for %.0f s: %s", id, delay, error)
        else:
            if state.get([id]).get(id, Tracked()).is_gone and sighting:
                self._put_off(id)
            else:
                self._failures.pop(id, None)
                state.end_visit(id)
        state.commit()

    def _look(self, id: str) -> Sighting | None:
        state = self._state
        post, tracked = self._service.fetch(id), state.get([id]).get(id)
        if post is None:
            self._observer.remove(id, tracked)
            return None
        is_free = not (tracked and tracked.is_gone) or self._observer.bring_back(id, tracked)
        sighting = Sighting(self._service, state, post, tracked or Tracked())
        if is_free:
            self._observer.observe(sighting)
            state.commit()
        return sighting

    def _write_next(self, sighting: Sighting) -> bool:
        """Take one step of the first pending write. False leaves the rest for another run."""
        post, tracked = sighting.post, sighting.tracked
        write = tracked.writes[0]
        whole = self._plan(sighting, write)
        edit = self._service.next_edit(post, whole)
        cause = "a prediction" if write.decision is None else "the console"
        if not self._apply and edit:
            log.info("%s: would %s, for %s (needs --apply)", post.url, whole, cause)
        if not self._apply and write.decision is not None:
            return False
        if self._apply and edit:
            self._send(sighting, write, edit, cause)
        else:
            del tracked.writes[0]
            self._state.put(post.id, tracked)
        return True

    def _plan(self, sighting: Sighting, write: PendingWrite) -> Edit:
        tracked, present, rules = sighting.tracked, sighting.present, sighting.rules
        if write.undoes is not None:
            write.wanted, write.undoes = dict(tracked.undo.get(write.undoes, {})), None
        remove = [present[key] for key, on in write.wanted.items() if not on and key in present]
        missing = [key for key, on in write.wanted.items() if on and key not in present]
        if write.decision is None:
            if not awaits_tags(tracked, sighting.entry, rules):
                return Edit()
            taken_off = {tag_key(change.tag) for change in sighting.changes if not change.added}
            missing = [key for key in missing if key not in taken_off and _fits(key, sighting)]
        known = self._known_tags() if missing else {}
        for key in missing:
            if key not in known:
                log.warning("%s: the site has no tag %r to add", sighting.post.url, key)
                del write.wanted[key]
        return Edit([known[key] for key in missing if key in known], remove)

    def _send(self, sighting: Sighting, write: PendingWrite, edit: Edit, cause: str) -> None:
        post, tracked = sighting.post, sighting.tracked
        wanted = {tag_key(tag): tag in edit.add for tag in (*edit.add, *edit.remove)}
        # 1. Record the request. After a crash, the next visit finds out whether it arrived.
        counts = {key: sighting.count_changes(key) for key in wanted}
        tracked.sent = SentWrite(wanted, counts, write.decision)
        self._save(post.id, tracked)
        # 2. Send it.
        try:
            self._service.write(post, edit)
        except ServiceError as error:
            if error.is_refusal:
                tracked.sent = None
                self._save(post.id, tracked)
            if error.status not in _INVALID:
                raise
            self._note_failure(post.id, error)
            log.warning("%s: refused to %s: %s", post.url, edit, error)
        else:
            WRITES.inc()
            log.info("%s: %s, for %s", post.url, edit, cause)
            tracked.is_settled = True
        # 3. Never send it again, even if the service has quietly dropped a tag.
        write.wanted = {key: on for key, on in write.wanted.items() if key not in wanted}
        self._save(post.id, tracked)

    def _note_failure(self, id: str, error: ServiceError) -> None:
        FAILED_VISITS.inc()
        self.unserved[id] = str(error)

    def _save(self, id: str, tracked: Tracked) -> None:
        self._state.put(id, tracked)
        self._state.commit()

    def _known_tags(self) -> dict[str, str]:
        if time.monotonic() > self._known_expire:
            self._known = {tag_key(tag): tag for tag in self._service.known_tags()}
            self._known_expire = time.monotonic() + KNOWN_TAGS_SECONDS
        return self._known

    def _put_off(self, id: str) -> float:
        delay: float = min(FIRST_RETRY_SECONDS * 3 ** self._failures[id], LAST_RETRY_SECONDS)
        self._failures[id] += delay < LAST_RETRY_SECONDS
        self._state.plan_visit(id, time.time() + delay)
        return delay


def _fits(key: str, sighting: Sighting) -> bool:
    """Whether the rules, as they are now, let a prediction put this tag beside those present."""
    rules = sighting.rules
    if rules.is_blocked(key) or rules.is_manual(key) or rules.is_ignored(key):
        return False
    return not any(rules.groups_of(key) & rules.groups_of(tag) for tag in sighting.present)
