"""What the postings of the query's heavy terms say about each candidate.

A term's vote for a tag is the smoothed share of the term's questions that have the tag.
"""

import numpy as np

from tagloop.kernels import Floats, inline, simd
from tagloop.kernels.simd import Lanes, gather, maximum, store
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.retrieval.candidate_set import (
    CandidateSet,
    laid_out,
    lay_out,
    mark_lanes,
)
from tagloop.methods.default.retrieval.query import Query, postings_of
from tagloop.methods.default.schema import Signal


@inline
def lexical_signals(index: Index, query: Query, candidates: CandidateSet, signals: Floats) -> None:
    mark_lanes(candidates, True)
    for row, term in enumerate(query.heavy):
        lay_out(index.cells, postings_of(query, np.uint32(term)), candidates, row)
    mark_lanes(candidates, False)
    tags = index.tags
    priors = gather(tags.priors, candidates.tags)
    per_size = 1 / (gather(tags.sizes, candidates.tags) + 20)
    bayes = cosine = title_cosine = votes = squared_votes = coverage = simd.spread(0)
    best_title = best_pair = best_body = noisy_or = simd.spread(0)
    for row, heavy in enumerate(query.heavy):
        term = np.uint32(heavy)
        weight, doc_freq = query.weights[term], np.float32(query.doc_freq[term])
        together, in_titles, weights = laid_out(candidates, row)
        present, centroid = together > 0, weight * weights
        vote = present * (together + priors) * (np.float32(1) / (doc_freq + np.float32(2)))
        ratio = (together * (np.float32(tags.questions) / doc_freq) + 20) * per_size
        bayes += weight * present * simd.log(ratio)
        cosine += centroid
        votes += weight * vote
        squared_votes += weight * vote * vote
        coverage += weight * weight * present
        if heavy >= query.terms.first_of_body:
            best_body = maximum(best_body, vote)
            continue
        vote = (in_titles + vote + vote) * (np.float32(1) / np.float32(query.title_freq[term] + 2))
        title_cosine += centroid
        noisy_or += (1 - noisy_or) * vote * vote
        if heavy < query.terms.first_pair:
            best_title = maximum(best_title, vote)
        else:
            best_pair = maximum(best_pair, vote)
    scales = gather(tags.centroid_scales, candidates.tags)
    _put(signals, Signal.BAYES, Signal.RELATIVE_BAYES, bayes)
    _put(signals, Signal.COSINE, Signal.RELATIVE_COSINE, cosine * scales)
    _put(signals, Signal.TITLE_COSINE, Signal.RELATIVE_TITLE_COSINE, title_cosine * scales)
    _put(signals, Signal.VOTES, Signal.RELATIVE_VOTES, votes)
    _put(signals, Signal.SQUARED_VOTES, Signal.RELATIVE_SQUARED_VOTES, squared_votes)
    _put(signals, Signal.COVERAGE, Signal.RELATIVE_COVERAGE, coverage)
    _put(signals, Signal.BEST_TITLE_VOTE, Signal.RELATIVE_BEST_TITLE_VOTE, best_title)
    _put(signals, Signal.BEST_PAIR_VOTE, Signal.RELATIVE_BEST_PAIR_VOTE, best_pair)
    _put(signals, Signal.BEST_BODY_VOTE, Signal.RELATIVE_BEST_BODY_VOTE, best_body)
    _put(signals, Signal.TITLE_NOISY_OR, Signal.RELATIVE_TITLE_NOISY_OR, noisy_or)


@inline
def _put(signals: Floats, absolute: Signal, relative: Signal, values: Lanes) -> None:
    """Store the values' signed roots, and their shares of the greatest."""
    store(signals, absolute, simd.copysign(simd.sqrt(simd.magnitude(values)), values))
    store(signals, relative, maximum(values, 0) / max(simd.largest(values), np.float32(1e-6)))
