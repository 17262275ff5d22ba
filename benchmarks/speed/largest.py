"""The part `scale`, on the largest site that tagloop claims to serve."""

from benchmarks.speed import scale
from benchmarks.speed.rig import Rig


def run(rig: Rig) -> None:
    scale.run(rig, [3_000_000])
