"""A question's whole way from words to ranked tags, in one kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Flags, Floats, Ints, Keys, kernel, maker, step
from tagloop.kernels.boxes import Box
from tagloop.kernels.lanes import LANES, Lanes, first_lanes, maximum, store
from tagloop.kernels.selection import sort_greatest
from tagloop.methods.choice import best_count
from tagloop.methods.default.candidates import Ballot, find_candidates, room_for_ballot
from tagloop.methods.default.company import SIGNALS, rank_alone
from tagloop.methods.default.field import CANDIDATES, Field, field_of, room_for_field
from tagloop.methods.default.fitted import Svms, fitted_signals, number_candidates
from tagloop.methods.default.margins import Features, add_features, room_for_features
from tagloop.methods.default.matching import chance_by_name
from tagloop.methods.default.network import Layers, probabilities
from tagloop.methods.default.served import Site
from tagloop.methods.default.signals import FIRST_NAME_SIGNAL, count_signals
from tagloop.methods.default.vectors import Vector, room_for_vector, vectorize
from tagloop.text.words import Words

_SECOND_SHARE = 0.65  # a blend of the two networks is steadier than either


class Scorer(NamedTuple):
    site: Site
    svms: Svms
    first: Layers
    second: Layers
    blocked: Flags
    trust_in_names: float


class Desk(NamedTuple):
    """Room for the work on one question at a time."""

    vector: Vector
    features: Features
    ballot: Ballot
    field: Field
    tags: Ints  # by place
    scores: Floats


@maker
def desk_for(site: Site, words: Words) -> Desk:
    vector, tags = room_for_vector(words), len(site.tags.sizes)
    return Desk(
        vector,
        room_for_features(2 * len(vector.weights)),
        room_for_ballot(tags),
        room_for_field(tags),
        np.empty(CANDIDATES, np.int32),
        np.empty(CANDIDATES + LANES, np.float32),
    )


@step
def describe(
    site: Site,
    svms: Svms,
    words: Words,
    question: int,
    desk: Desk,
    candidates: Ints,
    signals: Floats,
) -> tuple[Field, int]:
    """Find the candidates and fill in their count signals. Also returns how many features."""
    vector = vectorize(site, words, question, desk.vector)
    features = add_features(vector, site.tags.questions, svms.table_size, desk.features, 0)
    find_candidates(site, vector, desk.ballot, candidates, desk.scores[:CANDIDATES])
    field = field_of(candidates, desk.field)
    if field.size:
        count_signals(site, vector, field, desk.scores, signals)
    return field, features


@kernel
def rank_tags(
    scorer: Box[Scorer], keys: Keys, bounds: Bounds, max_tags: int, shown: int, places: int
) -> tuple[Ints, NDArray[np.float64], Ints]:
    """The arrays of a `SuggestionBatch` for the words, `shown` wide, rounded to `places`."""
    model, words, questions = scorer.content, Words(keys, bounds), len(bounds) // 2
    ranked, chances = np.full((questions, shown), -1, np.int32), np.zeros((questions, shown))
    chosen = np.zeros(questions, np.int32)
    rows = np.empty((SIGNALS + model.first.hidden.shape[1] + 1, LANES), np.float32)
    best = np.empty(CANDIDATES, np.int32)
    desk = desk_for(model.site, words)
    _rank_all(model, words, desk, rows, best, max_tags, 10.0**places, ranked, chances, chosen)
    return ranked, chances, chosen


@step
def _rank_all(
    model: Scorer,
    words: Words,
    desk: Desk,
    rows: Floats,
    best: Ints,
    max_tags: int,
    steps: float,
    ranked: Ints,
    chances: NDArray[np.float64],
    chosen: Ints,
) -> None:
    signals, units, best_chances = rows[:SIGNALS], rows[SIGNALS:-1], rows[-1]
    for question in range(len(chosen)):
        field, features = describe(model.site, model.svms, words, question, desk, best, signals)
        if field.size == 0:
            continue
        known = number_candidates(model.svms, field, first_lanes(field.size), desk.tags)
        fitted_signals(model.svms, desk.features, features, desk.tags, known, signals)
        alone = rank_alone(model.site, model.first, field, signals, units)
        blend = alone + _SECOND_SHARE * (probabilities(model.second, signals, units) - alone)
        _final_chances(model, field, blend, signals, desk.scores)
        count = sort_greatest(field.tags, desk.scores, field.size, best, best_chances)
        chosen[question] = best_count(best_chances[:count], max_tags)
        for place in range(min(count, ranked.shape[1])):
            ranked[question, place] = best[place]
            chances[question, place] = np.rint(best_chances[place] * steps) / steps


@step
def _final_chances(
    model: Scorer, field: Field, blend: Lanes, signals: Floats, chances: Floats
) -> None:
    store(chances, 0, maximum(blend, 1e-6))
    for place in range(field.size):
        tag = np.uint32(field.tags[place])
        if model.site.tags.sizes[tag] == 0:
            least = chance_by_name(signals[FIRST_NAME_SIGNAL:], place)
            chances[place] = model.trust_in_names * max(chances[place], least)
        # Blocked tags go only now: without such rivals, a poor second would look like a sure first.
        if model.blocked[tag]:
            chances[place] = 0
