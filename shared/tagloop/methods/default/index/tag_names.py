"""Tag names as terms, and how often a tag's questions hold them."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np

from tagloop.kernels import Bounds, Ints, Keys, bounds_of, kernel
from tagloop.methods.default.index.count_table import CountTable
from tagloop.methods.default.index.sparse_table import SparseRows, cells_of
from tagloop.methods.default.schema import (
    COUNT,
    JOINED_NAME,
    NAME_TERMS,
    NAME_WORDS,
    TAG,
    TITLE_COUNT,
)
from tagloop.questions import Question
from tagloop.text.keys import FIRST_WORD
from tagloop.text.terms import pair_key
from tagloop.text.words import word_keys

_JOINTS = re.compile(r"[-_.:/\s]")


def tag_keys(names: Sequence[str]) -> Keys:
    """A tag is also counted as a term of its questions, which gives the counts of tag pairs."""
    encoded = (name.encode(errors="surrogatepass") for name in names)
    digests = b"".join(hashlib.blake2b(name, digest_size=8).digest() for name in encoded)
    return np.frombuffer(digests, "<u8").copy()


def name_terms(names: Sequence[str], language: str) -> Keys:
    """Return the terms of each name, (names, NAME_TERMS)."""
    spellings = [Question(name, _JOINTS.sub("", name)) for name in names]
    keys, bounds = word_keys(spellings, language)
    is_word = keys >= FIRST_WORD
    return _name_terms(keys[is_word], bounds_of(is_word)[bounds])


@kernel
def _name_terms(words: Keys, bounds: Bounds) -> Keys:
    terms = np.zeros((len(bounds) // 2, NAME_TERMS), np.uint64)
    for tag in range(len(terms)):
        start, joined, end = bounds[2 * tag], bounds[2 * tag + 1], bounds[2 * tag + 2]
        for place in range(min(joined - start, NAME_WORDS)):
            terms[tag, place] = words[start + place]
            if place:
                pair = pair_key(words[start + place - 1], words[start + place])
                terms[tag, NAME_WORDS + place - 1] = pair
        if joined - start > 1 and end - joined == 1:
            terms[tag, JOINED_NAME] = words[joined]
    return terms


def name_counts(counts: CountTable, terms: Keys, tags: Ints) -> Ints:
    """Return how many of each tag's questions and titles hold each of its `name_terms`.

    The result is (tags, NAME_TERMS, 2).
    """
    found, owners, start = np.zeros((terms.size, 2), np.int32), tags.repeat(NAME_TERMS), 0
    for part in counts.read(terms.ravel()):
        _find_cells(part, owners[start:], found[start:])
        start += len(part.keys)
    return found.reshape(len(tags), NAME_TERMS, 2)


@kernel
def _find_cells(counts: SparseRows, tags: Ints, found: Ints) -> None:
    for row in range(len(counts.keys)):
        for cell in cells_of(counts.rows, row):
            if counts.cells[cell, TAG] == tags[row]:
                found[row, 0] = counts.cells[cell, COUNT]
                found[row, 1] = counts.cells[cell, TITLE_COUNT]
                break
