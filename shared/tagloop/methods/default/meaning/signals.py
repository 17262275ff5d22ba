"""What a question's vector says about tags: which to consider, and each candidate's signals."""

from typing import NamedTuple

import numpy as np

from tagloop.encoders.vectors import Vectors
from tagloop.kernels import Bounds, Floats, Ints, inline, kernel
from tagloop.methods.default.meaning.space import Space, dot, nearest, put_direction, space_of
from tagloop.methods.default.schema import CANDIDATES, MEANINGS, Meaning

UNIT = 1024  # Sums are of unit vectors in whole multiples of 1 / UNIT, so that they stay exact.
NEIGHBOURS = 48
BY_VOTES = 5  # So many tags are proposed by their votes, and the rest by their names.
# A vote falls by a factor of e for each such step by which its cosine is below the best.
SHARP, BROAD, NAME_STEP = 0.06, 0.25, 0.05
# In the local fit, two questions are alike by exp(STEEPNESS * (cosine - 1)).
STEEPNESS, NOISE = 1.5, 0.15


class Centroids(NamedTuple):
    sums: Ints  # (tags, width): of the tag's questions' unit vectors
    sizes: Ints  # (tags,)
    whitened: Floats  # (tags, width): the centred sums, after `whitening`
    whitening: Floats  # (width, width)


class Neighbours(NamedTuple):
    """The confirmed questions that are nearest to each asked one, with their tags."""

    space: Space
    tags: Ints
    bounds: Bounds  # of each row's part of `tags`
    rows: Ints  # (questions, NEIGHBOURS), padded with -1
    cosines: Floats  # likewise


class Reading(NamedTuple):
    """A batch of questions' vectors, beside all that their signals need."""

    asked: Space
    asked_of_names: Space  # the same vectors, seen from the centre of the names
    neighbours: Neighbours
    centroids: Centroids
    names: Space
    proposed: Ints  # (questions, CANDIDATES): tags worth considering, best first, or -1

    def beside(self, candidates: Ints, signals: Floats) -> Floats:
        """Return the ranker's tables: for each question its meaning signals, then `signals`."""
        return np.concatenate([meaning_signals(self, candidates), signals], axis=1)


def read(
    space: Space, tags: Ints, bounds: Bounds, centroids: Centroids, names: Space, vectors: Vectors
) -> Reading:
    asked, of_names = (space_of(each.centre, vectors, space.keys[:0]) for each in (space, names))
    neighbours = Neighbours(space, tags, bounds, *_search(space, vectors, NEIGHBOURS))
    voted, named = most_voted(neighbours, len(names.keys)), _search(names, vectors, CANDIDATES)[0]
    proposed = np.concatenate([voted, named[:, : CANDIDATES - BY_VOTES]], axis=1)
    return Reading(asked, of_names, neighbours, centroids, names, proposed)


def _search(space: Space, vectors: Vectors, count: int) -> tuple[Ints, Floats]:
    """As `nearest`. An explanation repeats one vector for each word, and that is searched once."""
    is_new = np.ones(len(vectors), np.bool_)
    is_new[1:] = (vectors[1:] != vectors[:-1]).any(axis=1)
    rows, cosines = nearest(space, space_of(space.centre, vectors[is_new], space.keys[:0]), count)
    searches = is_new.cumsum() - 1
    return rows[searches], cosines[searches]


@kernel
def most_voted(neighbours: Neighbours, tag_count: int) -> Ints:
    """Return the tags with the most sharp votes, (questions, BY_VOTES), padded with -1."""
    _, tags, bounds, all_rows, all_cosines = neighbours
    voted, votes = np.full((len(all_rows), BY_VOTES), -1, np.int32), np.zeros(tag_count, np.float32)
    for question, rows in enumerate(all_rows):
        rows, cosines = rows[: (rows >= 0).sum()], all_cosines[question]
        for at, row in enumerate(rows):
            for tag in tags[bounds[row] : bounds[row + 1]]:
                votes[tag] += np.exp((cosines[at] - cosines[0]) / SHARP)
        for place in range(BY_VOTES):
            most = np.float32(0)
            for row in rows:
                for tag in tags[bounds[row] : bounds[row + 1]]:
                    if votes[tag] > most:
                        voted[question, place], most = tag, votes[tag]
            if most:
                votes[voted[question, place]] = 0
        for row in rows:
            for tag in tags[bounds[row] : bounds[row + 1]]:
                votes[tag] = 0
    return voted


@kernel
def meaning_signals(reading: Reading, candidates: Ints) -> Floats:
    """Return (questions, MEANINGS, CANDIDATES) for (questions, CANDIDATES) candidates."""
    found = np.zeros((len(candidates), MEANINGS, CANDIDATES), np.float32)
    directions = np.empty((NEIGHBOURS + 2, len(reading.asked.centre)), np.float32)
    system = np.empty((NEIGHBOURS + 1, NEIGHBOURS), np.float32)
    for question in range(len(found)):
        signals = found[question]
        tags = candidates[question, : (candidates[question] >= 0).sum()]
        if len(tags) and reading.asked.scales[question, 0]:
            count = (reading.neighbours.rows[question] >= 0).sum()
            _fit_locally(reading.neighbours, question, count, directions, system)
            _neighbour_signals(reading.neighbours, question, system[-1, :count], tags, signals)
            _centroid_signals(reading.asked, question, reading.centroids, tags, directions, signals)
            _name_signals(reading, question, tags, directions, signals)
            _put_lead(signals[Meaning.NEAREST], signals[Meaning.NEAREST_LEAD], len(tags))
            _put_lead(signals[Meaning.LOCAL_FIT], signals[Meaning.LOCAL_FIT_LEAD], len(tags))
            _put_lead(signals[Meaning.RIDGE], signals[Meaning.RIDGE_LEAD], len(tags))
            _put_lead(signals[Meaning.WHITENED], signals[Meaning.WHITENED_LEAD], len(tags))
            _put_lead(signals[Meaning.CENTROID], signals[Meaning.CENTROID_LEAD], len(tags))
            _put_lead(signals[Meaning.NAME], signals[Meaning.NAME_LEAD], len(tags))
    return found


@inline
def _fit_locally(
    neighbours: Neighbours, question: int, count: int, directions: Floats, system: Floats
) -> None:
    """Leave each neighbour's weight in a kernel ridge regression in the last row of `system`.

    Near copies share one weight between them, where in a vote each would count in full.
    """
    weights = system[-1]
    # The rows above become the Cholesky factor of the neighbours' likeness to one another.
    for row in range(count):
        put_direction(neighbours.space, neighbours.rows[question, row], directions[row])
        for column in range(row):
            likeness = np.exp(STEEPNESS * (dot(directions[row], directions[column]) - 1))
            known = dot(system[row, :column], system[column])
            system[row, column] = (likeness - known) / system[column, column]
        unexplained = np.float32(1 + NOISE) - dot(system[row, :row], system[row])
        system[row, row] = np.sqrt(np.maximum(unexplained, NOISE))
        likeness = np.exp(STEEPNESS * (neighbours.cosines[question, row] - 1))
        weights[row] = (likeness - dot(system[row, :row], weights)) / system[row, row]
    for row in range(count - 1, -1, -1):
        weights[row] /= system[row, row]
        for column in range(row):
            weights[column] -= system[row, column] * weights[row]


@inline
def _neighbour_signals(
    neighbours: Neighbours, question: int, weights: Floats, tags: Ints, signals: Floats
) -> None:
    rows, cosines = neighbours.rows[question], neighbours.cosines[question]
    all_sharp = all_broad = 1e-6
    for lane in range(len(tags) if len(weights) else 0):
        signals[Meaning.NEAREST, lane] = cosines[len(weights) - 1]
        signals[Meaning.FAMILIARITY, lane] = cosines[0]
    for at, weight in enumerate(weights):
        behind, row = cosines[at] - cosines[0], rows[at]
        sharp, broad = np.exp(behind / SHARP), np.exp(behind / BROAD)
        all_sharp, all_broad = all_sharp + sharp, all_broad + broad
        for tag in neighbours.tags[neighbours.bounds[row] : neighbours.bounds[row + 1]]:
            for lane in range(len(tags)):
                if tags[lane] == tag:
                    signals[Meaning.SHARP_VOTES, lane] += sharp
                    signals[Meaning.BROAD_VOTES, lane] += broad
                    signals[Meaning.LOCAL_FIT, lane] += weight
                    signals[Meaning.NEAREST, lane] = max(
                        signals[Meaning.NEAREST, lane], cosines[at]
                    )
    for lane in range(len(tags)):
        signals[Meaning.SHARP_VOTES, lane] /= all_sharp
        signals[Meaning.BROAD_VOTES, lane] /= all_broad
        signals[Meaning.LOG_VOTES, lane] = np.log(1 + 100 * signals[Meaning.SHARP_VOTES, lane])


@inline
def _centroid_signals(
    asked: Space, question: int, centroids: Centroids, tags: Ints, spare: Floats, signals: Floats
) -> None:
    direction, whitened, centroid = spare[0], spare[1], spare[2]
    put_direction(asked, question, direction)
    for at in range(len(whitened)):
        whitened[at] = dot(centroids.whitening[at, : at + 1], direction)  # It is triangular.
    for lane, tag in enumerate(tags):
        size, own = np.float32(centroids.sizes[tag]), centroids.whitened[tag]
        if size:
            for at in range(len(centroid)):
                centroid[at] = np.float32(centroids.sums[tag, at]) / UNIT - size * asked.centre[at]
            signals[Meaning.RIDGE, lane] = dot(whitened, own) / asked.scales[question, 1]
            signals[Meaning.WHITENED, lane] = _cosine(whitened, own)
            signals[Meaning.CENTROID, lane] = _cosine(direction, centroid)


@inline
def _name_signals(
    reading: Reading, question: int, tags: Ints, spare: Floats, signals: Floats
) -> None:
    direction, name, total = spare[0], spare[1], 1e-6
    put_direction(reading.asked_of_names, question, direction)
    for lane, tag in enumerate(tags):
        if reading.names.scales[tag, 0]:
            put_direction(reading.names, tag, name)
            signals[Meaning.NAME, lane] = cosine = dot(direction, name)
            signals[Meaning.NAME_SHARE, lane] = share = np.exp((cosine + 1) / NAME_STEP)
            total += share
    for lane in range(len(tags)):
        signals[Meaning.NAME_SHARE, lane] /= total


@inline
def _cosine(first: Floats, second: Floats) -> np.float32:
    return np.float32(dot(first, second) / np.sqrt(dot(first, first) * dot(second, second) + 1e-12))


@inline
def _put_lead(values: Floats, leads: Floats, count: int) -> None:
    """A lead is how far a candidate is above the best of the others, or above zero."""
    for lane in range(count):
        rival = np.float32(0)
        for other in range(count):
            rival = max(rival, values[other]) if other != lane else rival
        leads[lane] = values[lane] - rival
