"""tagloop beside its peers: `python -m benchmarks.accuracy CORPUS...`."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click

from benchmarks.corpora import Split, load
from benchmarks.markdown import print_table
from benchmarks.peers import TOP, FastText, LinearSvm, Omikuji, Peer, Ranking
from tagloop import methods
from tagloop.evaluation.tables import Cell
from tagloop.evaluation.trial import run_trial
from tagloop.metrics import f1
from tagloop.questions import Tagged

GRIDS: dict[str, Sequence[Peer]] = {
    "fasttext": [
        FastText(epochs=25, stemmed=True),
        FastText(epochs=25, pairs=True, stemmed=True),
        FastText(epochs=100, stemmed=True),
    ],
    "omikuji": [Omikuji(), Omikuji(pairs=True)],
    "linear-svm": [LinearSvm(), LinearSvm(pairs=True)],
}


class Cut(NamedTuple):
    """A peer proposes its best tag, and the others that reach a score and a share of the best's."""

    score: float
    share: float

    def chosen(self, ranking: Ranking) -> Sequence[str]:
        tags, scores = ranking
        least = max(self.score, self.share * scores[0]) if tags else 0
        return tags[: 1 + sum(score >= least for score in scores[1:])]


CUTS = [Cut(score / 40, share / 10) for score in range(21) for share in range(10)]
BEST_ONLY = Cut(math.inf, 0)


def mean_f1(rankings: Sequence[Ranking], questions: Sequence[Tagged], cut: Cut) -> float:
    pairs = zip(rankings, questions, strict=True)
    return fmean(f1(cut.chosen(ranking), question.tags) for ranking, question in pairs)


def tune(grid: Sequence[Peer], split: Split) -> tuple[Peer, Cut]:
    """The best setting and cut on the end of the training questions."""
    train, held_out = split.for_tuning()
    cuts = CUTS if any(len(question.tags) > 1 for question in train) else [BEST_ONLY]
    results: dict[tuple[Peer, Cut], float] = {}
    for peer in grid:
        rankings = peer.train(train)(held_out)
        results |= {(peer, cut): mean_f1(rankings, held_out, cut) for cut in cuts}
    return max(results, key=results.__getitem__)


def measure(name: str, split: Split) -> list[Cell]:
    if name not in GRIDS:
        summary = run_trial(name, methods.method(name), *split, max_tags=TOP).summary()
        return [summary["f1"], summary["p_at_1"], "defaults"]
    peer, cut = tune(GRIDS[name], split)
    rankings = peer.train(split.train)(split.test)
    pairs = zip(rankings, split.test, strict=True)
    first_right = fmean(bool(tags) and tags[0] in question.tags for (tags, _), question in pairs)
    return [mean_f1(rankings, split.test, cut), first_right, f"{peer}, {cut}"]


@click.command()
@click.argument("corpora", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--run",
    "names",
    multiple=True,
    type=click.Choice([*methods.NAMES, *GRIDS]),
    default=[methods.DEFAULT, *GRIDS],
    help="Run only this method or peer; repeatable.",
)
def main(corpora: Sequence[Path], names: Sequence[str]) -> None:
    """Score on each folder's test.jsonl.gz, after training on its train.jsonl.gz."""

    def rows() -> Iterator[list[Cell]]:
        for corpus in corpora:
            split = load(corpus)
            for name in names:
                yield [corpus.name, name, *measure(name, split)]

    print_table("Accuracy", ["corpus", "tagger", "F1", "P@1", "setting"], rows())


if __name__ == "__main__":
    main()
