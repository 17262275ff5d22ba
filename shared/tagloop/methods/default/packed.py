"""A posting in two 32-bit words, since postings are most of what a worker holds and reads.

The first holds the tag, under a byte for the share of the count that is in titles. The second
holds the count and the term's weight in the tag's centroid, each as the top half of a float32:
exact up to 256, and within 0.4% above.
"""

import numpy as np

from tagloop.kernels import Ints, step
from tagloop.kernels.lanes import Lanes, floor, load, load_encoded, rounded

POSTING_WORDS = 2
_TAG_BITS = 23
MOST_TAGS = 1 << _TAG_BITS
_SHARES = 255
_TOP_HALF = np.int32(-1 << 16)


@step
def _top_half(value: float) -> np.int32:
    return np.int32((np.float32(value).view(np.int32) + 0x8000) & _TOP_HALF)


@step
def put_posting(
    postings: Ints, cell: int, tag: int, count: int, title_count: int, weight: int
) -> None:
    postings[cell, 0] = np.int64(np.rint(_SHARES * title_count / count)) << _TAG_BITS | tag
    postings[cell, 1] = _top_half(count) | _top_half(weight) >> 16


@step
def tag_of(postings: Ints, cell: int) -> np.uint32:
    return np.uint32(postings[cell, 0] & (MOST_TAGS - 1))


@step
def count_of(postings: Ints, cell: int) -> np.float32:
    return np.int32(postings[cell, 1] & _TOP_HALF).view(np.float32)


@step
def weight_of(postings: Ints, cell: int) -> np.float32:
    return np.int32(postings[cell, 1] << 16).view(np.float32)


@step
def read_postings(words: Ints, firsts: int, seconds: int) -> tuple[Lanes, Lanes, Lanes]:
    """Counts, title counts and weights, from where the postings' two words are laid out."""
    counts = load_encoded(words, seconds, 0, _TOP_HALF)
    shares = floor(load(words, firsts) * (1 / MOST_TAGS))
    return (
        counts,
        rounded(counts * shares * (1 / _SHARES)),
        load_encoded(words, seconds, 16, _TOP_HALF),
    )
