"""`save` and `load`, beside `pickle`, which checks nothing and does not wait for the disk."""

import pickle
from collections.abc import Iterator

from benchmarks.speed.features.site import Site, Timing
from benchmarks.speed.measures import timed
from tagloop import Tagger


def measure(site: Site) -> Iterator[Timing]:
    tagger, own, pickled = site.tagger, site.folder / "tagger", site.folder / "pickle"
    with pickled.open("wb") as file:
        peer = timed(pickle.dump, tagger, file, pickle.HIGHEST_PROTOCOL)
    yield Timing("`save`", timed(tagger.save, own), "`pickle`", peer, True)
    with pickled.open("rb") as file:
        peer = timed(pickle.load, file)
    yield Timing("`load`", timed(Tagger.load, own), "`pickle`", peer, True)
