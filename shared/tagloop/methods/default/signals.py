"""What the counts say about each candidate. None of it depends on the site's words or tags.

A question's signals are a table with a row for each signal, and a lane for each candidate.
"""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bytes, Floats, Ints, maker, step
from tagloop.kernels.lanes import (
    LANES,
    Lanes,
    copysign,
    gather,
    largest,
    load,
    log,
    magnitude,
    maximum,
    spread,
    sqrt,
    store,
)
from tagloop.methods.default.matching import NAME_SIGNALS, mark_families, match_families, match_name
from tagloop.methods.default.packed import read_postings, tag_of
from tagloop.methods.default.served import Site, Tags
from tagloop.methods.default.vectors import MOST_HEAVY, Vector, postings_of
from tagloop.text.keys import FAMILIES

CANDIDATES = LANES

# From the postings. A term's vote is the smoothed share of its questions that have the tag.
(
    BAYES,
    COSINE,
    TITLE_COSINE,
    VOTES,
    SQUARED_VOTES,
    COVERAGE,
    BEST_TITLE_VOTE,
    BEST_PAIR_VOTE,
    BEST_BODY_VOTE,
    TITLE_NOISY_OR,
) = range(10)
_SUMS = 10
_RELATIVE = _SUMS  # the same again, as shares of the question's best
FIRST_NAME_SIGNAL = 2 * _SUMS
(
    ROUGH_SCORE,
    RANK,
    TITLE_FAMILIES,
    TEXT_FAMILIES,
    LOG_PRIOR,
    YOUTH,
    TITLE_LENGTH,
    BODY_LENGTH,
    SITE_SIZE,
    TAGS_EACH,
) = range(FIRST_NAME_SIGNAL + NAME_SIGNALS, FIRST_NAME_SIGNAL + NAME_SIGNALS + 10)
COUNT_SIGNALS = TAGS_EACH + 1

_RANKS = 1 / np.arange(1, CANDIDATES + 1, dtype=np.float32)
# A row's postings are laid out by candidate, each word with a lane to spare for all other tags.
_FIRSTS, _SECONDS = 0, 2 * LANES


class Field(NamedTuple):
    """One question's candidates, and room to gather their postings."""

    tags: Ints  # the places after the last candidate hold tag 0
    size: int
    lanes: Bytes  # by tag: its lane, counted from the right, or zero for any other tag
    postings: Ints
    families: Bytes


@maker
def room_for_field(tags: int) -> Field:
    postings = np.empty((MOST_HEAVY, 4 * LANES), np.int32)
    marks = np.zeros(tags + FAMILIES, np.uint8)
    return Field(np.empty(CANDIDATES, np.int32), 0, marks[:tags], postings, marks[tags:])


@step
def field_of(candidates: Ints, room: Field) -> Field:
    """Valid until `room` is used again. The candidates are padded with -1."""
    count = 0
    for place in range(CANDIDATES):
        room.tags[place] = max(candidates[place], 0)
        count += candidates[place] >= 0
    return Field(room.tags, count, *room[2:])


@step
def mark_lanes(field: Field, on: bool) -> None:
    for place in range(field.size):
        field.lanes[np.uint32(field.tags[place])] = (LANES - place) * on


@step
def lay_out(cells: Ints, postings: range, field: Field, row: int) -> None:
    """Put the candidates' postings into a row of the field, while its lanes are marked."""
    found = field.postings[row]
    store(found, _FIRSTS, 0)
    store(found, _SECONDS, 0)
    for cell in postings:
        lane = np.uint64(LANES) - np.uint64(field.lanes[tag_of(cells, cell)])
        found[lane + np.uint64(_FIRSTS)] = cells[cell, 0]
        found[lane + np.uint64(_SECONDS)] = cells[cell, 1]


@step
def laid_out(field: Field, row: int) -> tuple[Lanes, Lanes, Lanes]:
    """The candidates' counts, title counts and weights in that row."""
    return read_postings(field.postings[row], _FIRSTS, _SECONDS)


@step
def count_signals(site: Site, vector: Vector, field: Field, rough: Floats, signals: Floats) -> None:
    """Fill the first `COUNT_SIGNALS` rows."""
    tags, terms = site.tags, vector.terms
    mark_lanes(field, True)
    for index, term in enumerate(vector.heavy):
        lay_out(site.cells, postings_of(vector, np.uint32(term)), field, index)
    mark_lanes(field, False)
    signals[FIRST_NAME_SIGNAL:COUNT_SIGNALS].fill(0)
    mark_families(terms, field.families, True)
    for place in range(field.size):
        tag = np.uint32(field.tags[place])
        match_name(vector, tags, tag, True, signals[FIRST_NAME_SIGNAL:], place)
        kin = match_families(field.families, tags, tag)
        signals[TITLE_FAMILIES, place], signals[TEXT_FAMILIES, place] = kin
    mark_families(terms, field.families, False)
    _sum_postings(tags, vector, field, signals)
    for row in range(_SUMS):
        sums = load(signals, row)
        store(signals, _RELATIVE + row, maximum(sums, 0) / max(largest(sums), np.float32(1e-6)))
        store(signals, row, copysign(sqrt(magnitude(sums)), sums))
    sizes = gather(tags.sizes, field.tags)
    store(signals, ROUGH_SCORE, load(rough, 0))
    store(signals, RANK, load(_RANKS, 0))
    store(signals, LOG_PRIOR, log((sizes + 0.5) / (tags.questions + 1)))
    store(signals, YOUTH, 1 / sqrt(sizes + 1))
    store(signals, TITLE_LENGTH, log(spread(min(len(terms.title), 30) + 1)))
    store(signals, BODY_LENGTH, log(spread(min(len(terms.body), 2000) + 1)))
    store(signals, SITE_SIZE, log(spread(min(tags.questions, 100_000) + 1)))
    store(signals, TAGS_EACH, min(tags.each_question, 4))


@step
def _sum_postings(tags: Tags, vector: Vector, field: Field, signals: Floats) -> None:
    priors, per_size = gather(tags.priors, field.tags), 1 / (gather(tags.sizes, field.tags) + 20)
    bayes = cosine = title_cosine = votes = squared_votes = coverage = spread(0)
    best_title = best_pair = best_body = noisy_or = spread(0)
    for index, heavy in enumerate(vector.heavy):
        term = np.uint32(heavy)
        weight, holders = vector.weights[term], np.float32(vector.holders[term])
        together, in_titles, weights = laid_out(field, index)
        present, centroid = together > 0, weight * weights
        vote = present * (together + priors) * (np.float32(1) / (holders + np.float32(2)))
        ratio = (together * (np.float32(tags.questions) / holders) + 20) * per_size
        bayes += weight * present * log(ratio)
        cosine += centroid
        votes += weight * vote
        squared_votes += weight * vote * vote
        coverage += weight * weight * present
        if heavy >= vector.terms.first_of_body:
            best_body = maximum(best_body, vote)
            continue
        per_title = np.float32(1) / np.float32(vector.titles[term] + 2)
        vote = (in_titles + vote + vote) * per_title
        title_cosine += centroid
        noisy_or += (1 - noisy_or) * vote * vote
        if heavy < vector.terms.first_pair:
            best_title = maximum(best_title, vote)
        else:
            best_pair = maximum(best_pair, vote)
    scales = gather(tags.centroid_scales, field.tags)
    store(signals, BAYES, bayes)
    store(signals, COSINE, cosine * scales)
    store(signals, TITLE_COSINE, title_cosine * scales)
    store(signals, VOTES, votes)
    store(signals, SQUARED_VOTES, squared_votes)
    store(signals, COVERAGE, coverage)
    store(signals, BEST_TITLE_VOTE, best_title)
    store(signals, BEST_PAIR_VOTE, best_pair)
    store(signals, BEST_BODY_VOTE, best_body)
    store(signals, TITLE_NOISY_OR, noisy_or)
