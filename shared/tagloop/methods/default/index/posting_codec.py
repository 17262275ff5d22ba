"""A posting in two 32-bit words, since postings are most of what a worker holds and reads.

The first holds the tag, under a byte for the share of the count that is in titles. The second
holds the count and the term's weight in the tag's centroid, each as the top half of a float32:
exact up to 256, and within 0.4% above.
"""

import numpy as np

from tagloop.kernels import Ints, inline
from tagloop.kernels.simd import Lanes, floor, load, load_encoded, rounded
from tagloop.methods.default.schema import MAX_TAGS

_TAG_BITS = MAX_TAGS.bit_length() - 1
_SHARES = 255
_TOP_HALF = np.int32(-1 << 16)


@inline
def _top_half(value: float) -> np.int32:
    return np.int32((np.float32(value).view(np.int32) + 0x8000) & _TOP_HALF)


@inline
def put_posting(
    postings: Ints, cell: int, tag: int, count: int, title_count: int, weight: int
) -> None:
    postings[cell, 0] = np.int64(np.rint(_SHARES * title_count / count)) << _TAG_BITS | tag
    postings[cell, 1] = _top_half(count) | _top_half(weight) >> 16


@inline
def tag_of(postings: Ints, cell: int) -> np.uint32:
    return np.uint32(postings[cell, 0] & (MAX_TAGS - 1))


@inline
def count_of(postings: Ints, cell: int) -> np.float32:
    return np.int32(postings[cell, 1] & _TOP_HALF).view(np.float32)


@inline
def weight_of(postings: Ints, cell: int) -> np.float32:
    return np.int32(postings[cell, 1] << 16).view(np.float32)


@inline
def read_postings(words: Ints, firsts: int, seconds: int) -> tuple[Lanes, Lanes, Lanes]:
    """Decode the counts, title counts and weights of postings whose words begin at those places."""
    counts = load_encoded(words, seconds, 0, _TOP_HALF)
    shares = floor(load(words, firsts) * (1 / MAX_TAGS))
    return (
        counts,
        rounded(counts * shares * (1 / _SHARES)),
        load_encoded(words, seconds, 16, _TOP_HALF),
    )
