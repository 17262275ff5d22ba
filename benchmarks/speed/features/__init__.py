"""Each feature on a small site and on one of ten times the size, beside its natural peer.

A feature is a module whose `measure` takes a `Site` and yields a `Timing` for each case.
"""

from collections.abc import Iterator
from importlib import import_module

from benchmarks.markdown import print_table
from benchmarks.speed.features.site import GROWTH, Site, Timing
from benchmarks.speed.measures import duration, times
from benchmarks.speed.rig import Rig
from tagloop.evaluation.tables import Cell

FEATURES = (
    *("rules", "lists", "learning", "saving", "audit", "restore"),
    *("readers", "connector", "console", "encoder"),
)
HEADER = ("case", "small", "large", "growth", "the job's", "peer", "peer, large", "of the peer's")


def run(rig: Rig, *features: str) -> None:
    small, large = Site(rig, 1), Site(rig, GROWTH)

    def rows() -> Iterator[list[Cell]]:
        for name in features or FEATURES:
            measure = import_module(f"{__name__}.{name}").measure
            # One size after the other, so that no process of the first runs beside the second.
            yield from map(_row, list(measure(small)), list(measure(large)), strict=True)

    title = f"Features, on synthetic sites of {small.size:,} and {large.size:,} questions"
    print_table(title, HEADER, rows())
    if "learning" in (features or FEATURES):
        import_module(f"{__name__}.learning").print_accuracy(rig)


def _row(small: Timing, large: Timing) -> list[Cell]:
    ours = [duration(small.seconds), duration(large.seconds), times(large.seconds / small.seconds)]
    peer = [""] * 3
    if large.peer:
        peer = [large.peer, duration(large.peer_seconds), times(large.seconds / large.peer_seconds)]
    return [large.case, *ours, f"{GROWTH if large.is_whole else 1}×", *peer]
