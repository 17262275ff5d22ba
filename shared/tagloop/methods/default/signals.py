"""What the counts say about each candidate. None of it depends on the site's words or tags."""

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Floats, Indexes, Ints, kernel, step
from tagloop.methods.default.candidates import index_terms, prefetch_postings, slots_for_terms
from tagloop.methods.default.matching import NAME_SIGNALS, mark_families, match_families, match_name
from tagloop.methods.default.postings import MOST_POSTINGS, WEIGHT
from tagloop.methods.default.rows import (
    COUNT,
    QUESTIONS,
    TAG,
    TITLE_COUNT,
    TITLES,
    cells_of,
)
from tagloop.methods.default.served import Tags
from tagloop.methods.default.vectors import Vectors
from tagloop.text.scan import FAMILIES
from tagloop.text.terms import IN_TITLE, IS_PAIR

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

_ONE = np.float32(1)


@kernel
def count_signals(
    vectors: Vectors, postings: Ints, tags: Tags, candidates: Ints, scores: Floats, signals: Floats
) -> None:
    """Fill the first columns of `signals` (questions × candidates × signals), given as zeros."""
    places = np.full(len(tags.sizes), -1, np.int8)
    hits = np.empty(MOST_POSTINGS + 1, np.uint32)
    all_slots = slots_for_terms(vectors)
    families = np.zeros(FAMILIES, np.uint8)
    site_size = np.log(np.float32(min(tags.questions, 100_000) + 1))
    tags_each = min(tags.priors.sum(), 4)
    for question in range(len(candidates)):
        found, rows = candidates[question], signals[question]
        width = 0
        while width < len(found) and found[width] >= 0:
            places[found[width]] = width
            width += 1
        for term in range(vectors.bounds[question], vectors.bounds[question + 1]):
            prefetch_postings(vectors, term, postings)
            _add_term(vectors, term, postings, tags, places, hits, rows)
        slots = all_slots[: index_terms(vectors, question, all_slots)]
        title, body = vectors.word_bounds[2 * question], vectors.word_bounds[2 * question + 1]
        title_length = np.log(np.float32(min(body - title, 30) + 1))
        body_length = np.log(
            np.float32(min(vectors.word_bounds[2 * question + 2] - body, 2000) + 1)
        )
        mark_families(vectors, question, families, True)
        for place in range(width):
            tag, row = found[place], rows[place]
            places[tag] = -1
            row[COSINE] *= tags.centroid_scales[tag]
            row[TITLE_COSINE] *= tags.centroid_scales[tag]
            match_name(vectors, question, slots, tags, tag, True, row[FIRST_NAME_SIGNAL:])
            row[TITLE_FAMILIES], row[TEXT_FAMILIES] = match_families(families, tags, tag)
            row[ROUGH_SCORE], row[RANK] = scores[question, place], 1 / (place + 1)
            row[LOG_PRIOR] = np.log(np.float32((tags.sizes[tag] + 0.5) / (tags.questions + 1)))
            row[YOUTH] = 1 / np.sqrt(np.float32(tags.sizes[tag] + 1))
            row[TITLE_LENGTH], row[BODY_LENGTH] = title_length, body_length
            row[SITE_SIZE], row[TAGS_EACH] = site_size, tags_each
        mark_families(vectors, question, families, False)
        for column in range(_SUMS):
            best = np.float32(1e-6)
            for place in range(width):
                best = max(best, rows[place, column])
            for place in range(width):
                value = rows[place, column]
                rows[place, _RELATIVE + column] = max(value, np.float32(0)) / best
                rows[place, column] = np.copysign(np.sqrt(abs(value)), value)


@step
def _add_term(
    vectors: Vectors,
    term: int,
    postings: Ints,
    tags: Tags,
    places: NDArray[np.int8],
    hits: Indexes,
    rows: Floats,
) -> None:
    # Gathering the candidates' postings first avoids a branch that cannot be predicted.
    count = np.uint64(0)
    for cell in cells_of(vectors.heads, term):
        hits[count] = cell
        count += np.uint64(places[np.uint32(postings[cell, TAG])] >= 0)
    weight, holders = vectors.weights[term], np.float32(vectors.heads[term, QUESTIONS])
    per_holder = _ONE / (holders + np.float32(2))
    per_title = _ONE / np.float32(vectors.heads[term, TITLES] + 2)
    per_expected = np.float32(tags.questions) / holders
    in_title = vectors.facts[term, IN_TITLE] > 0
    best_column = BEST_PAIR_VOTE if vectors.facts[term, IS_PAIR] else BEST_TITLE_VOTE
    for hit in range(count):
        cell = hits[hit]
        tag = np.uint32(postings[cell, TAG])
        place, together = np.uint8(places[tag]), np.float32(postings[cell, COUNT])
        vote = (together + tags.priors[tag]) * per_holder
        ratio = (together * per_expected + np.float32(20)) / np.float32(tags.sizes[tag] + 20)
        centroid = weight * np.float32(postings[cell, WEIGHT])
        rows[place, BAYES] += weight * np.log(ratio)
        rows[place, COSINE] += centroid
        rows[place, VOTES] += weight * vote
        rows[place, SQUARED_VOTES] += weight * vote * vote
        rows[place, COVERAGE] += weight * weight
        if in_title:
            vote = (np.float32(postings[cell, TITLE_COUNT]) + vote + vote) * per_title
            rows[place, TITLE_COSINE] += centroid
            rows[place, best_column] = max(rows[place, best_column], vote)
            rows[place, TITLE_NOISY_OR] += (_ONE - rows[place, TITLE_NOISY_OR]) * vote * vote
        else:
            rows[place, BEST_BODY_VOTE] = max(rows[place, BEST_BODY_VOTE], vote)
