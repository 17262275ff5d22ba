"""One pass over a history that yields a serving index, SVMs, and examples for the ranker.

The ranker must learn from signals that did not see the question. So the newest questions are held
back while the rest are counted and the SVMs trained, and only then are they learned too.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tagloop.kernels import Flags, Floats, Ints
from tagloop.methods.default.index.counts import TermCounts
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.ranking.ranker import Ranker, shipped_ranker
from tagloop.methods.default.schema import CANDIDATES, MAX_COUNT
from tagloop.methods.default.signals.svm import SvmWeights
from tagloop.methods.default.training.backprop import train_network
from tagloop.methods.default.training.examples import add_second_stage, label, ranker_examples
from tagloop.methods.default.training.svm_trainer import SvmTrainer, TaggedWords
from tagloop.questions import Tagged
from tagloop.text.words import word_keys

BATCH = 4000
_SVM_EPOCHS = _RANKER_EPOCHS = 3
_RANKER_RATE = 0.004
_YOUNG = 10  # questions


class Examples(NamedTuple):
    """Held-back questions, as seen by a model of the questions before them."""

    earlier: ServingIndex
    candidates: Ints  # (questions, CANDIDATES)
    signals: Floats  # (questions, SIGNALS, CANDIDATES)
    labels: Flags  # (questions, CANDIDATES)


class Trained(NamedTuple):
    serving: ServingIndex
    svms: SvmWeights
    examples: Examples | None  # None if no question was held back


def train(
    history: Sequence[Tagged],
    language: str,
    held_back: int,
    declared: Collection[str] = (),
    unfitted_share: float = 0.05,
) -> Trained:
    """`unfitted_share` of the examples show the ranker a site that has no SVMs yet."""
    counts, cut = TermCounts(language), len(history) - held_back
    edges = [*range(0, cut, BATCH), cut, *([len(history)] if held_back else [])]
    parts = [history[start:end] for start, end in pairwise(edges)]
    batches = [TaggedWords(word_keys(part, language), *counts.number_tags(part)) for part in parts]
    for start, batch in zip(edges, batches, strict=False):
        if start == cut:
            earlier = ServingIndex(language, counts.serve())
            earlier.use_rules((), declared)
        counts.fold_words(*batch, np.ones(len(batch.tag_bounds) - 1, np.int32))
    serving, examples = ServingIndex(language, counts.serve()), None
    svms = SvmTrainer(serving, batches)
    svms.train(0, cut, _SVM_EPOCHS)
    if held_back:
        examples = _examples(earlier, svms.weights(cut), batches[-1], serving.names, unfitted_share)
        svms.train(cut, len(history), 1)
        svms.train(0, len(history), 2)
    return Trained(serving, svms.weights(len(history)), examples)


def _examples(
    earlier: ServingIndex, svms: SvmWeights, held: TaggedWords, names: list[str], unfitted: float
) -> Examples:
    # Tags that come after a fit, and sites without one, have no margins. Show the ranker both.
    random, questions = np.random.default_rng(0), len(held.tag_bounds) - 1
    hidden = np.where(random.random((questions, CANDIDATES)) < 0.15, _YOUNG, -1).astype(np.int32)
    hidden[random.random(questions) < unfitted] = MAX_COUNT
    candidates, signals = ranker_examples(earlier.arrays, svms.beside(earlier), held.words, hidden)
    numbers = {name: tag for tag, name in enumerate(names)}
    renumbered = np.array([*(numbers.get(name, -1) for name in earlier.names), -1], np.int32)
    labels = label(renumbered[candidates], held.tags, held.tag_bounds, False)
    return Examples(earlier, candidates, signals, labels)


def adapt_ranker(examples: Examples) -> Ranker:
    """Return the shipped ranker, moved gently towards one site."""
    earlier, candidates, signals, labels = examples
    first, second = shipped_ranker()
    first = train_network(first, signals, candidates, labels, _RANKER_EPOCHS, _RANKER_RATE)
    add_second_stage(earlier.arrays, first.layers(), candidates, signals)
    second = train_network(second, signals, candidates, labels, _RANKER_EPOCHS, _RANKER_RATE)
    return Ranker(first, second)
