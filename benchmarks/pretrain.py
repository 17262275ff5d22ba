"""Fit the shipped ranker on training splits, and write it into the library.

    python -m benchmarks.pretrain CORPUS...

A site must be served well from its first confirmation on, so each corpus is cut into episodes: a
history of some length, from 3 questions to all of them, and the questions that come next.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.corpora import load
from tagloop.methods.default.ranking.network import Network
from tagloop.methods.default.ranking.ranker import SHIPPED_RANKER, Ranker
from tagloop.methods.default.schema import HIDDEN_UNITS, STAGE_SIGNALS
from tagloop.methods.default.training.backprop import train_network, untrained_network
from tagloop.methods.default.training.examples import add_second_stage
from tagloop.methods.default.training.train import Examples, train
from tagloop.questions import Question, Tagged

EPOCHS = 12
# A history's length, how many questions follow it, and how many such episodes a corpus gives.
SHORT_EPISODES = (
    (3, 10, 24),
    (10, 20, 24),
    (30, 40, 18),
    (100, 100, 15),
    (300, 200, 9),
    (1000, 400, 3),
)
NARROW_EPISODES = 150
LONG_EPISODES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)  # shares of the corpus
MAX_FOLLOWING = 4000


def episodes(history: Sequence[Tagged], generator: random.Random) -> Iterator[Examples | None]:
    every_tag = {tag for question in history for tag in question.tags}
    for length, following, repeats in SHORT_EPISODES:
        for repeat in range(repeats if length + following <= len(history) else 0):
            start = generator.randint(0, len(history) - length - following)
            part = history[start : start + length + following]
            if repeat % 3 == 2:
                part = with_fewer_tags(part, generator)
            declared = every_tag if repeat % 3 == 1 else ()
            unfitted_share = 1.0 if length < 50 else 0.4
            yield train(part, "english", following, declared, unfitted_share).examples
    by_tag = defaultdict(list)
    for question in history:
        for tag in question.tags:
            by_tag[tag].append(question)
    for _ in range(NARROW_EPISODES):
        earlier, later = narrow_site(by_tag, generator)
        unfitted_share = 1.0 if len(earlier) < 50 else 0.2
        yield train(earlier + later, "english", len(later), (), unfitted_share).examples
    for index, share in enumerate(LONG_EPISODES):
        length = int(share * len(history))
        following = min(len(history) // 5, MAX_FOLLOWING)
        part = history[: length + following]
        declared = every_tag if index == 1 else ()
        yield train(part, "english", following, declared, 0.1).examples


def with_fewer_tags(history: Sequence[Tagged], generator: random.Random) -> list[Question]:
    """The same questions on a site that is more sparing with tags."""
    most = generator.choice((1, 2))
    return [Question(row.title, row.body, tuple(row.tags[:most])) for row in history]


def narrow_site(
    by_tag: Mapping[str, Sequence[Tagged]], generator: random.Random
) -> tuple[list[Question], list[Question]]:
    """A site with a handful of tags, like a help desk or a first trial, and its next questions."""
    each, following = generator.choice((1, 1, 2, 3, 5, 10, 25)), 4
    common = [tag for tag, questions in by_tag.items() if len(questions) >= each + following]
    tags = generator.sample(common, min(generator.choice((2, 2, 3, 4, 6, 10)), len(common)))
    with_bodies, with_names = generator.random() < 0.5, generator.random() < 0.6
    names = {tag: tag if with_names else f"queue{number}" for number, tag in enumerate(tags)}
    earlier: list[Question] = []
    later: list[Question] = []
    for tag in tags:
        drawn = [
            Question(
                row.title,
                row.body if with_bodies else "",
                tuple(names[other] for other in row.tags if other in names),
            )
            for row in generator.sample(
                by_tag[tag], generator.randint((each + 1) // 2, each) + following
            )
        ]
        later += drawn[:following]
        earlier += drawn[following:]
    generator.shuffle(earlier)
    return earlier, [question for question in later if question not in earlier]


def fit_ranker(histories: Sequence[Sequence[Tagged]]) -> Ranker:
    generator = random.Random(0)
    found = [part for history in tqdm(histories) for part in episodes(history, generator) if part]
    candidates = np.concatenate([part.candidates for part in found])
    labels = np.concatenate([part.labels for part in found])

    def network(stage: str, seed: int) -> Network:
        signals = np.concatenate([part.signals[:, : STAGE_SIGNALS[stage]] for part in found])
        untrained = untrained_network(
            signals.transpose(0, 2, 1)[candidates >= 0], HIDDEN_UNITS, seed
        )
        return train_network(untrained, signals, candidates, labels, EPOCHS, 0.004)

    first = network("first", 1)
    for part in found:
        add_second_stage(part.earlier.arrays, first.layers(), part.candidates, part.signals)
    return Ranker(first, network("second", 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED_RANKER)
    arguments = parser.parse_args()
    ranker = fit_ranker([load(corpus).train for corpus in arguments.corpora])
    arguments.out.write_bytes(ranker.to_json())


if __name__ == "__main__":
    main()
