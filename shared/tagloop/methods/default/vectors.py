"""Questions as weighted terms, looked up in a site's vocabulary."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bounds, Floats, Ints, Keys, kernel, step
from tagloop.methods.default.postings import inverse_frequency
from tagloop.methods.default.rows import HEAD_WIDTH, QUESTIONS
from tagloop.methods.default.served import Served
from tagloop.text.terms import IN_BODY, IN_TITLE, IS_PAIR, Terms, distinct_terms
from tagloop.text.words import Words

_TITLE_WEIGHT = 2.0
_DAMPED = np.log(np.maximum(np.arange(64), 1)).astype(np.float32) + 1


class Vectors(NamedTuple):
    """The arrays of `Terms`, with each term's head in the postings and its weight."""

    keys: Keys
    facts: Ints
    bounds: Bounds
    heads: Ints  # zeros for a term that the site has not seen
    rarities: Floats  # idf, or zero likewise
    weights: Floats  # at unit length for each question
    words: Keys
    word_bounds: Bounds


def vectorize(served: Served, words: Words) -> Vectors:
    terms = distinct_terms(*words)
    rows = served.postings.index.find(terms.keys)
    weighed = _weigh(terms, rows, served.postings.block.heads, served.tags.questions)
    return Vectors(*terms, *weighed, *words)


@step
def damped_uses(facts: Ints, term: int) -> np.float32:
    return np.float32(_DAMPED[min(facts[term, IN_TITLE] + facts[term, IN_BODY], len(_DAMPED) - 1)])


@kernel
def _weigh(
    terms: Terms, rows: Ints, all_heads: Ints, questions: int
) -> tuple[Ints, Floats, Floats]:
    heads = np.zeros((len(rows), HEAD_WIDTH), np.int32)
    for term, row in enumerate(rows):
        if row >= 0:
            for column in range(HEAD_WIDTH):
                heads[term, column] = all_heads[row, column]
    rarities, weights = np.zeros(len(rows), np.float32), np.zeros(len(rows), np.float32)
    for question in range(len(terms.bounds) - 1):
        span = range(terms.bounds[question], terms.bounds[question + 1])
        squares = 1e-9
        for term in span:
            if heads[term, QUESTIONS] > 0:
                rarities[term] = inverse_frequency(heads[term, QUESTIONS], questions)
                weight = damped_uses(terms.facts, term) * rarities[term]
                if terms.facts[term, IN_TITLE] and not terms.facts[term, IS_PAIR]:
                    weight *= np.float32(_TITLE_WEIGHT)
                weights[term] = weight
                squares += weight * weight
        for term in span:
            weights[term] *= np.float32(1 / np.sqrt(squares))
    return heads, rarities, weights
