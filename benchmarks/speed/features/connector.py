"""A connector's first read of a tracker on this machine, beside importing the same questions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import batched
from urllib.parse import parse_qsl, urlsplit

import orjson

from benchmarks.speed.features.readers import as_issue
from benchmarks.speed.features.site import Site, Timing
from benchmarks.speed.inputs import Event
from benchmarks.speed.measures import timed
from tagloop.ledger import Ledger

PAGE = 100
ONE_UNTAGGED_IN = 20


def measure(site: Site) -> Iterator[Timing]:
    issues = [
        as_issue(event | {"id": number} | ({} if number % ONE_UNTAGGED_IN else {"tags": []}))
        for number, event in enumerate(site.history, 1)
    ]
    deployment = site.rig.deployment(embedded=True)
    with _tracker(issues[::-1]) as url:
        arguments = "connect", "github", "--url", url, "--repository", "owner/name", "--once"
        run, token = site.rig.tagloop.run, {"GITHUB_TOKEN": "made-up"}
        seconds = timed(lambda: run(*arguments, settings=deployment.settings, env=token))
    assert sum(Ledger(deployment.store, "default").totals()[:2]) == len(issues)
    yield Timing("`tagloop connect --once`", seconds, "`import`", site.imported.seconds, True)


@contextmanager
def _tracker(issues: list[Event]) -> Iterator[str]:
    """Serves GitHub's listing, from pages that are ready, and yields its address."""
    pages = list(map(orjson.dumps, batched(issues, PAGE)))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = dict(parse_qsl(urlsplit(self.path).query))
            page = int(query.get("page", 0))
            self.send_response(200)
            if page + 1 < len(pages) and "since" not in query:
                self.send_header("Link", f'<?page={page + 1}>; rel="next"')
            self.end_headers()
            self.wfile.write(pages[page])

        def log_message(self, *_: object) -> None:
            """Requests are not worth a line each."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
