"""The routes that a site's server calls."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tagloop.asking import Ask
from tagloop.bus import Bus, Message
from tagloop.errors import TagloopError
from tagloop.events import (
    Confirmation,
    EventError,
    QuestionEvent,
    confirmation_from,
    event_key,
    parse_json,
    question_from,
)
from tagloop.ledger import SITES
from tagloop.store import Store
from tagloop.topics import Topics
from tagloop_console.access import Caller, caller_of
from tagloop_console.event_pages import EventPages
from tagloop_console.messages import (
    ListItemError,
    answer,
    query_flag,
    query_limit,
    query_site,
    read_body,
)
from tagloop_console.suggesting import Asked, Suggester

MAX_EVENTS_IN_A_LIST = 10_000
MAX_EVENTS_IN_A_PAGE = 1000
MAX_QUESTIONS_TO_SUGGEST_FOR = 1000

type Check = Callable[[object, float], QuestionEvent]


@dataclass(frozen=True)
class SiteApi:
    topics: Topics
    bus: Bus
    store: Store
    suggester: Suggester
    pages: EventPages

    def routes(self) -> list[Route]:
        return [
            Route("/v1/suggest", self.suggest, methods=["POST"]),
            Route("/v1/questions", self.questions, methods=["POST"]),
            Route("/v1/confirmations", self.confirmations, methods=["POST"]),
            Route("/v1/events", self.events),
        ]

    async def suggest(self, request: Request) -> Response:
        explain = query_flag(request, "explain")
        sent = parse_json(await read_body(request))
        read = partial(_asked, caller_of(request))
        if not isinstance(sent, list):
            asked = read(sent)
            return answer(
                self.suggester.suggest_at_once(asked, explain)
                or (await run_in_threadpool(self.suggester.suggest_each, [asked], explain))[0]
            )

        def suggest_each() -> Response:
            batch = _read_each(sent, read, MAX_QUESTIONS_TO_SUGGEST_FOR)
            return answer(self.suggester.suggest_each(batch, explain))

        return await run_in_threadpool(suggest_each)

    async def questions(self, request: Request) -> Response:
        body = await read_body(request)
        return await run_in_threadpool(
            self._publish, caller_of(request), self.topics.questions, question_from, body
        )

    async def confirmations(self, request: Request) -> Response:
        body = await read_body(request)
        topic = self.topics.confirmations
        return await run_in_threadpool(
            self._publish, caller_of(request), topic, confirmation_from, body
        )

    def events(self, request: Request) -> Response:
        query = request.query_params
        limit = query_limit(request, MAX_EVENTS_IN_A_PAGE, MAX_EVENTS_IN_A_PAGE)
        sites = {query_site(request)} if "site" in query else caller_of(request).sites
        topic, after = query.get("topic", ""), query.get("after", "start")
        return answer(self.pages.read(topic, after, limit, sites))

    def _publish(self, caller: Caller, topic: str, check: Check, body: bytes) -> Response:
        """Publish every event of the request, or, if one is bad, none."""
        sent = parse_json(body)
        read = partial(_message, caller, check)
        is_list = isinstance(sent, list)
        events = _read_each(sent, read, MAX_EVENTS_IN_A_LIST) if is_list else [read(sent)]
        # The sites are looked up first, since the same request may go on to create one.
        deleting = {each.site for each, _ in events if type(each) is Confirmation and each.deleted}
        doubts = self._doubts_about(sorted(deleting)) if deleting else {}
        if events:
            self.bus.publish({topic: [message for _, message in events]})
        return answer({"accepted": len(events), **doubts}, 202)

    def _doubts_about(self, sites: list[str]) -> dict[str, object]:
        """A deletion for a misspelt site erases nothing, which its sender must be told."""
        try:
            tokens = zip(sites, self.store.get(SITES, sites), strict=True)
        except TagloopError:  # The deletion must go out all the same.
            return {"warning": "the store is away, so a deletion's site could not be checked"}
        if not (unknown := [site for site, token in tokens if token is None]):
            return {}
        warning = (
            f"unknown site {', '.join(map(repr, unknown[:10]))}: nothing was deleted there. "
            "Check the name; the deletion will hold if that site ever appears"
        )
        return {"unknown_sites": unknown, "warning": warning}


def _read_each[Item](events: list[object], read: Callable[[object], Item], most: int) -> list[Item]:
    if len(events) > most:
        raise EventError("event", f"a list may hold {most:,} events at most")
    items: list[Item] = []
    for event in events:
        try:
            items.append(read(event))
        except EventError as error:
            raise ListItemError(len(items), error) from None
    return items


def _asked(caller: Caller, event: object) -> Asked:
    fields = event if isinstance(event, dict) else {}
    is_draft = fields is event and fields.get("id") is None
    question = question_from(fields | {"id": "draft"} if is_draft else event, time.time())
    ask = Ask.checked(fields.get("limit"), fields.get("exclude"), fields.get("chosen"))
    site = caller.check(question.site)
    id = None if is_draft else question.id
    return Asked(site, id, question.content.as_text(), ask, caller.may_read_questions)


def _message(caller: Caller, check: Check, event: object) -> tuple[QuestionEvent, Message]:
    checked = check(event, time.time())
    caller.check(checked.site)
    if caller.name and isinstance(event, dict) and event.get("source") == "console":
        event = event | {"by": caller.name}  # so that nobody signs with another's name
    try:
        return checked, (event_key(checked.site, checked.id), orjson.dumps(event))
    except orjson.JSONEncodeError:
        raise EventError("json", "nested too deeply") from None
