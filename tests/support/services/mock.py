"""What the two mocks share: questions in memory, a loopback server, and failures on demand."""

import json
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support.made_up import TOPICS

AUTHOR, MAINTAINER, BOT = "ann", "max", "triage-bot"
TAGS = [*TOPICS, "needs-triage", "P-critical", "I-ICE", "a/b?c#d"]


@dataclass
class MockQuestion:
    id: int
    title: str
    body: str
    created: float
    updated: float
    tags: list = field(default_factory=list)
    log: list = field(default_factory=list)  # (time, account, tags before, tags after)
    is_open: bool = True
    is_deleted: bool = False
    extra: dict = field(default_factory=dict)


def iso(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


class MockService:
    """`intercept(method, path)` may answer in the service's place, as (status, reply, headers)."""

    def __init__(self):
        self.token = "a-token-for-a-mock"
        self.questions = {}
        self.known_tags = list(TAGS)
        self.requests = []
        self.mistakes = []
        self.intercept = lambda method, path: None
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                url = urlsplit(self.path)
                size = int(self.headers.get("Content-Length", 0))
                body = json.loads(self.rfile.read(size) or "null")
                request = (self.command, url.path, dict(parse_qsl(url.query)), body, self.headers)
                mock.requests.append(request[:2])
                try:
                    status, reply, headers = mock.intercept(*request[:2]) or mock.answer(*request)
                except Exception as error:
                    mock.mistakes.append(error)
                    raise
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_GET = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        assert self.mistakes == []

    def open(self, title, tags=(), body="", **extra):
        now, id = time.time(), len(self.questions) + 1
        question = MockQuestion(id, title, body, now, now, list(tags), extra=extra)
        question.log.append((now, AUTHOR, [], list(tags)))
        self.questions[id] = question
        return id

    def retag(self, id, by=MAINTAINER, add=(), remove=()):
        question = self.questions[id]
        tags = list(dict.fromkeys(tag for tag in [*question.tags, *add] if tag not in remove))
        question.log.append((time.time(), by, question.tags, tags))
        question.tags = tags
        self.touch(question)

    def edit(self, id, title):
        self.questions[id].title = title
        self.touch(self.questions[id])

    def close(self, id):
        self.questions[id].is_open = False
        self.touch(self.questions[id])

    def delete(self, id):
        self.questions[id].is_deleted = True

    def tags(self, id):
        return set(self.questions[id].tags)

    def count_changes(self, id):
        """How many times a tag was added or removed, the first tags included."""
        return sum(len({*old} ^ {*new}) for _, _, old, new in self.questions[id].log)

    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    def touch(self, question):
        question.updated = time.time()
