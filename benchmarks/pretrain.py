"""Fit the shipped ranker on training splits, and write it into the library.

    python -m benchmarks.pretrain [--encoder minilm] CORPUS...

A site must be served well from its first confirmation on, so each corpus is cut into episodes: a
history of some length, from 3 questions to all of them, and the questions that come next.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.corpora import load
from tagloop.methods.default.encoder_method import EncoderMethod
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.method import DefaultMethod
from tagloop.methods.default.ranking.network import Network
from tagloop.methods.default.ranking.ranker import SHIPPED_ENCODER_RANKER, SHIPPED_RANKER, Ranker
from tagloop.methods.default.schema import HIDDEN_UNITS, stage_signals
from tagloop.methods.default.training.backprop import train_network, untrained_network
from tagloop.methods.default.training.examples import add_second_stage
from tagloop.methods.default.training.holdback import Examples, Holdback
from tagloop.methods.screening import screen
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
DAY_ONE_EPISODES = 40  # of sites with declared tags and no history, which need an encoder
LONG_EPISODES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)  # shares of the corpus
MAX_FOLLOWING = 4000
# Off-topic questions are shown to sites that are old enough to tell, and whose tags are topics.
FOREIGN_SHARE, MIN_FOR_FOREIGN, MIN_TAGS_FOR_FOREIGN = 0.12, 300, 60

type Episode = tuple[ServingIndex, Examples]


def episodes(
    history: Sequence[Tagged],
    foreign: Sequence[Tagged],
    generator: random.Random,
    method: DefaultMethod,
) -> Iterator[Episode]:
    """`foreign` has other sites' questions, on which every candidate is wrong."""
    every_tag = {tag for question in history for tag in question.tags}

    def episode(
        part: Sequence[Tagged], following: int, declared: Collection[str], unfitted_share: float
    ) -> Iterator[Episode]:
        labels = [question.tags for question in part]
        holdback = Holdback(part, labels, following, method.load_counts(None), (), declared)
        scored = holdback.score(unfitted_share)
        yield holdback.earlier, holdback.examples(*scored)
        if foreign and holdback.cut >= MIN_FOR_FOREIGN:
            asked = generator.choices(foreign, k=int(FOREIGN_SHARE * following))
            candidates, signals = holdback.score(unfitted_share, asked)
            yield holdback.earlier, Examples(candidates, signals, np.zeros(candidates.shape, bool))

    for length, following, repeats in SHORT_EPISODES:
        for repeat in range(repeats if length + following <= len(history) else 0):
            start = generator.randint(0, len(history) - length - following)
            part = history[start : start + length + following]
            if repeat % 3 == 2:
                part = with_fewer_tags(part, generator)
            declared = every_tag if repeat % 3 == 1 else ()
            yield from episode(part, following, declared, 1.0 if length < 50 else 0.4)
    by_tag = defaultdict(list)
    for question in history:
        for tag in question.tags:
            by_tag[tag].append(question)
    for _ in range(NARROW_EPISODES):
        earlier, later = narrow_site(by_tag, generator)
        if later:
            yield from episode(earlier + later, len(later), (), 1.0 if len(earlier) < 50 else 0.2)
    for repeat in range(DAY_ONE_EPISODES if method.has_encoder else 0):
        part = generator.sample(history, 60)
        if repeat % 2:
            part = list(narrow_site(by_tag, generator)[1])
        declared = {tag for question in part for tag in question.tags}
        if part:
            yield from episode(part, len(part), every_tag if repeat % 4 == 0 else declared, 1.0)
    for index, share in enumerate(LONG_EPISODES):
        length, following = int(share * len(history)), min(len(history) // 5, MAX_FOLLOWING)
        declared = every_tag if index == 1 else ()
        yield from episode(history[: length + following], following, declared, 0.1)


def foreign_to(history: Sequence[Tagged], histories: Sequence[Sequence[Tagged]]) -> list[Tagged]:
    """Return some questions of each other site, of those that share no tag with this one."""
    own = {tag for question in history for tag in question.tags}
    if len(own) < MIN_TAGS_FOR_FOREIGN:
        return []
    samples = [other[:: len(other) // 2000 + 1] for other in histories]
    return [row for sample in samples for row in sample if own.isdisjoint(row.tags)]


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


def fit_ranker(histories: Sequence[Sequence[Tagged]], method: DefaultMethod) -> Ranker:
    generator, found = random.Random(0), list[Episode]()
    for whole in tqdm(histories):
        history = [whole[at] for at in screen(whole, "english").order]
        found += episodes(history, foreign_to(history, histories), generator, method)
    candidates, signals, labels = map(
        np.concatenate, zip(*(part for _, part in found), strict=True)
    )

    def network(stage: str, seed: int) -> Network:
        width = len(stage_signals(method.has_encoder)[stage])
        sample = signals[::5, :width].transpose(0, 2, 1)[candidates[::5] >= 0]
        untrained = untrained_network(sample, HIDDEN_UNITS, seed)
        return train_network(untrained, signals, candidates, labels, EPOCHS, 0.004)

    first, start = network("first", 1), 0
    for earlier, part in found:
        end = start + len(part.candidates)
        add_second_stage(earlier.arrays, first.layers(), part.candidates, signals[start:end])
        start = end
    return Ranker(first, network("second", 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--encoder", help="Fit the ranker of sites that have an encoder.")
    parser.add_argument("--latest", type=int, default=0, help="Use only so many of each corpus.")
    arguments = parser.parse_args()
    encoder = arguments.encoder
    method = EncoderMethod("english", encoder) if encoder else DefaultMethod("english")
    histories = [load(corpus).train[-arguments.latest :] for corpus in arguments.corpora]
    out = arguments.out or (SHIPPED_ENCODER_RANKER if encoder else SHIPPED_RANKER)
    out.write_bytes(fit_ranker(histories, method).to_json())


if __name__ == "__main__":
    main()
