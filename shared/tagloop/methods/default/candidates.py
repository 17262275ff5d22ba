"""The few tags worth a closer look, found in one pass over a question's postings."""

import numpy as np

from tagloop.kernels import Floats, Indexes, Ints, kernel, prefetch, step
from tagloop.keyindex import empty_slots, probe
from tagloop.methods.default.matching import (
    NAME_SIGNALS,
    WHOLE_HIT_RATE,
    chance_by_name,
    has_whole_name,
    match_name,
)
from tagloop.methods.default.postings import BEST, WEIGHT
from tagloop.methods.default.rows import COUNT, QUESTIONS, START, TAG, cells_of
from tagloop.methods.default.served import NameIndex, Tags
from tagloop.methods.default.vectors import Vectors

_CENTROID, _VOTES, _NAME = range(3)
_TERMS_AHEAD, _CELLS_IN_A_LINE = 6, 4
_HIGHEST_CUT, _HALVINGS = 2.0, 8
_TINY = np.float32(1e-12)


@kernel
def slots_for_terms(vectors: Vectors) -> Ints:
    longest = 0
    for question in range(len(vectors.bounds) - 1):
        longest = max(longest, vectors.bounds[question + 1] - vectors.bounds[question])
    return empty_slots(2 * longest)


@step
def index_terms(vectors: Vectors, question: int, all_slots: Ints) -> int:
    """Make the first slots lead from a key to that term of the question; return how many."""
    start, end = vectors.bounds[question], vectors.bounds[question + 1]
    size = len(all_slots)
    while size > 8 * (end - start + 1):
        size //= 2
    slots = all_slots[:size]
    slots.fill(-1)
    for term in range(start, end):
        slots[probe(slots, vectors.keys, vectors.keys[term])] = term
    return size


@step
def prefetch_postings(vectors: Vectors, term: int, postings: Ints) -> None:
    """Send for the postings of a term that comes a little after this one."""
    start = vectors.heads[min(term + _TERMS_AHEAD, len(vectors.heads) - 1), START]
    for cell in range(0, BEST + 1, _CELLS_IN_A_LINE):
        prefetch(postings, start + cell)


@kernel
def find_candidates(
    vectors: Vectors, postings: Ints, tags: Tags, names: NameIndex, width: int
) -> tuple[Ints, Floats]:
    """Each question's best tags by centroid, votes, name and prior, with that rough score."""
    questions = len(vectors.bounds) - 1
    candidates = np.full((questions, width), -1, np.int32)
    scores = np.zeros((questions, width), np.float32)
    sums = np.zeros((len(tags.sizes), 4), np.float32)
    touched = np.empty(len(tags.sizes) + 1, np.uint32)
    rough = np.empty(len(touched), np.float32)
    match = np.empty(NAME_SIGNALS, np.float32)
    all_slots = slots_for_terms(vectors)
    for question in range(questions):
        slots = all_slots[: index_terms(vectors, question, all_slots)]
        count = np.uint64(0)
        for tag in tags.commonest:
            touched[count], sums[tag, _VOTES] = tag, _TINY
            count += np.uint64(1)
        for term in range(vectors.bounds[question], vectors.bounds[question + 1]):
            prefetch_postings(vectors, term, postings)
            weight = vectors.weights[term]
            vote = weight / np.float32(vectors.heads[term, QUESTIONS] + 2)
            for cell in cells_of(vectors.heads, term):
                tag = np.uint32(postings[cell, TAG])
                votes = sums[tag, _VOTES]
                touched[count] = tag
                count += np.uint64(votes == 0)
                sums[tag, _VOTES] = votes + vote * np.float32(postings[cell, COUNT])
                sums[tag, _CENTROID] += weight * np.float32(postings[cell, WEIGHT])
            row = names.slots[probe(names.slots, names.keys, vectors.keys[term])]
            if row >= 0:
                for at in range(names.bounds[row], names.bounds[row + 1]):
                    tag = np.uint32(names.tags[at])
                    if has_whole_name(vectors, term, slots, tags, names.tags[at]):
                        is_unused = tags.sizes[tag] == 0
                        match_name(vectors, question, slots, tags, names.tags[at], is_unused, match)
                        touched[count] = tag
                        count += np.uint64(sums[tag, _VOTES] == 0)
                        sums[tag, _VOTES] += _TINY
                        sums[tag, _NAME] = np.float32(0.1) + np.sqrt(match[WHOLE_HIT_RATE])
                        if is_unused:
                            sums[tag, _NAME] += 4 * chance_by_name(match)
        _score(sums, touched[:count], tags, rough)
        _shortlist(touched[:count], rough[:count], candidates[question], scores[question])
    return candidates, scores


@step
def _score(sums: Floats, touched: Indexes, tags: Tags, rough: Floats) -> None:
    """Each touched tag's rough score. Also clears the sums for the next question."""
    top_cosine = top_votes = np.float32(1e-6)
    for tag in touched:
        sums[tag, _CENTROID] *= tags.centroid_scales[tag]
        top_cosine = max(top_cosine, sums[tag, _CENTROID])
        top_votes = max(top_votes, sums[tag, _VOTES])
    for at, tag in enumerate(touched):
        score = sums[tag, _CENTROID] / top_cosine + sums[tag, _VOTES] / top_votes
        rough[at] = score + (sums[tag, _NAME] + tags.priors[tag])
        sums[tag, _CENTROID] = sums[tag, _VOTES] = sums[tag, _NAME] = 0


@step
def _shortlist(touched: Indexes, rough: Floats, best: Ints, scores: Floats) -> None:
    """The best in order, found by counting, since a processor cannot guess a sort's branches."""
    low, high = np.float32(0), np.float32(_HIGHEST_CUT)
    for _ in range(_HALVINGS):
        middle = (low + high) / np.float32(2)
        is_too_high = _count_above(rough, middle) < len(best)
        low, high = (low, middle) if is_too_high else (middle, high)
    kept = np.uint64(0)
    for at in range(len(touched)):
        score = rough[at]
        touched[kept], rough[kept] = touched[at], score
        kept += np.uint64(score > low)
    for at in range(kept):
        place = _count_above(rough[:kept], rough[at])
        while place < len(best) and best[place] >= 0:  # an earlier tag has the same score
            place += 1
        if place < len(best):
            best[place], scores[place] = touched[at], rough[at]


@step
def _count_above(scores: Floats, least: np.float32) -> int:
    count = np.int32(0)
    for at in range(len(scores)):
        count = np.int32(count + (scores[at] > least))
    return int(count)


@step
def keep_best(best: Ints, scores: Floats, tag: int, score: np.float32) -> None:
    """Put a tag into a list that is sorted by score, if it beats the last."""
    place = len(best) - 1
    if score > scores[place]:
        while place > 0 and scores[place - 1] < score:
            best[place], scores[place] = best[place - 1], scores[place - 1]
            place -= 1
        best[place], scores[place] = tag, score
