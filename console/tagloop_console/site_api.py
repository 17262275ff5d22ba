"""The routes that a site's server calls."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tagloop.bus import Bus, Message
from tagloop.events import (
    EventError,
    QuestionEvent,
    confirmation_from,
    event_key,
    parse_json,
    question_from,
)
from tagloop.topics import Topics
from tagloop_console.access import Caller, caller_of
from tagloop_console.event_pages import EventPages
from tagloop_console.messages import answer, query_flag, query_limit, query_site, read_body, refusal
from tagloop_console.suggesting import Suggester

MAX_EVENTS_IN_A_LIST = 10_000
MAX_EVENTS_IN_A_PAGE = 1000

Check = Callable[[object, float], QuestionEvent]


@dataclass(frozen=True)
class SiteApi:
    topics: Topics
    bus: Bus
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
        event = parse_json(await read_body(request))
        is_draft = isinstance(event, dict) and event.get("id") is None
        question = question_from(event | {"id": "draft"} if is_draft else event, time.time())
        asked = (
            caller_of(request).check(question.site),
            None if is_draft else question.id,
            question.content.as_text(),
            explain,
        )
        return answer(
            self.suggester.suggest_at_once(*asked)
            or await run_in_threadpool(self.suggester.suggest, *asked)
        )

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
        events = sent if isinstance(sent, list) else [sent]
        if len(events) > MAX_EVENTS_IN_A_LIST:
            raise EventError("event", f"a list may hold {MAX_EVENTS_IN_A_LIST:,} events at most")
        messages = []
        for index, event in enumerate(events):
            try:
                messages.append(_message(caller, event, check))
            except EventError as error:
                if events is not sent:
                    raise
                return refusal(400, f"event {index}: {error}", field=error.field, index=index)
        if messages:
            self.bus.publish({topic: messages})
        return answer({"accepted": len(messages)}, 202)


def _message(caller: Caller, event: object, check: Check) -> Message:
    checked = check(event, time.time())
    caller.check(checked.site)
    if caller.name and isinstance(event, dict) and event.get("source") == "console":
        event = event | {"by": caller.name}  # so that nobody signs with another's name
    try:
        return event_key(checked.site, checked.id), orjson.dumps(event)
    except orjson.JSONEncodeError:
        raise EventError("json", "nested too deeply") from None
