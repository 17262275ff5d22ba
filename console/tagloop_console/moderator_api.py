"""The routes about a site as a whole: its figures, tags, rules and model versions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tagloop.bus import Bus
from tagloop.events import EventError, check_tag, check_text
from tagloop.ledger import list_sites
from tagloop.registry import promotion as control
from tagloop.registry.live_model import read_spellings
from tagloop.registry.stored_rules import change_rules, read_rules
from tagloop.rules.changes import EFFECTS, RuleChange
from tagloop.rules.rules import GROUP_KINDS, check_description
from tagloop.settings import Settings
from tagloop.status import read_status
from tagloop.store import Store
from tagloop_console.access import caller_of
from tagloop_console.messages import answer, existing_site, one_of, query_site, read_fields
from tagloop_console.suggesting import Suggester

ONE_TAG_ACTIONS = tuple(action for action in EFFECTS if action not in ("add_synonym", "group"))
MODEL_ACTIONS = ("pin", "unpin", "rollback", "undo_rollback")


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
            sites = [existing_site(self.store, query_site(request))]
        else:
            sites = list(filter(caller_of(request).sees, list_sites(self.store)))
        return answer(read_status(self.settings, self.store, self.bus, sites))

    def tags(self, request: Request) -> Response:
        counts = self.suggester.known_tags(query_site(request))
        commonest = sorted(counts, key=lambda tag: (-counts[tag], tag))
        return answer({"tags": [{"tag": tag, "questions": counts[tag]} for tag in commonest]})

    def rules(self, site: str) -> dict[str, Any]:
        return read_rules(self.store, site).as_json()

    def change_rule(self, site: str, fields: dict[str, Any]) -> dict[str, Any]:
        action, tag = one_of(fields, tuple(EFFECTS)), check_tag(fields.get("tag"))
        argument = None
        if action == "add_synonym":
            argument = check_tag(fields.get("target"), "target")
        elif action == "group":
            argument = one_of(fields, GROUP_KINDS, "kind")
        if "description" in fields:
            if action != "declare":
                raise EventError("description", "goes only with the action declare")
            argument = check_description(fields["description"])
        change = RuleChange(action, (tag,), argument)
        spellings, before = (
            read_spellings(self.store, existing_site(self.store, site)),
            read_rules(self.store, site),
        )
        after = change_rules(self.store, site, partial(change.apply, spellings=spellings))
        return change.answer(before, after, spellings)._asdict()

    def models(self, site: str) -> dict[str, Any]:
        return control.describe(self.store, existing_site(self.store, site))

    def choose_fit(self, site: str, fields: dict[str, Any]) -> None:
        action = one_of(fields, MODEL_ACTIONS)
        fit = check_text(fields.get("fit"), "fit")
        site = existing_site(self.store, site)
        if action == "pin":
            control.pin(self.store, site, fit)
        elif action == "unpin":
            control.unpin(self.store, site)
        elif action == "rollback":
            control.rollback(self.store, site, fit)
        else:
            control.undo_rollback(self.store, site, fit)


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
