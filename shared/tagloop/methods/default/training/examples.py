"""What the SVMs and the ranker learn from: the steps of scoring, kept for a batch of questions."""

import numpy as np

from tagloop.kernels import Bounds, Flags, Floats, Ints, inline, kernel
from tagloop.kernels.simd import load
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.ranking.network import Layers
from tagloop.methods.default.ranking.score import run_first_stage
from tagloop.methods.default.retrieval.candidate_set import (
    CandidateSet,
    candidate_buffer,
    candidate_set,
)
from tagloop.methods.default.schema import CANDIDATES, HIDDEN_UNITS, SIGNALS
from tagloop.methods.default.signals.first_stage import (
    Workspace,
    first_stage_signals,
    retrieve,
    workspace_for,
)
from tagloop.methods.default.signals.svm import Svms
from tagloop.methods.default.signals.svm_features import (
    SvmFeatures,
    features_buffer,
    max_features,
)
from tagloop.text.words import Words

# Each kernel here allocates, and leaves its loop to an inline function, which counts no references.


@kernel
def svm_examples(
    index: Index, words: Words, table_size: int, phrasing: np.float32
) -> tuple[SvmFeatures, Bounds, Ints]:
    """Return all the questions' features, their bounds, and (questions, CANDIDATES) candidates."""
    questions, capacity = len(words.bounds) // 2, 0
    for question in range(questions):
        capacity += max_features(words, question)
    found, bounds = features_buffer(capacity), np.zeros(questions + 1, np.int64)
    best = np.empty((questions, CANDIDATES), np.int32)
    space = workspace_for(len(index.tags.sizes), words)
    _add_features(index, words, table_size, phrasing, space, found, bounds, best)
    end = bounds[-1]
    return SvmFeatures(found.places[:end], found.wording[:end], found.subject[:end]), bounds, best


@inline
def _add_features(
    index: Index,
    words: Words,
    table_size: int,
    phrasing: np.float32,
    space: Workspace,
    found: SvmFeatures,
    bounds: Bounds,
    best: Ints,
) -> None:
    for question in range(len(best)):
        start, row = bounds[question], best[question]
        rest = SvmFeatures(found.places[start:], found.wording[start:], found.subject[start:])
        _, features = retrieve(index, words, question, table_size, phrasing, space, rest, row)
        bounds[question + 1] = start + len(features.places)


@kernel
def ranker_examples(
    index: Index, svms: Svms, words: Words, hidden_up_to: Ints, proposed: Ints
) -> tuple[Ints, Floats]:
    """Return each question's candidates, and the first stage's signals for them.

    `hidden_up_to` and the candidates are (questions, CANDIDATES), and `proposed` has a row, which
    may be empty, for each question; see `first_stage_signals`.
    """
    best = np.empty((len(hidden_up_to), CANDIDATES), np.int32)
    signals = np.empty((len(hidden_up_to), SIGNALS, CANDIDATES), np.float32)
    space = workspace_for(len(index.tags.sizes), words)
    _add_signals(index, svms, words, hidden_up_to, proposed, space, best, signals)
    return best, signals


@inline
def _add_signals(
    index: Index,
    svms: Svms,
    words: Words,
    hidden_up_to: Ints,
    proposed: Ints,
    space: Workspace,
    best: Ints,
    signals: Floats,
) -> None:
    for at in range(len(best)):
        hidden = load(hidden_up_to, at)
        first_stage_signals(
            index, svms, words, at, hidden, proposed[at], space, best[at], signals[at]
        )


@kernel
def add_second_stage(index: Index, first: Layers, best: Ints, signals: Floats) -> None:
    """Fill in the signals of `ranker_examples` that rest on the first network's probabilities."""
    units = np.empty((HIDDEN_UNITS, CANDIDATES), np.float32)
    _add_second_stage(index, first, best, signals, candidate_buffer(len(index.tags.sizes)), units)


@inline
def _add_second_stage(
    index: Index, first: Layers, best: Ints, signals: Floats, buffer: CandidateSet, units: Floats
) -> None:
    for question in range(len(best)):
        candidates = candidate_set(best[question], buffer)
        if candidates.size:
            run_first_stage(index, first, candidates, signals[question], units)


@kernel
def label(candidates: Ints, tags: Ints, bounds: Bounds, add_missing: bool) -> Flags:
    """Return which candidates are right. With `add_missing`, missed tags replace the worst."""
    labels = np.zeros(candidates.shape, np.bool_)
    for question, row in enumerate(candidates):
        for tag in tags[bounds[question] : bounds[question + 1]]:
            lane = 0
            while lane < len(row) and row[lane] != tag:
                lane += 1
            if lane == len(row) and add_missing:
                lane -= 1
                while lane > 0 and labels[question, lane]:
                    lane -= 1
                row[lane] = tag
            if lane < len(row):
                labels[question, lane] = True
    return labels
