"""The routes for reviewing: the queue, the open question, and decisions."""

from contextlib import suppress
from typing import Any

from msgspec import to_builtins
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tagloop.bus import Bus
from tagloop.errors import ConflictError, UnavailableError
from tagloop.events import EventError, check_id, check_tags, check_text
from tagloop.ledger import Entry, Ledger
from tagloop.present_tags import read_present_tags
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop_console.access import caller_of
from tagloop_console.current import CONFIRMED, OPEN, CurrentQuestions, revision
from tagloop_console.decisions import Decisions, Moderator, refusal_to_undo
from tagloop_console.holds import hold
from tagloop_console.messages import (
    Fields,
    answer,
    existing_site,
    posted,
    query_limit,
    query_site,
    refusal,
)
from tagloop_console.rendering import MAX_SHOWN, listed_title, render
from tagloop_console.review_queue import MAX_PAGE, ReviewQueue
from tagloop_console.suggesting import Suggester
from tagloop_console.unread import Changes, UnreadEvents

MAX_KEY_LENGTH = 64


class ReviewApi:
    def __init__(
        self, settings: Settings, bus: Bus, store: Store, suggester: Suggester, unread: UnreadEvents
    ) -> None:
        self._settings = settings
        self._store = store
        self._suggester = suggester
        self._unread = unread
        self.decisions = Decisions(store, bus, settings.topics.confirmations, self._exact_entry)

    def routes(self) -> list[Route]:
        return [
            Route("/v1/review", self.queue),
            Route("/v1/review/question", self.question),
            Route("/v1/review/recent", self.recent),
            Route("/v1/review/open", posted(self.open), methods=["POST"]),
            Route("/v1/review/confirm", posted(self.confirm), methods=["POST"]),
            Route("/v1/review/undo", posted(self.undo), methods=["POST"]),
        ]

    def current(self, site: str) -> CurrentQuestions:
        """For reading, the ledger alone will do when the workers are too far behind."""
        unread: Changes = {}
        with suppress(UnavailableError):
            unread = self._unread.changes(site)
        return CurrentQuestions(Ledger(self._store, site), unread)

    def queue(self, request: Request) -> Response:
        questions, query = self.current(query_site(request)), request.query_params
        words, tag = (query.get(name, "").strip() for name in ("words", "tag"))
        queue = ReviewQueue(questions, self._suggester, words, tag)
        return answer(queue.page(query.get("after", ""), query_limit(request, 50, MAX_PAGE)))

    def question(self, request: Request) -> Response:
        site, id = query_site(request), check_id(request.query_params.get("id"))
        shown = self._shown(self.current(site), id)
        if shown["state"] != OPEN:
            raise HTTPException(404, "id: no unconfirmed question has it")
        return answer(shown)

    def open(self, _: Request, site: str, fields: Fields) -> Response:
        """Show the first of `ids` that is open and that no other page holds, and hold it."""
        ids = fields.get("ids")
        if not isinstance(ids, list) or len(ids) > MAX_PAGE:
            raise EventError("ids", f"expected a list of up to {MAX_PAGE} ids")
        ids = list(map(check_id, ids))
        page = None if fields.get("page") is None else _key(fields, "page")
        questions = self.current(existing_site(self._store, site))
        entries = zip(ids, questions.get(ids), strict=True)
        free = [id for id, entry in entries if questions.state(entry) == OPEN]
        held, is_shared = hold(self._store, site, page, free) if page else (None, False)
        id = held or next(iter(free or ids), None)
        return answer({"question": id and self._shown(questions, id), "shared": is_shared})

    def confirm(self, request: Request, site: str, fields: Fields) -> Response:
        moderator, key = self._moderator(request, fields), _key(fields, "key")
        id, seen = check_id(fields.get("id")), _key(fields, "revision")
        tags, shown = check_tags(fields.get("tags")), check_tags(_given(fields, "shown", []))
        if not Ledger(self._store, existing_site(self._store, site)).ignored().confirms(tags):
            raise EventError("tags", "choose at least one tag that is not ignored")
        try:
            decision = self.decisions.confirm(site, moderator, key, id, seen, tags, shown)
        except ConflictError as conflict:
            return refusal(409, str(conflict), question=self._shown(self.current(site), id))
        return answer(to_builtins(decision))

    def undo(self, request: Request, site: str, fields: Fields) -> Response:
        asked = self._moderator(request, fields), _key(fields, "key"), _key(fields, "undoes")
        return answer(to_builtins(self.decisions.undo(existing_site(self._store, site), *asked)))

    def recent(self, request: Request) -> Response:
        site = query_site(request)
        decisions = self.decisions.recent(
            site, self._moderator(request, dict(request.query_params))
        )
        ids = [decision.id for decision in decisions]
        latest = self.decisions.latest(site, ids)
        rows = [
            to_builtins(decision)
            | {
                "title": listed_title(entry.question()) if entry.text else None,
                "no_undo": refusal_to_undo(decision, entry, last),
            }
            for decision, entry, last in zip(
                decisions, self.current(site).get(ids), latest, strict=True
            )
        ]
        return answer({"decisions": rows})

    def _exact_entry(self, site: str, id: str) -> Entry:
        unread = self._unread.changes(site)
        return CurrentQuestions(Ledger(self._store, site), unread).get([id])[0]

    def _shown(self, questions: CurrentQuestions, id: str) -> dict[str, Any]:
        """All that the page shows of a question."""
        site, (entry,) = questions.ledger.site, questions.get([id])
        state = questions.state(entry)
        shown = {"site": site, "id": id, "state": state, "revision": revision(entry)}
        if not entry.text:
            return shown
        question = entry.question()
        (latest,) = self.decisions.latest(site, [id]) if state == CONFIRMED else [None]
        event = self._suggester.suggest(site, id, question, explain=True)
        if similar := event.get("similar"):  # One may have been deleted a moment ago.
            now = zip(similar, questions.get([each["id"] for each in similar]), strict=True)
            event["similar"] = [each for each, other in now if other.confirmed]
        return {
            **shown,
            **event,
            "title": question.title[:MAX_SHOWN],
            "body": question.body[:MAX_SHOWN],
            "html": render(question.body[:MAX_SHOWN]),
            "truncated": max(len(question.title), len(question.body)) > MAX_SHOWN,
            "url": question.url,
            "present_tags": read_present_tags(self._store, site, [id])[0],
            "confirmed_tags": entry.tags,
            "by": latest.by if latest and latest.tags == entry.tags else None,
        }

    def _moderator(self, request: Request, fields: Fields) -> Moderator:
        """A named token is one moderator. Without one, each browser is."""
        name = caller_of(request).name
        browser = "" if fields.get("browser") is None else _key(fields, "browser")
        is_named = name in self._settings.tokens
        return Moderator(name, f"token:{name}" if is_named else f"browser:{browser}")


def _given(fields: Fields, name: str, default: object) -> object:
    return default if fields.get(name) is None else fields[name]


def _key(fields: Fields, name: str) -> str:
    key = check_text(fields.get(name), name)
    if not key or len(key) > MAX_KEY_LENGTH:
        raise EventError(name, f"expected a string of 1 to {MAX_KEY_LENGTH} characters")
    return key
