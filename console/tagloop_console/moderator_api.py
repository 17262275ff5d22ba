"""The routes behind the moderators' page."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tagloop.bus import Bus
from tagloop.events import EventError, check_id, check_tag, check_text
from tagloop.ledger import Ledger, list_sites
from tagloop.registry import promotion as control
from tagloop.registry.live_model import read_spellings
from tagloop.registry.stored_rules import change_rules, read_rules
from tagloop.rules.changes import EFFECTS, RuleChange
from tagloop.rules.rules import GROUP_KINDS
from tagloop.settings import Settings
from tagloop.status import read_status
from tagloop.store import Store
from tagloop_console.access import caller_of
from tagloop_console.messages import answer, query_limit, query_site, read_fields
from tagloop_console.readable import readable
from tagloop_console.suggesting import Suggester

MAX_QUEUE_PAGE = 200
ONE_TAG_ACTIONS = tuple(action for action in EFFECTS if action not in ("add_synonym", "group"))
MODEL_ACTIONS = ("pin", "unpin", "rollback")

_LISTED_TITLE = 200
_SHOWN_TEXT = 50_000


@dataclass(frozen=True)
class ModeratorApi:
    settings: Settings
    bus: Bus
    store: Store
    suggester: Suggester

    def routes(self) -> list[Route]:
        return [
            Route("/v1/sites", self.sites),
            Route("/v1/status", self.status),
            Route("/v1/review", self.queue),
            Route("/v1/review/question", self.question),
            Route("/v1/tags", self.tags),
            _read_and_change("/v1/rules", self.rules, self.change_rule),
            _read_and_change("/v1/models", self.models, self.choose_fit),
        ]

    def sites(self, request: Request) -> Response:
        caller = caller_of(request)
        sites = list(filter(caller.sees, list_sites(self.store)))
        who = {"name": caller.name, "role": caller.role, "needs_token": caller.name is not None}
        return answer({"sites": sites, **who})

    def status(self, request: Request) -> Response:
        if "site" in request.query_params:
            sites = [self._known(query_site(request))]
        else:
            sites = list(filter(caller_of(request).sees, list_sites(self.store)))
        return answer(read_status(self.settings, self.store, self.bus, sites))

    def queue(self, request: Request) -> Response:
        """The least sure questions, as the current model sees them: it may have learned since."""
        site = query_site(request)
        ledger = Ledger(self.store, site)
        page = ledger.review_queue(query_limit(request, 50, MAX_QUEUE_PAGE))
        batch = [(question_id, entry.question()) for question_id, entry in page]
        events = self.suggester.suggest_all(site, batch)
        rows = [
            {
                "id": event["id"],
                "title": (text.title.strip() or readable(text.body[:_SHOWN_TEXT]))[:_LISTED_TITLE],
                "tags": event["tags"],
                "probability": max(
                    (each["probability"] for each in event["suggestions"]), default=0
                ),
            }
            for (_, text), event in zip(batch, events, strict=True)
        ]
        rows.sort(key=lambda row: row["probability"])
        return answer({"length": ledger.totals().review, "questions": rows})

    def question(self, request: Request) -> Response:
        site, question_id = query_site(request), check_id(request.query_params.get("id"))
        ledger = Ledger(self.store, site)
        (entry,) = ledger.get([question_id])
        if not ledger.ignored().is_unconfirmed(entry):
            raise HTTPException(404, "id: no unconfirmed question has it")
        text = entry.question()
        event = self.suggester.suggest(site, question_id, text, explain=True)
        title, body = text.title[:_SHOWN_TEXT], readable(text.body[:_SHOWN_TEXT])
        truncated = max(len(text.title), len(text.body)) > _SHOWN_TEXT
        return answer(event | {"title": title, "body": body, "truncated": truncated})

    def tags(self, request: Request) -> Response:
        counts = self.suggester.known_tags(query_site(request))
        commonest = sorted(counts, key=lambda tag: (-counts[tag], tag))
        return answer({"tags": [{"tag": tag, "questions": counts[tag]} for tag in commonest]})

    def rules(self, site: str) -> dict[str, Any]:
        return read_rules(self.store, site).as_json()

    def change_rule(self, site: str, fields: dict[str, Any]) -> dict[str, Any]:
        action, tag = _one_of(fields, tuple(EFFECTS)), check_tag(fields.get("tag"))
        argument = None
        if action == "add_synonym":
            argument = check_tag(fields.get("target"), "target")
        elif action == "group":
            argument = _one_of(fields, GROUP_KINDS, "kind")
        change = RuleChange(action, (tag,), argument)
        spellings, before = (
            read_spellings(self.store, self._known(site)),
            read_rules(self.store, site),
        )
        after = change_rules(self.store, site, partial(change.apply, spellings=spellings))
        return change.answer(before, after, spellings)._asdict()

    def models(self, site: str) -> dict[str, Any]:
        return control.describe(self.store, self._known(site))

    def choose_fit(self, site: str, fields: dict[str, Any]) -> None:
        action = _one_of(fields, MODEL_ACTIONS)
        fit = check_text(fields.get("fit"), "fit")
        site = self._known(site)
        if action == "pin":
            control.pin(self.store, site, fit)
        elif action == "unpin":
            control.unpin(self.store, site)
        else:
            control.rollback(self.store, site)

    def _known(self, site: str) -> str:
        if site not in list_sites(self.store):
            raise HTTPException(404, f"site: {site!r} has had no event yet")
        return site


def _one_of(fields: dict[str, Any], choices: tuple[str, ...], name: str = "action") -> str:
    if fields.get(name) not in choices:
        raise EventError(name, f"expected one of {', '.join(choices)}")
    return str(fields[name])


def _read_and_change(
    path: str,
    read: Callable[[str], dict[str, Any]],
    change: Callable[[str, dict[str, Any]], dict[str, Any] | None],
) -> Route:
    """GET reads something of a site's. POST changes it, and adds to what GET then gives."""

    async def endpoint(request: Request) -> Response:
        outcome = None
        if request.method == "POST":
            site, fields = await read_fields(request)
            outcome = await run_in_threadpool(change, site, fields)
        else:
            site = query_site(request)
        return answer(await run_in_threadpool(read, site) | (outcome or {}))

    return Route(path, endpoint, methods=["GET", "POST"])
