"""Suggesting for a list of questions, which is ten times as long on the large site."""

from collections.abc import Iterator
from functools import partial

import orjson

from benchmarks.speed.features.site import Site, Timing
from benchmarks.speed.inputs import as_question, write_events
from benchmarks.speed.measures import timed

OVER_HTTP, IN_A_FILE = 100, 1000


def measure(site: Site) -> Iterator[Timing]:
    asked = list(map(as_question, site.questions(IN_A_FILE * site.scale, seed=2)))
    suggest, length = site.tagger.suggest, OVER_HTTP * site.scale
    first, second, third = (asked[at : at + length] for at in range(0, 3 * length, length))
    plain = timed(suggest, asked)
    yield Timing("a list, `suggest`", plain, is_whole=True)
    ask = partial(suggest, limit=20, exclude=[f"{site.tags[0]}*"], chosen=site.tags[1:2])
    yield Timing(
        "a list, with `limit`, `exclude`, `chosen`", timed(ask, asked), "without", plain, True
    )

    own = [each | {"chosen": [tag]} for each, tag in zip(third, site.tags * length, strict=False)]
    with site.console() as client:
        singly = sum(client.post("/v1/suggest", orjson.dumps(each)) for each in first)
        for case, sent in (("", second), (", each with its own `chosen`", own)):
            seconds = client.post("/v1/suggest", orjson.dumps(sent))
            yield Timing(f"a list, `/v1/suggest`{case}", seconds, "a request each", singly, True)

    file = write_events(site.folder / "asked.jsonl", asked)
    seconds = timed(site.deployment.command, "suggest", file)
    one = timed(site.deployment.command, "suggest", "--title", asked[0]["title"])
    yield Timing("a list, `tagloop suggest`", seconds, "one question", one, True)
