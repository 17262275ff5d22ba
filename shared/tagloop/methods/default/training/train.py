"""Makes a fit from a history: screens it, trains the SVMs, finds faded tags, adapts the ranker."""

from collections.abc import Sequence

import numpy as np

from tagloop.kernels import Floats, Ints
from tagloop.methods.default.index.counts import TermCounts
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.ranking.corrections import USUAL_NOVELTY_LIMIT
from tagloop.methods.default.ranking.ranker import Ranker
from tagloop.methods.default.schema import SIGNALS, Signal
from tagloop.methods.default.training.backprop import train_network
from tagloop.methods.default.training.examples import add_second_stage, label
from tagloop.methods.default.training.fades import Fade, find_fades, pack_fades
from tagloop.methods.default.training.holdback import Examples, Holdback
from tagloop.methods.interface import Arrays
from tagloop.methods.screening import screen
from tagloop.questions import Tagged

_MIN_FOR_RANKER = 300  # questions
_HELD_BACK, _MAX_HELD_BACK = 0.3, 10_000  # a share of the history, and a number
_UNFITTED_SHARE = 0.05
_FAMILIAR = 0.97  # This share of the held-back questions lies within the novelty limit.
_MIN_NOVELTY_LIMIT = 0.2  # A single new word in a title is no sign of another topic.
_EPOCHS, _RATE = 3, 0.004
_FLOODED_KEPT = 0.5  # of the probability of a flood's tag, if it has other uses too


def train(history: Sequence[Tagged], counts: TermCounts, shipped: Ranker) -> tuple[Arrays, Arrays]:
    """Fold the history into empty counts. Return what they serve, and a fit."""
    order, tags, floods = screen(history, counts.language)
    examples, labels = [history[at] for at in order], [tags[at] for at in order]
    # A flood stays in a site's counts, so the fit must learn to do well beside it.
    flooded = [question for question, own in zip(history, tags, strict=True) if not own]
    held_back = min(int(_HELD_BACK * len(order)), _MAX_HELD_BACK) * (len(order) >= _MIN_FOR_RANKER)
    holdback = Holdback(examples, labels, held_back, counts, flooded)
    index, fades, ranker = holdback.index, {}, {}
    novelty_limit = USUAL_NOVELTY_LIMIT
    if held_back:
        candidates, signals = holdback.score(_UNFITTED_SHARE)
        fades = _find_fades(holdback, shipped, candidates, signals)
        own = signals[:, -SIGNALS:]
        novelties = own[:, [Signal.UNKNOWN_SHARE, Signal.TITLE_UNKNOWN_SHARE], 0].sum(axis=1)
        novelty_limit = max(float(np.quantile(novelties, _FAMILIAR)), _MIN_NOVELTY_LIMIT)
        if any(fade.successors for fade in fades.values()):
            holdback.relabel(_with_faded_tags(labels, fades, holdback))
        held = holdback.examples(candidates, signals)
        ranker = _adapt_ranker(shipped, holdback.earlier, held).arrays()
    for tag, flood in floods.items():
        number = index.names.index(tag)
        fades[number] = Fade(_FLOODED_KEPT * (index.tags.sizes[number] > flood), {})
    corrections = pack_fades(fades, index.keys) | {
        "novelty_limit": np.array([novelty_limit], np.float32)
    }
    return holdback.served, holdback.finish()._asdict() | corrections | ranker


def _find_fades(
    holdback: Holdback, shipped: Ranker, candidates: Ints, signals: Floats
) -> dict[int, Fade]:
    add_second_stage(holdback.earlier.arrays, shipped.first.layers(), candidates, signals)
    numbers, tags = holdback.renumbered(candidates), holdback.held_tags
    probabilities = signals[:, Signal.FIRST_PROBABILITY - SIGNALS]
    return dict(
        find_fades(
            numbers, probabilities, label(numbers, *tags, False), *tags, holdback.index.tags.priors
        )
    )


def _with_faded_tags(
    labels: Sequence[Sequence[str]], fades: dict[int, Fade], holdback: Holdback
) -> list[Sequence[str]]:
    """Put a faded tag back wherever its successor is. The model then goes on learning its topic."""
    names, relabelled = holdback.index.names, list(labels)
    for tag, fade in fades.items():
        successors = {names[other] for other in fade.successors}
        for at in range(holdback.cut + fade.since, len(labels)):
            if names[tag] not in labels[at] and not successors.isdisjoint(labels[at]):
                relabelled[at] = (*relabelled[at], names[tag])
    return relabelled


def _adapt_ranker(shipped: Ranker, earlier: ServingIndex, examples: Examples) -> Ranker:
    """Return the shipped ranker, moved gently towards one site."""
    (first, second), (candidates, signals, labels) = shipped, examples
    first = train_network(first, signals, candidates, labels, _EPOCHS, _RATE)
    add_second_stage(earlier.arrays, first.layers(), candidates, signals)
    return Ranker(first, train_network(second, signals, candidates, labels, _EPOCHS, _RATE))
