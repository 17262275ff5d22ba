"""A question's whole way from words to ranked tags, in one kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Flags, Floats, Ints, Keys, inline, kernel
from tagloop.kernels.selection import sort_greatest
from tagloop.kernels.simd import Lanes, first_lanes, maximum, spread, store
from tagloop.kernels.structref import Box
from tagloop.methods.choice import best_count
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.ranking.corrections import Corrections, correct, least_to_tag
from tagloop.methods.default.ranking.network import Layers, forward
from tagloop.methods.default.retrieval.boilerplate import remove_boilerplate
from tagloop.methods.default.retrieval.candidate_set import CandidateSet
from tagloop.methods.default.retrieval.name_match import probability_by_name
from tagloop.methods.default.schema import CANDIDATES, HIDDEN_UNITS, SIGNALS
from tagloop.methods.default.signals.cooccurrence import cooccurrence_signals
from tagloop.methods.default.signals.first_stage import (
    Workspace,
    first_stage_signals,
    workspace_for,
)
from tagloop.methods.default.signals.svm import Svms
from tagloop.text.words import Words

SECOND_SHARE = 0.65  # A blend of the two networks is steadier than either.


class ModelArrays(NamedTuple):
    """All that scoring reads."""

    site: Index
    svms: Svms
    first: Layers
    second: Layers
    corrections: Corrections
    blocked: Flags  # (tags,)
    trust_in_names: float


class Ranking(NamedTuple):
    """The arrays of a `SuggestionBatch`."""

    tags: Ints  # (questions, shown), best first and padded with -1
    probabilities: NDArray[np.float64]  # (questions, shown)
    chosen: Ints  # (questions,)


@kernel
def rank_tags(
    boxed: Box[ModelArrays], keys: Keys, bounds: Bounds, max_tags: int, shown: int, places: int
) -> tuple[Ints, NDArray[np.float64], Ints]:
    """Return the `Ranking` for the `Words` in `keys` and `bounds`, rounded to `places`.

    It changes the two arrays.
    """
    model, words, questions = boxed.content, Words(keys, bounds), len(bounds) // 2
    tags, probabilities = np.full((questions, shown), -1, np.int32), np.zeros((questions, shown))
    ranking = Ranking(tags, probabilities, np.zeros(questions, np.int32))
    rows = np.empty((SIGNALS + HIDDEN_UNITS + 1, CANDIDATES), np.float32)
    remove_boilerplate(model.site, words)
    best, space = np.empty(CANDIDATES, np.int32), workspace_for(model.site, words)
    _rank_all(model, words, space, rows, best, max_tags, 10.0**places, ranking)
    return tags, probabilities, ranking.chosen


@inline
def run_first_stage(
    index: Index, first: Layers, candidates: CandidateSet, signals: Floats, units: Floats
) -> Lanes:
    """Return the first network's probabilities, and fill in the signals that rest on them."""
    probabilities = first_lanes(candidates.size) * forward(first, signals, units)
    cooccurrence_signals(index, candidates, probabilities, signals)
    return probabilities


@inline
def _rank_all(
    model: ModelArrays,
    words: Words,
    space: Workspace,
    rows: Floats,
    best: Ints,
    max_tags: int,
    steps: float,
    ranking: Ranking,
) -> None:
    signals, units, ordered = rows[:SIGNALS], rows[SIGNALS:-1], rows[-1]
    for question in range(len(ranking.chosen)):
        candidates = first_stage_signals(
            model.site, model.svms, words, question, spread(-1), space, best, signals
        )
        if candidates.size == 0:
            continue
        first = run_first_stage(model.site, model.first, candidates, signals, units)
        blend = first + SECOND_SHARE * (forward(model.second, signals, units) - first)
        store(space.scores, 0, maximum(blend, 1e-6))
        _adjust(model, candidates, signals, space.scores)
        count = sort_greatest(candidates.tags, space.scores, candidates.size, best, ordered)
        if ordered[0] >= least_to_tag(model.corrections, signals):
            ranking.chosen[question] = best_count(ordered[:count], max_tags)
        for place in range(min(count, ranking.tags.shape[1])):
            ranking.tags[question, place] = best[place]
            ranking.probabilities[question, place] = np.rint(ordered[place] * steps) / steps


@inline
def _adjust(
    model: ModelArrays, candidates: CandidateSet, signals: Floats, probabilities: Floats
) -> None:
    for lane in range(candidates.size):
        tag = np.uint32(candidates.tags[lane])
        if model.site.tags.sizes[tag] == 0:
            least = probability_by_name(signals, lane)
            probabilities[lane] = model.trust_in_names * max(probabilities[lane], least)
    correct(model.corrections, candidates, signals, probabilities)
    # Blocked tags go only now: without such rivals, a poor second would look like a sure first.
    for lane in range(candidates.size):
        if model.blocked[np.uint32(candidates.tags[lane])]:
            probabilities[lane] = 0
