"""How much of each candidate's name the question has, exactly or as related words."""

import numpy as np

from tagloop.kernels import Bytes, Floats, inline
from tagloop.methods.default.index.serving import TagStats
from tagloop.methods.default.retrieval.candidate_set import CandidateSet
from tagloop.methods.default.retrieval.name_match import match_name
from tagloop.methods.default.retrieval.query import Query
from tagloop.methods.default.schema import NAME_WORDS, Signal
from tagloop.text.keys import family
from tagloop.text.terms import Terms

_IN_BODY, _IN_TITLE = 1, 2


@inline
def name_signals(tags: TagStats, query: Query, candidates: CandidateSet, signals: Floats) -> None:
    _mark_families(query.terms, candidates.families, True)
    for lane in range(candidates.size):
        tag = np.uint32(candidates.tags[lane])
        match_name(query, tags, tag, True, signals, lane)
        length = in_title = in_text = 0
        for part in range(NAME_WORDS):
            key = tags.name_terms[tag, part]
            mark = candidates.families[family(key)] * (key != 0)
            length += key != 0
            in_title += mark == _IN_TITLE
            in_text += mark > 0
        share = np.float32(1) / np.float32(max(length, 1))
        signals[Signal.TITLE_FAMILIES, lane] = np.float32(in_title) * share
        signals[Signal.TEXT_FAMILIES, lane] = np.float32(in_text) * share
    _mark_families(query.terms, candidates.families, False)


@inline
def _mark_families(terms: Terms, families: Bytes, on: bool) -> None:
    for key in terms.keys[terms.first_of_body :]:
        families[family(key)] = _IN_BODY * on
    for key in terms.title:
        families[family(key)] = _IN_TITLE * on
