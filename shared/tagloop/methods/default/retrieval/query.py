"""The query: a question as weighted terms, looked up in a site's index."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Floats, Ints, allocating, inline, simd
from tagloop.kernels.intrinsics import prefetch
from tagloop.kernels.key_index import probe
from tagloop.kernels.selection import keep_greatest
from tagloop.kernels.simd import LANES, first_lanes, load, store
from tagloop.methods.default.index.postings import MAX_POSTINGS, idf
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.schema import DOC_FREQ, LENGTH, START, TITLE_FREQ
from tagloop.text.terms import Terms, terms_buffer, terms_of
from tagloop.text.words import Words

# Only a question's heaviest terms have their postings read: the rest cost as much, and add little.
HEAVY = 32
MAX_HEAVY = 96  # where many weigh the same
TERMS_AHEAD = 8  # Postings are fetched while those of so many earlier terms are read.
_TITLE_FAVOUR = 3
_MAX_TERM_FREQ = 63
_FILLER_SHARE, _FILLER_MIN = 5, 30  # Filler is in over a fifth of the questions, and in over 30.
_CELLS_IN_A_CACHE_LINE = 8


class Query(NamedTuple):
    """The arrays run beside `terms.keys`. A term that the site has not seen has no weight."""

    terms: Terms
    starts: Ints  # of the term's postings
    ends: Ints
    doc_freq: Ints  # how many of the site's questions hold the term
    title_freq: Ints
    idf: Floats
    term_freq: Floats  # damped, and doubled for a word of the title
    weights: Floats  # term_freq × idf, at unit length
    votes: Floats  # what each of the term's questions adds to the votes for its tags
    merits: Floats  # a buffer for choosing the heavy terms
    listed: Ints  # a buffer for a list of terms
    heavy: Ints  # the indexes of the terms whose postings are read


@allocating
def query_buffer(words: Words) -> Query:
    terms = terms_buffer(words)
    ints = np.zeros((6, len(terms.places)), np.int32)
    floats = np.zeros((5, len(terms.places)), np.float32)
    counts, weights = (ints[0], ints[1], ints[2], ints[3]), (floats[0], floats[1], floats[2])
    return Query(terms, *counts, *weights, floats[3], floats[4], ints[4], ints[5])


@inline
def make_query(index: Index, words: Words, question: int, buffer: Query) -> Query:
    """Return the query of one of the questions. It is valid until `buffer` is used again."""
    terms = terms_of(words, question, buffer.terms)
    _look_up(index, terms, buffer)
    _weigh(terms, index.tags.questions, buffer)
    for term in range(len(terms.keys)):
        buffer.heavy[term] = term
    count = keep_greatest(buffer.heavy, buffer.merits, len(terms.keys), HEAVY)
    heavy = buffer.heavy[: min(count, MAX_HEAVY)]
    for term in heavy[:TERMS_AHEAD]:
        prefetch_term(index.cells, buffer, term)
    return Query(terms, *buffer[1:-1], heavy)


@inline
def prefetch_term(cells: Ints, query: Query, term: int) -> None:
    start = query.starts[np.uint32(term)]
    prefetch_postings(cells, start, query.ends[np.uint32(term)] - start)


@inline
def prefetch_postings(cells: Ints, start: int, length: int) -> None:
    for cell in range(0, MAX_POSTINGS + _CELLS_IN_A_CACHE_LINE, _CELLS_IN_A_CACHE_LINE):
        prefetch(cells, start + min(cell, length - 1))


@inline
def is_filler(query: Query, term: int, questions: int) -> bool:
    """Filler is a word of the body that a good share of all questions have."""
    is_common = query.doc_freq[term] > max(questions // _FILLER_SHARE, _FILLER_MIN)
    return bool(is_common & (term >= query.terms.first_of_body))


@inline
def postings_of(query: Query, term: np.uint32) -> range:
    return range(np.uint64(query.starts[term]), np.uint64(query.ends[term]))


@inline
def _look_up(index: Index, terms: Terms, buffer: Query) -> None:
    # Each pass prefetches what the next one reads, so that the waits for memory overlap.
    mask = np.uint64(len(index.slots) - 1)
    for key in terms.keys:
        prefetch(index.slots, key & mask)
        prefetch(index.names.slots, key & np.uint64(len(index.names.slots) - 1))  # for retrieval
    for key in terms.keys:
        _prefetch_row(index, index.slots[key & mask])
    for key in terms.keys if len(index.keys) else terms.keys[:0]:  # Some lie a slot further on.
        is_elsewhere = index.keys[np.uint32(max(index.slots[key & mask], 0))] != key
        _prefetch_row(index, index.slots[(key + np.uint64(is_elsewhere)) & mask])
    for term, key in enumerate(terms.keys):
        row = index.slots[probe(index.slots, index.keys, key)]
        start = length = doc_freq = title_freq = np.int32(0)
        if row >= 0:
            start, length = index.rows[row, START], index.rows[row, LENGTH]
            doc_freq, title_freq = index.rows[row, DOC_FREQ], index.rows[row, TITLE_FREQ]
        buffer.starts[term], buffer.ends[term] = start, start + length
        buffer.doc_freq[term], buffer.title_freq[term] = doc_freq, title_freq


@inline
def _prefetch_row(index: Index, row: int) -> None:
    prefetch(index.keys, row)
    prefetch(index.rows, row)
    prefetch(index.rows, row + 1)  # where it ends


@inline
def _weigh(terms: Terms, questions: int, buffer: Query) -> None:
    squares = simd.spread(1e-10)
    for at in range(0, len(terms.keys), LANES):
        doc_freq = load(buffer.doc_freq, at) * first_lanes(len(terms.keys) - at)
        term_idf = (doc_freq > 0) * idf(doc_freq, questions)
        term_freq = load(terms.in_title, at) + load(terms.in_body, at)
        term_freq = 1 + simd.log(simd.minimum(simd.maximum(term_freq, 1), _MAX_TERM_FREQ))
        term_freq += term_freq * first_lanes(terms.first_pair - at)
        store(buffer.idf, at, term_idf)
        store(buffer.term_freq, at, term_freq)
        squares += (term_freq * term_idf) * (term_freq * term_idf)
    scale = 1 / np.sqrt(simd.total(squares))
    for at in range(0, len(terms.keys), LANES):
        weights = load(buffer.term_freq, at) * load(buffer.idf, at) * scale
        favour = 1 + _TITLE_FAVOUR * first_lanes(terms.first_of_body - at)
        store(buffer.weights, at, weights)
        store(buffer.votes, at, weights / (load(buffer.doc_freq, at) + 2))
        store(buffer.merits, at, weights * favour)
