"""The classic experiments: `python -m benchmarks.classic CORPORA`."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import click
import numpy as np

from benchmarks.corpora import Split, load
from benchmarks.entropy_readings import readings
from benchmarks.markdown import print_table
from tagloop import methods
from tagloop.evaluation.tables import Cell
from tagloop.evaluation.trial import run_trial
from tagloop.histories import Row
from tagloop.methods.classic.tag_count import learn_counter
from tagloop.methods.options import LEARNED_COUNTS, Options
from tagloop.metrics import RunningScores

COMMONEST_TAGS = 50
VOCABULARY_SIZES = (100, 300, 1000, 3000, 10_000)
VOCABULARY_OPTIONS: dict[str, dict[str, Any]] = {
    "most frequent, title boosted (the default)": {},
    "stop words kept": {"vocabulary": "all"},
    "BM25, p = 0.25": {"vocabulary": "bm25", "bm25_share": 0.25},
    "BM25, p = 0.5": {"vocabulary": "bm25", "bm25_share": 0.5},
    "no purification": {"purify": False},
    "title apart": {"title": "apart"},
    "title merged with the body": {"title": "merged"},
}
TWO_GROUPS = ("alt.atheism", "comp.graphics")
READING_CORPORA = ("devops", "so-java", "fasttext-cooking", "20news")


def scores(name: str, split: Split, **options: Any) -> RunningScores:
    method = methods.method(name, options=Options(**options))
    return run_trial(name, method, *split, max_tags=5).measures.scores


def cut_to(split: Split, tags: set[str]) -> Split:
    def cut(rows: list[Row]) -> list[Row]:
        rows = [row._replace(tags=tuple(filter(tags.__contains__, row.tags))) for row in rows]
        return [row for row in rows if row.tags]

    return Split(cut(split.train), cut(split.test))


def commonest_tags(whole: Split) -> None:
    counts = Counter(tag for row in whole.train for tag in row.tags)
    split = cut_to(whole, {tag for tag, _ in counts.most_common(COMMONEST_TAGS)})
    runs: list[tuple[str, str | int]] = [
        *((name, 2) for name in ("prior", "llda", "nb", "nb-entropy", "svm")),
        *(("nb", count) for count in ("svm", 5, "expected")),
    ]

    def row(name: str, count: str | int) -> list[Cell]:
        result, earlier = (scores(name, part, count=count) for part in (split, split.for_tuning()))
        return [name, count, result.precision, result.recall, result.f1, earlier.f1]

    print_table(
        f"so-sample, {COMMONEST_TAGS} commonest tags: {_describe(split)}",
        ["method", "count", "precision", "recall", "F1", "F1 on the end of the training split"],
        (row(*run) for run in runs),
    )
    print_table(
        "Naive Bayes' F1 at the true count, by vocabulary size",
        ["vocabulary", *VOCABULARY_SIZES],
        (
            [label]
            + [
                scores("nb", split, count="true", vocabulary_size=size, **options).f1
                for size in VOCABULARY_SIZES
            ]
            for label, options in VOCABULARY_OPTIONS.items()
        ),
    )


def count_errors(split: Split) -> None:
    true = np.array([len(row.tags) for row in split.test])

    def error(**options: Any) -> float:
        counter = learn_counter(split.train, "english", Options(**options))
        return float(np.mean((counter(split.test) - true) ** 2))

    usual = round(fmean(len(row.tags) for row in split.train))
    print_table(
        f"The count's mean squared error, by vocabulary size (so-sample whole: {_describe(split)}; "
        f"always {usual} tags: {error(count=usual):.3f})",
        ["count", *VOCABULARY_SIZES],
        (
            [f"{count}, 0/1" if clip else count]
            + [error(count=count, clip=clip, vocabulary_size=size) for size in VOCABULARY_SIZES]
            for count in LEARNED_COUNTS
            for clip in (False, True)
        ),
    )


def newsgroups(split: Split, sizes: tuple[int, ...]) -> None:
    shuffled = random.Random(0).sample(split.train, len(split.train))

    def rows() -> Iterator[list[Cell]]:
        for size in (*sizes, len(shuffled)):
            for name in ("nb", "svm-pairwise"):
                result = scores(name, Split(shuffled[:size], split.test))
                groups = {tag.tag: tag for tag in result.tags()}
                figures = [(groups[tag].precision, groups[tag].recall) for tag in TWO_GROUPS]
                yield [size, name, result.f1, *figures[0], *figures[1]]

    print_table(
        f"20news, {len({row.tags for row in split.train})} groups: {_describe(split)}",
        ["training size", "method", "accuracy", *(f"{g} {m}" for g in TWO_GROUPS for m in "PR")],
        rows(),
    )


def entropy_readings(corpora: Path) -> None:
    splits = [load(corpora / name).for_tuning() for name in READING_CORPORA]
    print_table(
        "Readings of the entropy weight: F1 on the end of each training split",
        ["reading", *READING_CORPORA],
        (
            [label, *(run_trial(label, method, *split, 5).measures.scores.f1 for split in splits)]
            for label, method in readings().items()
        ),
    )


def _describe(split: Split) -> str:
    tags = fmean(len(row.tags) for row in split.test)
    return f"{len(split.train):,} to train, {len(split.test):,} to test, {tags:.2f} tags each"


@click.command()
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpora: Path) -> None:
    """CORPORA holds the folders so-sample, 20news, devops, so-java and fasttext-cooking."""
    sample = load(corpora / "so-sample")
    commonest_tags(sample)
    count_errors(sample)
    news = load(corpora / "20news")
    newsgroups(cut_to(news, set(TWO_GROUPS)), sizes=(20, 50, 200))
    newsgroups(news, sizes=(200, 1000, 4000))
    entropy_readings(corpora)


if __name__ == "__main__":
    main()
