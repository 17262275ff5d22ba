"""How each candidate goes with the others, given the first ranking's probabilities."""

import numpy as np

from tagloop.kernels import Floats, step
from tagloop.kernels.lanes import (
    Lanes,
    bits,
    first_lanes,
    gather,
    largest,
    load,
    log,
    spread,
    store,
    total,
)
from tagloop.kernels.machine import lowest_bit
from tagloop.methods.default.field import CANDIDATES, Field, laid_out, lay_out, mark_lanes
from tagloop.methods.default.fitted import FIRST_SIGNALS
from tagloop.methods.default.names import NAME_WORDS
from tagloop.methods.default.network import Layers, probabilities
from tagloop.methods.default.rows import cells_of
from tagloop.methods.default.served import Site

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
_NAMES = CANDIDATES  # the field's first rows take the pairs, and the next the names


@step
def rank_alone(site: Site, first: Layers, field: Field, signals: Floats, units: Floats) -> Lanes:
    """Return the first network's probabilities, and fill in the signals that rest on them."""
    chances = first_lanes(field.size) * probabilities(first, signals, units)
    _company_signals(site, field, chances, signals)
    return chances


@step
def _company_signals(site: Site, field: Field, chances: Lanes, signals: Floats) -> None:
    store(signals, LOGIT, log((chances + 1e-4) / (1.0001 - chances)))
    store(signals, PROBABILITY, chances)
    store(signals, OTHERS, total(chances) - chances)
    store(signals, BEHIND_BEST, largest(chances) - chances)
    tags = site.tags
    likely = bits((chances > _LIKELY) * (gather(tags.rows, field.tags) >= 0))
    _gather_pairs(site, field, likely)
    sizes, priors = gather(tags.sizes, field.tags), gather(tags.priors, field.tags)
    follows = leads = affinity = inside = around = overlap = spread(0)
    lengths = _gather_names(site, field)
    while likely:
        place, likely = lowest_bit(likely), likely & (likely - np.uint64(1))
        companion, together = np.uint32(field.tags[place]), laid_out(field, place)[0]
        others = 1 - (first_lanes(place + 1) - first_lanes(place))
        chance, expected = signals[PROBABILITY, place] * others, priors * tags.sizes[companion]
        follows += chance * together / (tags.sizes[companion] + 2)
        leads += chance * together / (sizes + 2)
        affinity += chance * (together - expected) / (together + expected + 2)
        shared, length = _shared_words(field, place)
        chance *= shared > 0
        inside += chance * (shared >= lengths)
        around += chance * (shared >= length)
        overlap += chance
    store(signals, FOLLOWS, follows)
    store(signals, LEADS, leads)
    store(signals, AFFINITY, affinity)
    store(signals, NAME_INSIDE, inside)
    store(signals, NAME_AROUND, around)
    store(signals, NAME_OVERLAP, overlap)


@step
def _gather_pairs(site: Site, field: Field, likely: np.uint64) -> None:
    """For each likely place, how many of its tag's questions each candidate has too."""
    mark_lanes(field, True)
    while likely:
        place, likely = lowest_bit(likely), likely & (likely - np.uint64(1))
        lay_out(site.cells, cells_of(site.heads, site.tags.rows[field.tags[place]]), field, place)
    mark_lanes(field, False)


@step
def _gather_names(site: Site, field: Field) -> Lanes:
    """Note the names' words, by as much of their keys as a float holds; return their lengths."""
    for place, tag in enumerate(field.tags):
        for part in range(NAME_WORDS):
            word = site.tags.name_terms[np.uint32(tag), part]
            field.postings[_NAMES + part, place] = np.int32(word >> np.uint64(40))
    lengths = spread(0)
    for part in range(NAME_WORDS):
        lengths += load(field.postings, _NAMES + part) > 0
    return lengths


@step
def _shared_words(field: Field, place: int) -> tuple[Lanes, int]:
    """How many words each name shares with the one at `place`, and how many that has."""
    shared, length = spread(0), 0
    while length < NAME_WORDS and field.postings[_NAMES + length, place] > 0:
        word = field.postings[_NAMES + length, place]
        for part in range(NAME_WORDS):
            shared += load(field.postings, _NAMES + part) == word
        length += 1
    return shared, length
