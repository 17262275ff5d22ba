"""What the counts say about each candidate. None of it depends on the site's words or tags.

A question's signals are a table with a row for each signal, and a lane for each candidate.
"""

import numpy as np

from tagloop.kernels import Floats, step
from tagloop.kernels.lanes import (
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
from tagloop.methods.default.field import CANDIDATES, Field, laid_out, lay_out, mark_lanes
from tagloop.methods.default.matching import NAME_SIGNALS, mark_families, match_families, match_name
from tagloop.methods.default.served import Site, Tags
from tagloop.methods.default.vectors import Vector, postings_of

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
