"""The ranker: a first network over each candidate alone, and a second that sees its company."""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np
import orjson

from tagloop.kernels import Floats, Ints
from tagloop.methods.default.candidates import find_candidates
from tagloop.methods.default.company import SIGNALS, company_signals
from tagloop.methods.default.network import Network
from tagloop.methods.default.served import Served
from tagloop.methods.default.signals import count_signals
from tagloop.methods.default.vectors import Vectors
from tagloop.methods.interface import Arrays

CANDIDATES = 20
_SECOND_SHARE = np.float32(0.65)  # a blend of the two networks is steadier than either
DEFAULT_RANKER = resources.files(__package__) / "default_ranker.json"


class Ranker(NamedTuple):
    first: Network
    second: Network

    @classmethod
    def of(cls, arrays: Arrays) -> "Ranker":
        return cls(
            *(
                Network(*(arrays[f"{name}_{part}"] for part in Network._fields))
                for name in cls._fields
            )
        )

    def arrays(self) -> Arrays:
        return {
            f"{name}_{part}": array
            for name, network in self._asdict().items()
            for part, array in network._asdict().items()
        }

    def probabilities(self, served: Served, candidates: Ints, signals: Floats) -> Floats:
        alone = add_company(self.first, served, candidates, signals)
        in_company = self.second.probabilities(signals, candidates)
        return alone + _SECOND_SHARE * (in_company - alone)


@functools.cache
def default_ranker() -> Ranker:
    numbers = orjson.loads(DEFAULT_RANKER.read_bytes())
    return Ranker.of({name: np.array(values, np.float32) for name, values in numbers.items()})


def candidate_signals(served: Served, vectors: Vectors, width: int) -> tuple[Ints, Floats]:
    """Each question's candidates and their signals, with only those from the counts filled in."""
    postings = served.postings.block.cells
    candidates, scores = find_candidates(vectors, postings, served.tags, served.name_index, width)
    signals = np.zeros((*candidates.shape, SIGNALS), np.float32)
    count_signals(vectors, postings, served.tags, candidates, scores, signals)
    return candidates, signals


def add_company(first: Network, served: Served, candidates: Ints, signals: Floats) -> Floats:
    """Fill in the signals that rest on the first network's probabilities, and return those."""
    probabilities = first.probabilities(signals, candidates)
    company_signals(served.postings.block, served.tags, candidates, probabilities, signals)
    return probabilities
