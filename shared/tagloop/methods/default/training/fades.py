"""Finds faded tags: the model expects them on the newest questions, and people do not give them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bounds, Flags, Floats, Ints, Keys
from tagloop.methods.default.schema import SUCCESSORS
from tagloop.methods.interface import Arrays

_EXPECTED = 0.1  # the least probability that counts as expecting a tag
_MAX_KEPT = (
    0.25  # A tag that people still give more often than this, against expectation, is in use.
)
_MIN_SHARE = 0.2  # of a faded tag's probability, for a successor
# Evidence is a log likelihood ratio, of Poisson counts, against there being no change.
_MIN_FADE_EVIDENCE, _MIN_SUCCESSOR_EVIDENCE = 8.0, 5.0


class Fade(NamedTuple):
    kept: float  # the share of its probability that the tag keeps
    successors: Mapping[int, float]  # the share that each of these tags gets
    since: int = 0  # the first question after the change


def find_fades(
    candidates: Ints,
    probabilities: Floats,
    labels: Flags,
    tags: Ints,
    bounds: Bounds,
    priors: Floats,
) -> Iterator[tuple[int, Fade]]:
    """Yield each faded tag's number, given questions that a model has scored without seeing them.

    The first three arrays are (questions, CANDIDATES). The next two hold the confirmed tags, and
    `priors` each tag's share of the whole history.
    """
    is_expected = (candidates >= 0) & (probabilities > _EXPECTED)
    questions = np.nonzero(is_expected)[0]
    asked, given = candidates[is_expected], labels[is_expected]
    expected = probabilities[is_expected]
    owners, count = (
        np.arange(len(labels)).repeat(np.diff(bounds)),
        1 + max(tags.max(), candidates.max()),
    )
    missed = np.bincount(asked, expected * (given == 0))
    for tag in np.flatnonzero(missed > _MIN_FADE_EVIDENCE).tolist():
        # Try each moment for the change, going back from the newest question.
        own = np.flatnonzero(asked == tag)[::-1]
        wanted, got = expected[own].cumsum(), given[own].cumsum()
        kept = (got + 0.25) / (wanted + 1)
        evidence = (kept < _MAX_KEPT) * (wanted * (1 - kept) + got * np.log(kept))
        oldest = int(evidence.argmax())
        since = int(questions[own[oldest]])
        # A tag that is given as often as ever has not faded, whatever the model expects.
        rate = (tags[bounds[since] :] == tag).sum() / (len(labels) - since)
        if evidence[oldest] < _MIN_FADE_EVIDENCE or rate > 2 * _MAX_KEPT * priors[tag]:
            continue
        weights = np.zeros(len(labels))
        weights[questions[own[: oldest + 1]]] = expected[own[: oldest + 1]]
        # A successor is given beyond expectation where the faded tag is expected.
        hits = np.bincount(tags, weights[owners], count) + 0.5
        usual = (
            np.bincount(
                candidates.clip(0).ravel(), (probabilities * weights[:, None]).ravel(), count
            )
            + 0.5
        )
        shares = (hits - usual) / (weights**2).sum()
        shares *= (hits > 2 * usual) & (
            hits * np.log(hits / usual) - hits + usual > _MIN_SUCCESSOR_EVIDENCE
        )
        best = np.argsort(-shares)[:SUCCESSORS].tolist()
        successors = {other: min(shares[other], 1) for other in best if shares[other] > _MIN_SHARE}
        yield tag, Fade(float(kept[oldest]), successors, since)


def pack_fades(fades: Mapping[int, Fade], keys: Keys) -> Arrays:
    """Return the fades' part of `schema.CORRECTIONS`. `keys` has the key of each tag number."""
    successors = np.zeros((len(fades), SUCCESSORS), np.uint64)
    shares = np.zeros((len(fades), SUCCESSORS), np.float32)
    for row, fade in enumerate(fades.values()):
        for place, (tag, share) in enumerate(fade.successors.items()):
            successors[row, place], shares[row, place] = keys[tag], share
    kept = np.array([fade.kept for fade in fades.values()], np.float32)
    return {
        "faded_keys": keys[list(fades)],
        "faded_kept": kept,
        "successor_keys": successors,
        "successor_shares": shares,
    }
