"""What the fitted SVMs, and each tag's recent use, say about each candidate.

Each tag has two linear SVMs, which tell its questions from those where it was a wrong candidate.
All their weights share one table of fixed size, so that nothing grows with terms × tags. A weight
lies at its feature's place plus its tag's number.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Floats, Ints, Keys, inline, kernel, simd
from tagloop.kernels.intrinsics import count_bits, prefetch
from tagloop.kernels.key_index import KeyIndex
from tagloop.kernels.simd import Lanes, gather, largest, maximum, store
from tagloop.methods.default import schema
from tagloop.methods.default.index.serving import Index, ServingIndex
from tagloop.methods.default.retrieval.candidate_set import CandidateSet
from tagloop.methods.default.schema import Signal
from tagloop.methods.default.signals.svm_features import SvmFeatures
from tagloop.methods.interface import Arrays
from tagloop.methods.stored import check_arrays, require

# A stored weight is 256 times the subject's plus the wording's, each a byte in these units.
WEIGHT_UNIT = 32
_FEATURES_AHEAD = 16  # Reading the weights is mostly waiting for memory.
# A tag surges by the share of recent questions that have it, less twice its share of them all.
_SURGE, _MIN_SURGE, _MAX_SURGING, _SURGE_WEIGHT = 2, 0.03, 8, 5.0


class Svms(NamedTuple):
    """The SVMs as kernels read them, beside one serving index."""

    numbers: Ints  # (tags,): each tag's number in the fit, or -1
    trends: Floats
    weights: NDArray[np.int16]
    table_size: int
    phrasing: np.float32


class SvmWeights(NamedTuple):
    """The arrays of `schema.SVMS`. Tags go by key, so that a fit suits any counts."""

    tag_keys: Keys
    tag_sizes: Ints
    trends: Floats
    weights: NDArray[np.int16]
    phrasing: Floats

    @classmethod
    def of(cls, arrays: Arrays) -> SvmWeights:
        lengths = check_arrays(schema.SVMS, arrays)
        size = lengths["weights"] - lengths["tags"]
        require(0 < size < 2**31 and size.bit_count() == 1, f"the SVMs' table has {size} weights")
        return cls(**arrays)

    def beside(self, index: ServingIndex) -> Svms:
        numbers = KeyIndex(self.tag_keys).find(index.keys)
        # The fit says little of a tag if most of its questions came since.
        numbers[np.append(self.tag_sizes, 0)[numbers] <= index.tags.sizes / 2] = -1
        table_size = len(self.weights) - len(self.tag_keys)
        return Svms(numbers, self.trends, self.weights, table_size, self.phrasing[0])


def with_surges(index: Index, svms: Svms) -> Index:
    """Let retrieval favour tags whose use has just surged. Their lifetime counts lag far behind."""
    tags = index.tags
    ratios = np.exp(np.append(svms.trends[0], 0)[svms.numbers].clip(max=10))
    surges = np.maximum(tags.priors * (ratios - _SURGE), 0).clip(max=1).astype(np.float32)
    surging = np.flatnonzero(surges > _MIN_SURGE)
    if not len(surging):
        return index
    surging = surging[np.argsort(-surges[surging], kind="stable")[:_MAX_SURGING]]
    considered = np.append(tags.considered, np.setdiff1d(surging, tags.considered)).astype(np.int32)
    base_scores = tags.base_scores + np.float32(_SURGE_WEIGHT) * surges * (surges > _MIN_SURGE)
    return index._replace(tags=tags._replace(considered=considered, base_scores=base_scores))


NO_SVMS = SvmWeights(*(spec.empty() for spec in schema.SVMS.values()))._replace(
    weights=np.zeros(1, np.int16)
)


@kernel
def quantize(weights: Floats, stored: NDArray[np.int16]) -> NDArray[np.int16]:
    """Round `weights`, which are (places, 2), into `stored`, which is (places,)."""
    for place in range(len(stored)):
        wording = min(max(np.rint(weights[place, 0] * WEIGHT_UNIT), -127), 127)
        subject = min(max(np.rint(weights[place, 1] * WEIGHT_UNIT), -127), 127)
        stored[place] = 256 * subject + wording
    return stored


@inline
def find_weights(
    svms: Svms, features: SvmFeatures, candidates: CandidateSet, numbers: Ints
) -> None:
    """Fill in the candidates' numbers in the fit, and prefetch their first weights."""
    for lane, tag in enumerate(candidates.tags):
        numbers[lane] = max(svms.numbers[np.uint32(tag)], 0)
    for place in features.places[:_FEATURES_AHEAD]:
        _prefetch_weights(svms, place, numbers)


@inline
def _prefetch_weights(svms: Svms, place: np.uint32, numbers: Ints) -> None:
    for lane in range(simd.LANES):
        prefetch(svms.weights, np.int64(place) + numbers[lane])


@inline
def svm_signals(
    svms: Svms,
    features: SvmFeatures,
    candidates: CandidateSet,
    is_shown: Lanes,
    numbers: Ints,
    signals: Floats,
) -> None:
    """Lanes that are hidden, or that the fit does not know, keep zeros. Follows `find_weights`."""
    is_known = is_shown * simd.first_lanes(candidates.size)
    is_known *= gather(svms.numbers, candidates.tags) >= 0
    if not simd.bits(is_known):
        return
    wording = subject = simd.spread(0)
    # It goes a feature at a time, since a feature's weights for all tags lie together.
    for feature, place in enumerate(features.places):
        ahead = min(feature + _FEATURES_AHEAD, len(features.places) - 1)
        _prefetch_weights(svms, features.places[np.uint64(ahead)], numbers)
        both = gather(svms.weights[place:], numbers)
        high = simd.rounded(both * (1 / 256))
        wording += features.wording[feature] * (both - 256 * high)
        subject += features.subject[feature] * high
    store(signals, Signal.IS_FITTED, is_known)
    store(signals, Signal.SHORT_TREND, is_known * gather(svms.trends[0], numbers))
    store(signals, Signal.MEDIUM_TREND, is_known * gather(svms.trends[1], numbers))
    store(signals, Signal.LONG_TREND, is_known * gather(svms.trends[2], numbers))
    wording_rows = Signal.WORDING_MARGIN, Signal.WORDING_BEHIND, Signal.WORDING_AHEAD
    subject_rows = Signal.SUBJECT_MARGIN, Signal.SUBJECT_BEHIND, Signal.SUBJECT_AHEAD
    _put_margins(signals, wording_rows, wording, is_known)
    _put_margins(signals, subject_rows, subject, is_known)


@inline
def _put_margins(signals: Floats, rows: tuple[Signal, ...], sums: Lanes, is_known: Lanes) -> None:
    margins = is_known * sums * (1 / WEIGHT_UNIT)
    best = max(largest(margins), np.float32(0))
    is_best = margins == best
    is_tied = count_bits(simd.bits(is_best)) > 1
    second = best if is_tied else largest(maximum(margins * (1 - is_best), 0))
    store(signals, rows[0], margins)
    store(signals, rows[1], is_known * (best - margins))
    store(signals, rows[2], maximum(margins - second, 0))
