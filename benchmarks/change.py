"""How the default model follows a changing site: `python -m benchmarks.change CORPORA`."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import scenarios
from benchmarks.corpora import load
from benchmarks.markdown import print_table
from benchmarks.scenarios import Answer, Questions, Site
from tagloop.evaluation.tables import Cell
from tagloop.histories import Row
from tagloop.methods import live_method
from tagloop.methods.interface import Method
from tagloop.questions import Question
from tagloop.settings import Settings
from tagloop.tags import tag_keys
from tagloop_cli.replaying import replay

TAGGED = ("devops", "cooking", "crypto", "rust-issues")
CATEGORIES = ("trec6", "banking77")
FOREIGN = (("devops", "cooking"), ("cooking", "so-java"), ("crypto", "devops"))
FLOODED, FLOOD = 3000, 2000  # questions before the flood, and in it


@cache  # A method remembers the vectors of the questions that it has learned.
def _method(encoder: str | None) -> Method:
    return live_method(encoder=encoder)


def after_training(
    history: Questions, asked: Questions, encoder: str | None = None
) -> Sequence[Sequence[str]]:
    """Answer as `evaluate` and `Tagger.train` do."""
    model = _method(encoder).train(history)
    return [each.tags for each in model.predict(asked, 5).predictions()]


def in_the_live_loop(
    history: Questions, asked: Questions, encoder: str | None = None
) -> Sequence[Sequence[str]]:
    """Answer as a worker does, after the history has come a few confirmations at a time."""
    rows = [
        Row(str(number), each.title, each.body, each.tags, None, None, number, {})
        for number, each in enumerate(history + asked)
    ]
    with TemporaryDirectory() as folder:
        played = list(
            replay(Settings(data=Path(folder), encoder=encoder), rows, learn_from=len(history))
        )
    return [each.chosen or () for each in played[len(history) :]]


def site_of(corpus: Path, answer: Answer, tuning: bool = False) -> Site:
    split = load(corpus).for_tuning() if tuning else load(corpus)
    sides = ([Question(row.title, row.body, tag_keys(row.tags)) for row in rows] for rows in split)
    return Site(answer, *sides)


@click.command()
@click.argument("corpora", type=click.Path(exists=True, path_type=Path))
@click.option("--live", is_flag=True, help="Replay each history through a worker and a trainer.")
@click.option("--tuning", is_flag=True, help="Score on the end of the training split.")
@click.option("--only", multiple=True, help="Run only this corpus; repeatable.")
@click.option("--encoder", help="Give the sites this encoder.")
def main(corpora: Path, live: bool, tuning: bool, only: Sequence[str], encoder: str | None) -> None:
    """Put each corpus through each scenario."""
    answer = partial(in_the_live_loop if live else after_training, encoder=encoder)

    def site(name: str) -> Site:
        return site_of(corpora / name, answer, tuning)

    def sites(names: Sequence[str]) -> Iterator[tuple[str, Site]]:
        return ((name, site(name)) for name in names if not only or name in only)

    def renames() -> Iterator[list[Cell]]:
        for name, each in sites(TAGGED + CATEGORIES):
            for rank, new in ((0, "oci"), (3, "zq7")):
                old = each.common_tags()[rank]
                yield [name, old, new, *scenarios.rename(each, old, new)]

    def events() -> Iterator[list[Cell]]:
        for name, each in sites(TAGGED):
            checklists = (scenarios.template(each, text) for text in scenarios.CHECKLISTS)
            yield [name, each.f1(), *checklists, scenarios.bot_posts(each)]

    def orders() -> Iterator[list[Cell]]:
        for name, each in sites(CATEGORIES):
            joined = (scenarios.sorted_files(each, files) for files in (1, 4))
            yield [name, scenarios.shuffled(each).f1(), scenarios.category_last(each), *joined]

    def floods() -> Iterator[list[Cell]]:
        for name, each in sites(TAGGED[1:]):
            start = len(each.history) - FLOOD
            small = each._replace(history=each.history[start - FLOODED : start])
            tags = ("spam", small.common_tags()[0])
            yield [
                name,
                small.f1(),
                *(scenarios.flood(small, t, each.history[start:]) for t in tags),
            ]

    def foreign() -> Iterator[list[Cell]]:
        for name, other in FOREIGN:
            for _, each in sites([name]):
                asked = site(other).later[:1000], each.later
                yield [name, other, *(scenarios.untagged_share(each, part) for part in asked)]

    print_table(
        "A tag is replaced", ["corpus", "old", "new", "new chosen", "old chosen"], renames()
    )
    print_table("F1", ["corpus", "before", "HTML checklist", "Markdown checklist", "bot"], events())
    print_table(
        "F1 by order", ["corpus", "shuffled", "category last", "sorted", "4 sorted"], orders()
    )
    print_table("F1 after a flood", ["corpus", "before", "a new tag", "the commonest"], floods())
    print_table("No tags", ["site", "foreign corpus", "foreign", "own"], foreign())


if __name__ == "__main__":
    main()
