"""What is known of each candidate, of the question and of the site, each taken by itself."""

import numpy as np

from tagloop.kernels import Floats, inline
from tagloop.kernels.simd import gather, load, log, spread, sqrt, store
from tagloop.methods.default.index.serving import TagStats
from tagloop.methods.default.retrieval.candidate_set import CandidateSet
from tagloop.methods.default.retrieval.query import Query
from tagloop.methods.default.schema import CANDIDATES, Signal
from tagloop.text.keys import FIRST_MARK, FIRST_WORD

_COMMON_SHARE, _COMMON_MIN = 20, 10  # A common word is in a twentieth of the questions, and in 10.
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
    in_title = _count_words(query, 0, query.terms.first_pair, tags.questions)
    in_body = _count_words(query, query.terms.first_of_body, len(query.terms.keys), tags.questions)
    words = np.float32(max(in_title[0] + in_body[0], 1))
    store(signals, Signal.UNKNOWN_SHARE, np.float32(in_title[1] + in_body[1]) / words)
    store(signals, Signal.TITLE_UNKNOWN_SHARE, np.float32(in_title[1]) / max(in_title[0], 1))
    store(signals, Signal.COMMON_SHARE, 1 - np.float32(in_title[2] + in_body[2]) / words)


@inline
def _count_words(query: Query, start: int, end: int, questions: int) -> tuple[int, int, int]:
    """Count the terms in that range but for marks: all, the unknown, and the uncommon."""
    words = unknown = uncommon = 0
    common = max(questions // _COMMON_SHARE, _COMMON_MIN)
    for term in range(np.uint64(start), np.uint64(end)):
        key = query.terms.keys[term]
        is_word = (key >= FIRST_WORD) | (key < FIRST_MARK)
        words += is_word
        unknown += is_word & (query.doc_freq[term] == 0)
        uncommon += is_word & (query.doc_freq[term] < common)
    return words, unknown, uncommon
