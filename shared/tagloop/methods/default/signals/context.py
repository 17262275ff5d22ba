"""What is known of each candidate, of the question and of the site, each taken by itself."""

import numpy as np

from tagloop.kernels import Floats, inline
from tagloop.kernels.simd import gather, load, log, spread, sqrt, store
from tagloop.methods.default.index.serving import TagStats
from tagloop.methods.default.retrieval.candidate_set import CandidateSet
from tagloop.methods.default.retrieval.query import Query
from tagloop.methods.default.schema import CANDIDATES, Signal

_RANKS = 1 / np.arange(1, CANDIDATES + 1, dtype=np.float32)


@inline
def context_signals(
    tags: TagStats, query: Query, candidates: CandidateSet, scores: Floats, signals: Floats
) -> None:
    """`scores` has the candidates' retrieval scores."""
    sizes = gather(tags.sizes, candidates.tags)
    store(signals, Signal.RETRIEVAL_SCORE, load(scores, 0))
    store(signals, Signal.RETRIEVAL_RANK, load(_RANKS, 0))
    store(signals, Signal.LOG_PRIOR, log((sizes + 0.5) / (tags.questions + 1)))
    store(signals, Signal.YOUTH, 1 / sqrt(sizes + 1))
    store(signals, Signal.TITLE_LENGTH, log(spread(min(len(query.terms.title), 30) + 1)))
    store(signals, Signal.BODY_LENGTH, log(spread(min(len(query.terms.body), 2000) + 1)))
    store(signals, Signal.SITE_SIZE, log(spread(min(tags.questions, 100_000) + 1)))
    store(signals, Signal.TAGS_EACH, min(tags.tags_each, 4))
