"""What both relays share: signed webhooks in to tagloop, and tags back out to the site."""

import hmac
import json
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Mapping
from typing import Any, Protocol
from urllib.error import HTTPError
from urllib.request import Request as Call
from urllib.request import urlopen

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tagloop.roles.http import BoundedProtocol  # closes silent and half-sent connections

Json = dict[str, Any]
MAX_WEBHOOK_BYTES = 8 * 1024 * 1024


class Site(Protocol):
    name: str
    signature_header: str

    def translate(self, headers: Mapping[str, str], payload: Json) -> Json | None:
        """The question or confirmation that a webhook stands for, if any."""

    def tags(self, question_id: str) -> list[str]: ...

    def set_tags(self, question_id: str, tags: list[str]) -> None: ...


def call(method: str, url: str, headers: Mapping[str, str], body: Json | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = Call(url, data, {"Content-Type": "application/json", **headers}, method=method)
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def signature(secret: str, body: bytes) -> str:
    return "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()


class Relay:
    def __init__(self, site: Site, environment: Mapping[str, str]) -> None:
        self.site = site
        self.secret = environment["RELAY_SECRET"]
        if not self.secret:
            raise SystemExit("RELAY_SECRET is empty")
        self.tagloop = environment.get("RELAY_TAGLOOP", "http://127.0.0.1:8000")
        self.credentials = {"Authorization": f"Bearer {environment.get('TAGLOOP_TOKEN', '')}"}
        # Cursors and applied tags outlive the process, so a late echo is still recognized.
        self.state = sqlite3.connect(
            environment.get("RELAY_STATE", "relay.db"),
            isolation_level=None,
            check_same_thread=False,
        )
        self.state.execute("CREATE TABLE IF NOT EXISTS state (key PRIMARY KEY, value)")
        self.app = Starlette(routes=[Route("/webhook", self.receive, methods=["POST"])])

    def recall(self, key: str) -> Any:
        rows = self.state.execute("SELECT value FROM state WHERE key = ?", [key]).fetchall()
        return json.loads(rows[0][0]) if rows else None

    def remember(self, key: str, value: Any) -> None:
        self.state.execute("REPLACE INTO state VALUES (?, ?)", [key, json.dumps(value)])

    async def receive(self, request: Request) -> Response:
        if int(request.headers.get("content-length", MAX_WEBHOOK_BYTES)) >= MAX_WEBHOOK_BYTES:
            return Response("too large, or of unknown length", 413)
        body = await request.body()
        sent = request.headers.get(self.site.signature_header, "")
        if not hmac.compare_digest(sent.encode(), signature(self.secret, body).encode()):
            return Response("wrong signature", 401)
        if event := self.site.translate(request.headers, json.loads(body)):
            await run_in_threadpool(self.forward, {"site": self.site.name, **event})
        return Response(status_code=204)

    def forward(self, event: Json) -> None:
        applied = self.recall(f"applied:{event['id']}")
        if applied is not None and "tags" in event:
            if {tag.lower() for tag in event["tags"]} == set(applied):
                event["automatic"] = True  # our own echo: the model must not train on itself
            elif not event.get("automatic"):
                self.remember(f"applied:{event['id']}", None)  # from now on a person decides
        topic = "confirmations" if event.keys() & {"tags", "deleted"} else "questions"
        call("POST", f"{self.tagloop}/v1/{topic}", self.credentials, event)

    def send_tags_back(self) -> None:
        """Apply confident predictions and the console's confirmations, at least once."""
        for topic in ("predictions", "confirmations"):
            cursor = self.recall(f"cursor:{topic}") or "now"
            url = f"{self.tagloop}/v1/events?topic={topic}&after={cursor}"
            page = call("GET", url, self.credentials)
            for event in page["events"]:
                if event.get("site") == self.site.name and str(event.get("id")).isdecimal():
                    self.apply(str(event["id"]), event)
            self.remember(f"cursor:{topic}", page["cursor"])

    def apply(self, question_id: str, event: Json) -> None:
        try:
            if event.get("source") == "console":
                tags = event["tags"]
            elif event.get("confident") and not self.recall(f"done:{question_id}"):
                if self.site.tags(question_id):
                    return  # never overrule a person
                tags = event["confident"]
            else:
                return
            self.remember(f"applied:{question_id}", tags)  # first: the echo can beat the reply
            self.site.set_tags(question_id, tags)
            self.remember(f"done:{question_id}", True)
            # A site may respell a tag or drop one, and then it echoes what it has kept.
            kept = [tag.lower() for tag in self.site.tags(question_id)]
            self.remember(f"applied:{question_id}", kept)
        except HTTPError as error:
            throttled = (
                "retry-after" in error.headers or error.headers["x-ratelimit-remaining"] == "0"
            )
            if throttled or error.code not in (403, 404, 410, 422):
                raise
            logging.warning("the site refused tags for %s: %s", question_id, error)

    def run(self) -> None:
        threading.Thread(target=self.poll, daemon=True).start()
        port = int(os.environ.get("RELAY_PORT", "8001"))
        uvicorn.run(self.app, host="127.0.0.1", port=port, http=BoundedProtocol)

    def poll(self) -> None:
        while True:
            try:
                self.send_tags_back()
                time.sleep(1)
            except Exception:
                logging.exception("trying again in a minute")
                time.sleep(60)
