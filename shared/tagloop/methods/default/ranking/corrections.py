"""Corrects the ranker's probabilities for what it cannot know from a candidate's signals.

People may have stopped using a tag, and a question may be unlike any that the site has had.
"""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Floats, Ints, Keys, inline
from tagloop.kernels.key_index import KeyIndex
from tagloop.kernels.simd import first_lanes, largest, load, store
from tagloop.methods.default import schema
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.retrieval.candidate_set import CandidateSet
from tagloop.methods.default.schema import Signal
from tagloop.methods.interface import Arrays
from tagloop.methods.stored import check_arrays

USUAL_NOVELTY_LIMIT = 1.99  # Until a site has its own, a question of unknown words alone is novel.
_MIN_PROBABILITY = 0.04
_MIN_IF_NOVEL, _MAX_IF_NOVEL = 0.2, 0.8
_MIN_IF_VAGUE = 0.5  # A vague question names no candidate, and has only common words.


class Corrections(NamedTuple):
    """The corrections as kernels read them, beside one serving index."""

    novelty_limit: np.float32
    rows: Ints  # (tags,): each tag's row in the other arrays, or -1 if it has not faded
    kept: Floats
    successors: Ints  # (faded, SUCCESSORS): tag numbers, or -1
    shares: Floats


class StoredCorrections(NamedTuple):
    """The arrays of `schema.CORRECTIONS`."""

    novelty_limit: Floats
    faded_keys: Keys
    faded_kept: Floats
    successor_keys: Keys
    successor_shares: Floats

    @classmethod
    def of(cls, arrays: Arrays) -> StoredCorrections:
        check_arrays(schema.CORRECTIONS, arrays)
        return cls(**arrays)

    def beside(self, index: ServingIndex) -> Corrections:
        in_use = KeyIndex(np.where(index.tags.sizes > 0, index.keys, ~index.keys))
        successors = in_use.find(self.successor_keys.ravel()).reshape(self.successor_keys.shape)
        rows = KeyIndex(self.faded_keys).find(index.keys)
        return Corrections(
            self.novelty_limit[0], rows, self.faded_kept, successors, self.successor_shares
        )


NO_CORRECTIONS = StoredCorrections(
    *(spec.empty() for spec in schema.CORRECTIONS.values())
)._replace(novelty_limit=np.array([USUAL_NOVELTY_LIMIT], np.float32))


@inline
def novelty(signals: Floats) -> np.float32:
    """How unfamiliar a question's words are, from 0 to 2."""
    return np.float32(signals[Signal.UNKNOWN_SHARE, 0] + signals[Signal.TITLE_UNKNOWN_SHARE, 0])


@inline
def least_to_tag(corrections: Corrections, signals: Floats) -> float:
    """Return the probability that the best tag needs, for the question to get any tag."""
    if signals[Signal.TITLE_LENGTH, 0] + signals[Signal.BODY_LENGTH, 0] < 0.1:  # It has no words.
        return np.inf
    if largest(load(signals, Signal.TEXT_SHARE)) < 1 and signals[Signal.COMMON_SHARE, 0] == 1:
        return _MIN_IF_VAGUE
    return _MIN_IF_NOVEL if novelty(signals) > corrections.novelty_limit else _MIN_PROBABILITY


@inline
def correct(
    corrections: Corrections, candidates: CandidateSet, signals: Floats, probabilities: Floats
) -> None:
    """Change the candidates' probabilities, which are (CANDIDATES,), and perhaps the candidates."""
    if novelty(signals) > corrections.novelty_limit:
        best = largest(load(probabilities, 0) * first_lanes(candidates.size))
        store(probabilities, 0, load(probabilities, 0) * min(1, _MAX_IF_NOVEL / best))
    _apply_fades(corrections, candidates, probabilities)


@inline
def _apply_fades(fades: Corrections, candidates: CandidateSet, probabilities: Floats) -> None:
    """A successor that is no candidate takes the lane of the least likely one."""
    for lane in range(candidates.size):
        row = fades.rows[np.uint32(candidates.tags[lane])]
        if row < 0:
            continue
        probability = probabilities[lane]
        probabilities[lane] = max(probability * fades.kept[row], np.float32(1e-6))
        for place, successor in enumerate(fades.successors[row]):
            inherited, target = probability * fades.shares[row, place], 0
            for other in range(candidates.size):
                if candidates.tags[other] == successor:
                    target = other
                    break
                target = other if probabilities[other] < probabilities[target] else target
            if successor >= 0 and inherited > probabilities[target]:
                candidates.tags[target], probabilities[target] = successor, inherited
