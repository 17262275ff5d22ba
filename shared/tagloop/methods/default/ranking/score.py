"""A question's whole way from words to ranked tags, in one kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Flags, Floats, Ints, Keys, allocating, inline, kernel, stage
from tagloop.kernels.selection import sort_greatest
from tagloop.kernels.simd import Lanes, first_lanes, maximum, spread, store
from tagloop.kernels.structref import Box, content_of
from tagloop.methods.choice import best_count
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.ranking.corrections import Corrections, correct, least_to_tag
from tagloop.methods.default.ranking.network import Layers, forward
from tagloop.methods.default.ranking.workspaces import Buffers
from tagloop.methods.default.retrieval.boilerplate import remove_boilerplate
from tagloop.methods.default.retrieval.candidate_set import (
    CandidateSet,
    candidate_set,
)
from tagloop.methods.default.retrieval.name_match import probability_by_name
from tagloop.methods.default.schema import SIGNALS
from tagloop.methods.default.signals.cooccurrence import cooccurrence_signals, prefetch_pairs
from tagloop.methods.default.signals.first_stage import (
    first_stage_signals,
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


# The arrays of a `SuggestionBatch`: tags and probabilities, (questions, shown), and chosen counts.
type Ranking = tuple[Ints, NDArray[np.float64], Ints]
type Limits = tuple[int, int, int]  # `max_tags`, `shown` and `places` for `rank_tags`


@kernel
def rank_tags(
    model: Box[ModelArrays],
    buffers: Box[Buffers],
    keys: Keys,
    bounds: Bounds,
    max_tags: int,
    shown: int,
    places: int,
) -> Ranking:
    """Rank the `Words` in `keys` and `bounds`, which it changes. Round to `places`."""
    ranking = _empty_ranking(len(bounds) // 2, shown)
    _rank_all(model, buffers, Words(keys, bounds), max_tags, places, ranking)
    return ranking


@allocating
def _empty_ranking(questions: int, shown: int) -> Ranking:
    tags, probabilities = np.empty((questions, shown), np.int32), np.empty((questions, shown))
    return tags, probabilities, np.empty(questions, np.int32)


@inline
def _rank_all(
    boxed: Box[ModelArrays],
    buffers: Box[Buffers],
    words: Words,
    max_tags: int,
    places: int,
    ranking: Ranking,
) -> None:
    model, (space, best, signals, _) = content_of(boxed), content_of(buffers)
    remove_boilerplate(model.site, words)
    for at in range(len(words.bounds) // 2):
        first_stage_signals(
            model.site, model.svms, words, at, spread(-1), best[:0], space, best, signals
        )
        _rank(boxed, buffers, best, signals, max_tags, places, ranking, at)


@kernel
def rank_tables(
    model: Box[ModelArrays],
    buffers: Box[Buffers],
    best: Ints,
    tables: Floats,
    max_tags: int,
    shown: int,
    places: int,
) -> Ranking:
    """As `rank_tags`, from candidates and signals to which an encoder has added its own."""
    ranking = _empty_ranking(len(tables), shown)
    for at in range(len(tables)):
        _rank(model, buffers, best[at], tables[at], max_tags, places, ranking, at)
    return ranking


@stage
def run_first_stage(
    index: Index, first: Layers, candidates: CandidateSet, table: Floats, units: Floats
) -> Lanes:
    """Return the first network's probabilities, and fill in the signals that rest on them.

    `table` has the rows of `Signal`, below those of `Meaning` if there is an encoder.
    """
    prefetch_pairs(index, candidates)
    probabilities = first_lanes(candidates.size) * forward(first, table, units)
    cooccurrence_signals(index, candidates, probabilities, table[-SIGNALS:])
    return probabilities


@stage
def _rank(
    boxed: Box[ModelArrays],
    buffers: Box[Buffers],
    best: Ints,
    table: Floats,
    max_tags: int,
    places: int,
    ranking: Ranking,
    question: int,
) -> None:
    """Write a question's row of `ranking`, from its candidates in `best` and their signals."""
    model, (space, _, _, spare) = content_of(boxed), content_of(buffers)
    candidates, ordered = candidate_set(best, space.candidates), spare[-1]
    if candidates.size:
        _score(model, candidates, table, spare, space.scores)
    count = sort_greatest(candidates.tags, space.scores, candidates.size, best, ordered)
    tags, probabilities, chosen = ranking
    is_tagged = ordered[0] >= least_to_tag(model.corrections, table[-SIGNALS:])
    chosen[question] = best_count(ordered[:count], max_tags) if is_tagged else 0
    steps = float(10**places)
    for place in range(tags.shape[1]):
        tag, probability = (best[place], ordered[place]) if place < count else (-1, 0)
        tags[question, place] = tag
        probabilities[question, place] = np.rint(probability * steps) / steps


@inline
def _score(
    model: ModelArrays, candidates: CandidateSet, table: Floats, units: Floats, scores: Floats
) -> None:
    first = run_first_stage(model.site, model.first, candidates, table, units)
    blend = first + SECOND_SHARE * (forward(model.second, table, units) - first)
    store(scores, 0, maximum(blend, 1e-6))
    _adjust(model, candidates, table, scores)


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
