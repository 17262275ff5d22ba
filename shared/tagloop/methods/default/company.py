"""How each candidate goes with the others, given the first ranking's probabilities."""

import numpy as np

from tagloop.kernels import Floats, Ints, Keys, kernel, step
from tagloop.methods.default.fitted import FIRST_SIGNALS
from tagloop.methods.default.names import NAME_WORDS
from tagloop.methods.default.rows import COUNT, TAG, Block, cells_of
from tagloop.methods.default.served import Tags

SIGNALS = FIRST_SIGNALS + 10
(
    LOGIT,
    PROBABILITY,
    OTHERS,  # the sum of the other candidates' probabilities
    BEHIND_BEST,
    FOLLOWS,  # how often the likely candidates bring this tag along
    LEADS,  # and how often this tag brings them
    AFFINITY,  # how much more than by chance
    NAME_INSIDE,  # as windows is inside windows-10
    NAME_AROUND,
    NAME_OVERLAP,
) = range(FIRST_SIGNALS, SIGNALS)

_LIKELY = 0.06


@kernel
def company_signals(
    postings: Block, tags: Tags, candidates: Ints, probabilities: Floats, signals: Floats
) -> None:
    together = np.zeros(len(tags.sizes), np.float32)
    for question in range(len(candidates)):
        found, chances, rows = candidates[question], probabilities[question], signals[question]
        total, best = np.float32(0), np.float32(0)
        for chance in chances:
            total, best = total + chance, max(best, chance)
        for place, chance in enumerate(chances):
            row = rows[place]
            row[LOGIT] = np.log((chance + np.float32(1e-4)) / (np.float32(1.0001) - chance))
            row[PROBABILITY], row[OTHERS], row[BEHIND_BEST] = chance, total - chance, best - chance
            if chance > _LIKELY:
                _add_companion(postings, tags, found, found[place], chance, together, rows)


@step
def _add_companion(
    postings: Block,
    tags: Tags,
    found: Ints,
    companion: int,
    chance: np.float32,
    together: Floats,
    rows: Floats,
) -> None:
    pairs_row = tags.rows[companion]
    if pairs_row < 0:
        return
    for cell in cells_of(postings.heads, pairs_row):
        together[postings.cells[cell, TAG]] = postings.cells[cell, COUNT]
    companion_length = _shared_words(tags.name_terms, companion, companion)
    for place, tag in enumerate(found):
        if tag < 0 or tag == companion:
            continue
        expected = tags.priors[tag] * np.float32(tags.sizes[companion])
        rows[place, FOLLOWS] += chance * together[tag] / np.float32(tags.sizes[companion] + 2)
        rows[place, LEADS] += chance * together[tag] / np.float32(tags.sizes[tag] + 2)
        rows[place, AFFINITY] += (
            chance * (together[tag] - expected) / (together[tag] + expected + np.float32(2))
        )
        shared = _shared_words(tags.name_terms, companion, tag)
        if shared:
            rows[place, NAME_INSIDE] += chance * (
                shared >= _shared_words(tags.name_terms, tag, tag)
            )
            rows[place, NAME_AROUND] += chance * (shared >= companion_length)
            rows[place, NAME_OVERLAP] += chance
    for cell in cells_of(postings.heads, pairs_row):
        together[postings.cells[cell, TAG]] = 0


@step
def _shared_words(name_terms: Keys, first: int, second: int) -> int:
    shared = 0
    for place in range(NAME_WORDS):
        word = name_terms[np.uint32(first), place]
        if word == 0:
            break
        for other in range(NAME_WORDS):
            shared += word == name_terms[np.uint32(second), other]
    return shared
