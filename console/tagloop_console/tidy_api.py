"""The routes behind the Tidy view: starting an audit, and reading and dismissing its findings."""

import multiprocessing
import os
import re
import threading
from collections.abc import Callable
from contextlib import closing
from multiprocessing.process import BaseProcess
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tagloop.audit.standing import standing_findings
from tagloop.audit.stored import dismissed_keys, read_report, set_dismissed
from tagloop.errors import ConflictError
from tagloop.events import EventError, check_text
from tagloop.ledger import Entry
from tagloop.present_tags import read_present_tags
from tagloop.registry.stored_rules import read_rules
from tagloop.settings import Settings
from tagloop.store import Store, open_store
from tagloop_console.current import CurrentQuestions, revision
from tagloop_console.messages import (
    Fields,
    answer,
    existing_site,
    one_of,
    posted,
    query_limit,
    query_site,
)
from tagloop_console.rendering import listed_title

ACTIONS = ("start", "dismiss", "restore")
MAX_FINDINGS = 200
FINDING_KEY = "^(mistagged|synonyms|faded)-[0-9a-f]{20}$"


def _audit(settings: dict[str, Any], site: str) -> None:
    from tagloop.audit.run import audit_site

    os.nice(5)
    own = Settings(**settings)
    with closing(open_store(own)) as store:
        audit_site(own, store, site)


class TidyApi:
    """One audit runs at a time, in its own process, so that it slows neither page nor folds."""

    def __init__(
        self, settings: Settings, store: Store, current: Callable[[str], CurrentQuestions]
    ) -> None:
        self._settings = settings
        self._store = store
        self._current = current
        self._lock = threading.Lock()
        self._audits: dict[str, BaseProcess] = {}  # each site's latest

    def routes(self) -> list[Route]:
        return [
            Route("/v1/audit", self.findings),
            Route("/v1/audit/actions", posted(self.act), methods=["POST"]),
        ]

    def findings(self, request: Request) -> Response:
        return answer(self._read(query_site(request), query_limit(request, 20, MAX_FINDINGS)))

    def act(self, _: Request, site: str, fields: Fields) -> Response:
        action = one_of(fields, ACTIONS)
        existing_site(self._store, site)
        if action == "start":
            self._start(site)
        elif re.fullmatch(FINDING_KEY, key := check_text(fields.get("key"), "key") or ""):
            set_dismissed(self._store, site, key, action == "dismiss")
        else:
            raise EventError("key", "expected the key of a finding")
        return answer({"state": self._state(site)})

    def close(self) -> None:
        for process in self._audits.values():
            process.kill()
            process.join()

    def _start(self, site: str) -> None:
        with self._lock:
            running = [name for name, process in self._audits.items() if process.is_alive()]
            if site in running:
                return
            if running:
                raise ConflictError("another site is being audited; try again in a minute")
            settings = {name: getattr(self._settings, name) for name in Settings.model_fields}
            spawning = multiprocessing.get_context("spawn")
            process = spawning.Process(target=_audit, args=(settings, site), daemon=True)
            process.start()
            self._audits[site] = process

    def _state(self, site: str) -> str:
        with self._lock:
            exit_code = self._audits[site].exitcode if site in self._audits else 0
        return "running" if exit_code is None else "failed" if exit_code else "idle"

    def _read(self, site: str, limit: int) -> dict[str, Any]:
        state = self._state(existing_site(self._store, site))  # before the report that it writes
        if (report := read_report(self._store, site)) is None:
            return {"state": state, "report": None}

        def describe(entry: Entry) -> dict[str, Any]:
            return {"title": listed_title(entry.question()), "revision": revision(entry)}

        questions, dismissed = self._current(site), dismissed_keys(self._store, site)
        rules = read_rules(self._store, site)
        found = standing_findings(report, limit, rules, dismissed, questions.get, describe)
        present = read_present_tags(self._store, site, [each["id"] for each in found["mistagged"]])
        for finding, tags in zip(found["mistagged"], present, strict=True):
            finding["present_tags"] = tags
        return {"state": state, "report": found}
