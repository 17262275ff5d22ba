"""A question's whole way from words to ranked tags, in one kernel."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Flags, Floats, Ints, Keys, allocating, inline, kernel
from tagloop.kernels.selection import sort_greatest
from tagloop.kernels.simd import LANES, Lanes, first_lanes, maximum, spread, store
from tagloop.kernels.structref import Box
from tagloop.methods.choice import best_count
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.ranking.corrections import Corrections, correct, least_to_tag
from tagloop.methods.default.ranking.network import Layers, forward
from tagloop.methods.default.retrieval.boilerplate import remove_boilerplate
from tagloop.methods.default.retrieval.candidate_set import (
    CandidateSet,
    candidate_buffer,
    candidate_set,
)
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


# Kernels return a plain tuple, which is quicker to make.
Ranked: TypeAlias = tuple[Ints, NDArray[np.float64], Ints]


@kernel
def rank_tags(
    boxed: Box[ModelArrays], keys: Keys, bounds: Bounds, max_tags: int, shown: int, places: int
) -> Ranked:
    """Return the `Ranking` for the `Words` in `keys` and `bounds`, rounded to `places`.

    It changes the two arrays.
    """
    model, words = boxed.content, Words(keys, bounds)
    ranking = _empty_ranking(len(bounds) // 2, shown)
    rows = np.empty((SIGNALS + HIDDEN_UNITS + 1, CANDIDATES), np.float32)
    remove_boilerplate(model.site, words)
    best, space = np.empty(CANDIDATES, np.int32), workspace_for(model.site, words)
    _rank_all(model, words, space, rows, best, max_tags, 10.0**places, ranking)
    return ranking.tags, ranking.probabilities, ranking.chosen


@kernel
def rank_tables(
    boxed: Box[ModelArrays], best: Ints, tables: Floats, max_tags: int, shown: int, places: int
) -> Ranked:
    """As `rank_tags`, from candidates and signals to which an encoder has added its own."""
    model = boxed.content
    ranking, buffer = _empty_ranking(len(best), shown), candidate_buffer(len(model.blocked))
    rows = np.empty((HIDDEN_UNITS + 1, CANDIDATES), np.float32)
    scores = np.empty(CANDIDATES + LANES, np.float32)
    _rank_tables(model, best, tables, buffer, rows, scores, max_tags, 10.0**places, ranking)
    return ranking.tags, ranking.probabilities, ranking.chosen


@allocating
def _empty_ranking(questions: int, shown: int) -> Ranking:
    tags, probabilities = np.full((questions, shown), -1, np.int32), np.zeros((questions, shown))
    return Ranking(tags, probabilities, np.zeros(questions, np.int32))


@inline
def run_first_stage(
    index: Index, first: Layers, candidates: CandidateSet, table: Floats, units: Floats
) -> Lanes:
    """Return the first network's probabilities, and fill in the signals that rest on them.

    `table` has the rows of `Signal`, below those of `Meaning` if there is an encoder.
    """
    probabilities = first_lanes(candidates.size) * forward(first, table, units)
    cooccurrence_signals(index, candidates, probabilities, table[-SIGNALS:])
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
    signals, spare = rows[:SIGNALS], rows[SIGNALS:]
    for at in range(len(ranking.chosen)):
        candidates = first_stage_signals(
            model.site, model.svms, words, at, spread(-1), best[:0], space, best, signals
        )
        if candidates.size:
            _score(model, candidates, signals, spare, space.scores)
            least = least_to_tag(model.corrections, signals)
            _choose(candidates, space.scores, least, max_tags, steps, best, spare[-1], ranking, at)


@inline
def _rank_tables(
    model: ModelArrays,
    best: Ints,
    tables: Floats,
    buffer: CandidateSet,
    spare: Floats,
    scores: Floats,
    max_tags: int,
    steps: float,
    ranking: Ranking,
) -> None:
    for at in range(len(tables)):
        candidates, table = candidate_set(best[at], buffer), tables[at]
        if candidates.size:
            _score(model, candidates, table, spare, scores)
            least = least_to_tag(model.corrections, table[-SIGNALS:])
            _choose(candidates, scores, least, max_tags, steps, best[at], spare[-1], ranking, at)


@inline
def _score(
    model: ModelArrays, candidates: CandidateSet, table: Floats, units: Floats, scores: Floats
) -> None:
    first = run_first_stage(model.site, model.first, candidates, table, units)
    blend = first + SECOND_SHARE * (forward(model.second, table, units) - first)
    store(scores, 0, maximum(blend, 1e-6))
    _adjust(model, candidates, table, scores)


@inline
def _choose(
    candidates: CandidateSet,
    scores: Floats,
    least: float,
    max_tags: int,
    steps: float,
    best: Ints,
    ordered: Floats,
    ranking: Ranking,
    question: int,
) -> None:
    """Write the question's row of `ranking`. `best` and `ordered` are buffers."""
    count = sort_greatest(candidates.tags, scores, candidates.size, best, ordered)
    if ordered[0] >= least:
        ranking.chosen[question] = best_count(ordered[:count], max_tags)
    for place in range(min(count, ranking.tags.shape[1])):
        ranking.tags[question, place] = best[place]
        ranking.probabilities[question, place] = np.rint(ordered[place] * steps) / steps


@inline
def _adjust(
    model: ModelArrays, candidates: CandidateSet, table: Floats, probabilities: Floats
) -> None:
    signals, has_encoder = table[-SIGNALS:], len(table) > SIGNALS
    for lane in range(candidates.size):
        tag = np.uint32(candidates.tags[lane])
        if model.site.tags.sizes[tag] == 0:
            ranked, least = probabilities[lane], probability_by_name(signals, lane)
            trusted = model.trust_in_names * max(ranked, least)
            # An encoder gives the ranker more to go by than a name's words.
            probabilities[lane] = max(trusted, ranked * has_encoder)
    correct(model.corrections, candidates, signals, probabilities)
    # Blocked tags go only now: without such rivals, a poor second would look like a sure first.
    for lane in range(candidates.size):
        if model.blocked[np.uint32(candidates.tags[lane])]:
            probabilities[lane] = 0
