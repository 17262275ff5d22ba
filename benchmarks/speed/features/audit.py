"""`tagloop audit`, beside training as often as it does, on as many questions."""

from collections.abc import Iterator

from benchmarks.speed.features.site import Site, Timing
from benchmarks.speed.measures import timed
from tagloop.audit.unseen import PARTS


def measure(site: Site) -> Iterator[Timing]:
    seconds = timed(site.deployment.command, "audit")
    peer = (PARTS - 1) * site.trained.seconds
    yield Timing("`tagloop audit`", seconds, f"`train` {PARTS - 1} times", peer, True)
