"""What the moderators' page asks for, with 10,000 and with 100,000 questions in review."""

from collections.abc import Iterator
from statistics import median
from urllib.parse import quote

import orjson

from benchmarks.speed.api import Client
from benchmarks.speed.features.site import Site, Timing
from benchmarks.speed.inputs import renumbered
from benchmarks.speed.measures import timed
from tagloop.ledger import Ledger

IN_REVIEW = 10_000
ROUNDS = 9


def measure(site: Site) -> Iterator[Timing]:
    count, ledger = site.grown(IN_REVIEW), Ledger(site.deployment.store, "default")
    with site.worker() as serve:
        while (missing := count - ledger.totals().review) > 0:  # A sure answer needs no review.
            serve(renumbered(site.asked, max(missing, 100), f"review-{missing}-"))
    ((id, score),) = ledger.store.lowest(ledger.tables.review, 1, skip=count * 9 // 10)
    paths = {
        "the queue's first page": "/v1/review",
        "a page near its end": f"/v1/review?after={quote(f'{score!r}:{id}')}",
        "one step of a search for words": "/v1/review?words=nowhere",
        "one step of a search for a tag": "/v1/review?tag=nowhere",
        "the status": "/v1/status?site=default",
    }
    with site.console() as client:
        for case, path in paths.items():
            seconds = median(timed(client.request, path) for _ in range(ROUNDS))
            yield Timing(f"console, {case}", seconds)
        ids = [row["id"] for row in orjson.loads(client.request("/v1/review"))["questions"]]
        seconds = median(timed(_decide, client, id, site.tags[0]) for id in ids[:ROUNDS])
        yield Timing("console, opening and confirming a question", seconds)
        seconds = median(timed(client.request, "/v1/tags") for _ in range(ROUNDS))
        yield Timing("console, all tags", seconds, is_whole=True)
        rule = {"tag": f"{site.tags[-1]}*"}
        edits = (orjson.dumps(rule | {"action": action}) for action in ("block", "unblock"))
        seconds = median(client.post("/v1/rules", edit) for edit in edits)
        yield Timing("console, changing a rule", seconds, is_whole=True)


def _decide(client: Client, id: str, tag: str) -> None:
    opened = client.request("/v1/review/open", orjson.dumps({"ids": [id], "page": "benchmark"}))
    revision = orjson.loads(opened)["question"]["revision"]
    decision = {"id": id, "key": id, "revision": revision, "tags": [tag]}
    client.request("/v1/review/confirm", orjson.dumps(decision))
