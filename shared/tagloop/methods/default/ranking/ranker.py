"""The ranker: a first network sees each candidate alone, and a second sees the first's verdicts."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from tagloop.methods.default.ranking.network import Network
from tagloop.methods.default.schema import ENCODER_RANKER, RANKER, SIGNALS, stage_signals
from tagloop.methods.interface import Arrays
from tagloop.methods.stored import check_arrays

# For each stage, a signal's name leads to its mean, its deviation and its weight for each unit.
SHIPPED_RANKER = Path(__file__).with_name("default_ranker.json")
SHIPPED_ENCODER_RANKER = Path(__file__).with_name("encoder_ranker.json")


class Ranker(NamedTuple):
    first: Network
    second: Network

    @classmethod
    def of(cls, arrays: Arrays, has_encoder: bool = False) -> Ranker:
        check_arrays(ENCODER_RANKER if has_encoder else RANKER, arrays)
        parts = Network._fields
        return cls(*(Network(*(arrays[f"{one}_{part}"] for part in parts)) for one in cls._fields))

    def arrays(self) -> Arrays:
        return {
            f"{stage}_{part}": array
            for stage, network in self._asdict().items()
            for part, array in network._asdict().items()
        }

    def to_json(self) -> bytes:
        stages, names = {}, stage_signals(has_encoder=len(self.second.means) > SIGNALS)
        for stage, network in self._asdict().items():
            rows = np.column_stack([network.means, network.deviations, network.hidden[:-1]])
            named = dict(zip(names[stage], rows, strict=True))
            named |= {"biases": network.hidden[-1], "output": network.output}
            stages[stage] = {key: row.astype(float).round(3).tolist() for key, row in named.items()}
        return orjson.dumps(stages).replace(b"],", b"],\n") + b"\n"


@functools.cache
def shipped_ranker(has_encoder: bool = False) -> Ranker:
    """A signal that the file lacks has no weight, until the ranker is fitted again."""
    networks, path = {}, SHIPPED_ENCODER_RANKER if has_encoder else SHIPPED_RANKER
    for stage, named in orjson.loads(path.read_bytes()).items():
        unused = [0, 1] + [0] * len(named["biases"])
        rows = np.array([named.get(name, unused) for name in stage_signals(has_encoder)[stage]])
        parts = rows[:, 0], rows[:, 1], [*rows[:, 2:], named["biases"]], named["output"]
        networks[stage] = Network(*(np.array(part, np.float32) for part in parts))
    return Ranker(**networks)
