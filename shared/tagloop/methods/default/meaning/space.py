"""Vectors seen from their centre, and the search for those nearest to a question's.

A site's vectors all lean one way, towards its subject. Taking out their centre leaves what tells
them apart. A search first compares the signs of the coordinates, 64 at a time, and then works out
the cosines of the few hundred vectors that agree most.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.encoders.vectors import Vectors
from tagloop.kernels import Floats, Ints, Keys, inline, kernel
from tagloop.kernels.intrinsics import count_bits

SHORTLIST = 400

type Distances = NDArray[np.uint16]


class Space(NamedTuple):
    """Each array but `centre` has a row for each vector."""

    centre: Floats  # (width,)
    vectors: Vectors
    keys: Keys  # They break ties, so that the order of the rows does not matter.
    scales: Floats  # (rows, 2): one over its length, then over that of the centred unit vector
    signs: Keys  # (rows, width / 64): a bit for each coordinate of the centred vector


def empty_rows(rows: int, width: int) -> tuple[Floats, Keys]:
    """Return the `scales` and `signs` of rows that no search finds."""
    return np.zeros((rows, 2), np.float32), np.zeros((rows, -(-width // 64)), np.uint64)


def space_of(centre: Floats, vectors: Vectors, keys: Keys) -> Space:
    space = Space(centre, vectors, keys, *empty_rows(*vectors.shape))
    measure(space, np.arange(len(vectors), dtype=np.int32))
    return space


@kernel
def measure(space: Space, rows: Ints) -> None:
    """Fill in the rows' scales and signs. A vector of zeros keeps scales of zero."""
    for row in rows:
        vector, squares, centred_squares = space.vectors[row], np.float32(0), np.float32(1e-6)
        for at in range(len(vector)):
            squares += np.float32(vector[at]) ** 2
        if squares == 0:
            continue
        scale = np.float32(1) / np.sqrt(squares)
        for at in range(len(vector)):
            centred = vector[at] * scale - space.centre[at]
            centred_squares += centred * centred
            space.signs[row, at >> 6] |= np.uint64(centred > 0) << np.uint64(at & 63)
        space.scales[row, 0], space.scales[row, 1] = scale, 1 / np.sqrt(centred_squares)


@inline
def put_direction(space: Space, row: int, direction: Floats) -> None:
    """Write the row's centred vector, at unit length, into `direction`."""
    vector, scale, centred_scale = space.vectors[row], space.scales[row, 0], space.scales[row, 1]
    for at in range(len(direction)):
        direction[at] = (np.float32(vector[at]) * scale - space.centre[at]) * centred_scale


@inline
def dot(first: Floats, second: Floats) -> np.float32:
    total = np.float32(0)
    for at in range(len(first)):
        total += first[at] * second[at]
    return total


@kernel
def nearest(space: Space, asked: Space, count: int) -> tuple[Ints, Floats]:
    """Return the rows nearest to each asked vector and their cosines, (asked, count) each.

    The nearest comes first, and -1 pads. The two spaces have one centre.
    """
    width, shape = len(space.centre), (len(asked.scales), count)
    rows, cosines = np.full(shape, -1, np.int32), np.full(shape, -2, np.float32)
    distances, tally = np.empty(len(space.keys), np.uint16), np.empty(width + 2, np.int32)
    question, other = np.empty(width, np.float32), np.empty(width, np.float32)
    for at in range(len(rows)):
        if asked.scales[at, 0] == 0:
            continue
        put_direction(asked, at, question)
        limit = _compare_signs(space, asked.signs[at], distances, tally)
        _keep_nearest(space, question, distances, limit, other, rows[at], cosines[at])
    return rows, cosines


@inline
def _compare_signs(space: Space, signs: Keys, distances: Distances, tally: Ints) -> int:
    """Count the signs in which each row differs. Return the count that closes the shortlist."""
    absent = len(tally) - 1
    tally.fill(0)
    for row in range(len(distances)):
        distance, word = 0, np.uint64(0)
        while word < np.uint64(len(signs)):
            distance += count_bits(space.signs[np.uint64(row), word] ^ signs[word])
            word += np.uint64(1)
        distance = distance if space.scales[row, 0] else absent
        distances[row] = distance
        tally[np.uint64(distance)] += 1
    limit, listed = 0, tally[0]
    while listed < SHORTLIST and limit + 1 < absent:
        limit += 1
        listed += tally[limit]
    return limit


@inline
def _keep_nearest(
    space: Space,
    question: Floats,
    distances: Distances,
    limit: int,
    other: Floats,
    rows: Ints,
    cosines: Floats,
) -> None:
    for row in range(len(distances)):
        if distances[row] > limit:
            continue
        put_direction(space, row, other)
        cosine, place = dot(question, other), len(rows)
        while place and (
            cosine > cosines[place - 1]
            or (cosine == cosines[place - 1] and space.keys[row] < space.keys[rows[place - 1]])
        ):
            place -= 1
            if place + 1 < len(rows):
                rows[place + 1], cosines[place + 1] = rows[place], cosines[place]
        if place < len(rows):
            rows[place], cosines[place] = row, cosine
