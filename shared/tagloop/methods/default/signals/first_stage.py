"""Takes a question from its words to the signals that the ranker's first stage reads."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Floats, Ints, allocating, inline, stage
from tagloop.kernels.intrinsics import prefetch
from tagloop.kernels.simd import LANES, Lanes, gather
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.retrieval.candidate_set import (
    CandidateSet,
    candidate_buffer,
    candidate_set,
)
from tagloop.methods.default.retrieval.candidates import (
    Accumulator,
    accumulator_for,
    bring_in,
    find_candidates,
)
from tagloop.methods.default.retrieval.query import Query, make_query, query_buffer
from tagloop.methods.default.schema import CANDIDATES
from tagloop.methods.default.signals.context import context_signals
from tagloop.methods.default.signals.lexical import lexical_signals
from tagloop.methods.default.signals.names import name_signals
from tagloop.methods.default.signals.svm import Svms, find_weights, svm_signals
from tagloop.methods.default.signals.svm_features import SvmFeatures, features_buffer, make_features
from tagloop.text.words import Words


class Workspace(NamedTuple):
    """Buffers for the work on one question at a time."""

    query: Query
    features: SvmFeatures
    accumulator: Accumulator
    candidates: CandidateSet
    tags: Ints  # (CANDIDATES,)
    scores: Floats  # (CANDIDATES + LANES,)


@allocating
def workspace_for(tags: int, words: Words) -> Workspace:
    """It suits a site with up to so many tags, and questions no longer than these."""
    query = query_buffer(words)
    return Workspace(
        query,
        features_buffer(2 * len(query.weights)),
        accumulator_for(tags),
        candidate_buffer(tags),
        np.empty(CANDIDATES, np.int32),
        np.empty(CANDIDATES + LANES, np.float32),
    )


@stage
def retrieve(
    index: Index,
    words: Words,
    question: int,
    table_size: int,
    phrasing: np.float32,
    space: Workspace,
    features: SvmFeatures,
    best: Ints,
) -> tuple[Query, SvmFeatures]:
    """Put a question's candidates in `best`. Return its query, and its part of `features`."""
    query = make_query(index, words, question, space.query)
    features = make_features(query, index.tags.questions, table_size, phrasing, features)
    find_candidates(index, query, space.accumulator, best, space.scores[:CANDIDATES])
    return query, features


@stage
def first_stage_signals(
    index: Index,
    svms: Svms,
    words: Words,
    question: int,
    hidden_up_to: Lanes,
    proposed: Ints,
    space: Workspace,
    best: Ints,
    signals: Floats,
) -> None:
    """Put the question's candidates in `best`, and their signals in `signals`.

    Those are (CANDIDATES,) and (SIGNALS, CANDIDATES). A candidate with no more questions than its
    lane of `hidden_up_to` is treated as unknown to the fit, which training uses. `proposed` has
    the tags that an encoder would like among the candidates, if there is one.
    """
    query, features = retrieve(
        index, words, question, svms.table_size, svms.phrasing, space, space.features, best
    )
    bring_in(proposed, best, space.scores)
    candidates = candidate_set(best, space.candidates)
    signals.fill(0)
    if candidates.size:
        _prefetch_tags(index, candidates)
        lexical_signals(index, query, candidates, signals)
        find_weights(svms, features, candidates, space.tags)
        name_signals(index.tags, query, candidates, signals)
        context_signals(index.tags, query, candidates, space.scores, signals)
        is_shown = gather(index.tags.sizes, candidates.tags) > hidden_up_to
        svm_signals(svms, features, candidates, is_shown, space.tags, signals)


@inline
def _prefetch_tags(index: Index, candidates: CandidateSet) -> None:
    for tag in candidates.tags:
        prefetch(index.tags.name_terms, tag)
        prefetch(index.tags.name_counts, tag)
        prefetch(index.rows, index.tags.rows[np.uint32(tag)])
