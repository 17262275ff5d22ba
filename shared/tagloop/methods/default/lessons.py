"""What the SVMs and the ranker learn from: the steps of scoring, kept for a batch of questions."""

import numpy as np

from tagloop.kernels import Bounds, Flags, Floats, Ints, kernel, step
from tagloop.kernels.lanes import LANES, first_lanes, gather, load
from tagloop.methods.default.candidates import find_candidates
from tagloop.methods.default.company import SIGNALS, rank_alone
from tagloop.methods.default.field import CANDIDATES, Field, field_of, room_for_field
from tagloop.methods.default.fitted import Svms, fitted_signals, number_candidates
from tagloop.methods.default.margins import Features, add_features, most_features, room_for_features
from tagloop.methods.default.network import Layers
from tagloop.methods.default.scoring import Desk, describe, desk_for
from tagloop.methods.default.served import Site
from tagloop.methods.default.vectors import vectorize
from tagloop.text.words import Words

_YOUNG = 10  # questions


@kernel
def svm_lessons(site: Site, words: Words, table_size: int) -> tuple[Features, Bounds, Ints]:
    """Each question's features, and its candidates."""
    questions, room = len(words.bounds) // 2, 0
    for question in range(questions):
        room += most_features(words, question)
    found, bounds = room_for_features(room), np.zeros(questions + 1, np.int64)
    rivals = np.empty((questions, CANDIDATES), np.int32)
    _add_lessons(site, words, table_size, desk_for(site, words), found, bounds, rivals)
    end = bounds[-1]
    return Features(found.places[:end], found.wording[:end], found.subject[:end]), bounds, rivals


@step
def _add_lessons(
    site: Site,
    words: Words,
    table_size: int,
    desk: Desk,
    found: Features,
    bounds: Bounds,
    rivals: Ints,
) -> None:
    for question in range(len(rivals)):
        vector, start = vectorize(site, words, question, desk.vector), bounds[question]
        bounds[question + 1] = add_features(vector, site.tags.questions, table_size, found, start)
        find_candidates(site, vector, desk.ballot, rivals[question], desk.scores)


@kernel
def first_signals(
    site: Site, svms: Svms, words: Words, hidden_if_young: Flags, unfitted: Flags
) -> tuple[Ints, Floats]:
    """Each question's candidates and what the first network reads, with some margins left out."""
    candidates = np.empty((len(unfitted), CANDIDATES), np.int32)
    signals = np.zeros((len(unfitted), SIGNALS, LANES), np.float32)
    desk = desk_for(site, words)
    _add_signals(site, svms, words, hidden_if_young, unfitted, desk, candidates, signals)
    return candidates, signals


@step
def _add_signals(
    site: Site,
    svms: Svms,
    words: Words,
    hidden_if_young: Flags,
    unfitted: Flags,
    desk: Desk,
    candidates: Ints,
    signals: Floats,
) -> None:
    for question in range(len(candidates)):
        rows = signals[question]
        field, features = describe(site, svms, words, question, desk, candidates[question], rows)
        if field.size and not unfitted[question]:
            is_young = gather(site.tags.sizes, field.tags) <= _YOUNG
            hidden = is_young * load(hidden_if_young, question)
            known = number_candidates(
                svms, field, first_lanes(field.size) * (1 - hidden), desk.tags
            )
            fitted_signals(svms, desk.features, features, desk.tags, known, rows)


@kernel
def add_company(site: Site, first: Layers, candidates: Ints, signals: Floats) -> None:
    """Fill in the signals that rest on the first network's probabilities."""
    units = np.empty((first.hidden.shape[1], LANES), np.float32)
    _add_company(site, first, candidates, signals, room_for_field(len(site.tags.sizes)), units)


@step
def _add_company(
    site: Site, first: Layers, candidates: Ints, signals: Floats, room: Field, units: Floats
) -> None:
    for question in range(len(candidates)):
        field, rows = field_of(candidates[question], room), signals[question]
        if field.size:
            rank_alone(site, first, field, rows, units)
