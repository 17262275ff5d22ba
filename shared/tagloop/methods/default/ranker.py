"""The ranker: a first network over each candidate alone, and a second that sees its company."""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np
import orjson

from tagloop.methods.default.network import Network
from tagloop.methods.interface import Arrays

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


@functools.cache
def default_ranker() -> Ranker:
    numbers = orjson.loads(DEFAULT_RANKER.read_bytes())
    return Ranker.of({name: np.array(values, np.float32) for name, values in numbers.items()})
