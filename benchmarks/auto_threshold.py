"""What track records cost and gain: `python -m benchmarks.auto_threshold CORPUS...`."""

from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.corpora import load
from benchmarks.markdown import print_table
from tagloop import methods
from tagloop.evaluation.applying import USUAL_THRESHOLD, Hits, run_auto_trial
from tagloop.evaluation.tables import Cell
from tagloop.evaluation.trial import run_trial
from tagloop.rules import NO_RULES

MAX_TAGS = 5
OFTEN, RELIABLE = 10, 0.8
LANGUAGES = {"finnish": "finnish"}


def figures(tags: Sequence[Hits]) -> list[Cell]:
    """The right tags, the precision, and how many of the common tags are reliable."""
    right, applied = sum(tag.right for tag in tags), sum(tag.times for tag in tags)
    common = [tag.right / tag.times >= RELIABLE for tag in tags if tag.times >= OFTEN]
    return [right, right / applied if applied else "none", f"{sum(common)} of {len(common)}"]


def measure(corpus: Path, inner: bool) -> list[Cell]:
    train, test = load(corpus).for_tuning() if inner else load(corpus)
    method = methods.method(methods.DEFAULT, LANGUAGES.get(corpus.name, "english"))
    trial = run_trial(methods.DEFAULT, method, train, test, MAX_TAGS)
    tags = run_auto_trial(trial, method, train, MAX_TAGS, NO_RULES, USUAL_THRESHOLD).tags
    every, earned = [tag.at_threshold for tag in tags], [tag.applied for tag in tags]
    return [corpus.name, *figures(every), *figures(earned)]


@click.command()
@click.argument("corpora", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--inner", is_flag=True, help="Test on the end of the training split, for tuning.")
def main(corpora: Sequence[Path], inner: bool) -> None:
    """Apply every chosen tag at 0.9 or above, and then only the tags that have earned it."""
    columns = ("right", "precision", "reliable")
    header = ["corpus", *(f"{which}: {name}" for which in ("all", "earned") for name in columns)]
    print_table("Applied at 0.9", header, (measure(corpus, inner) for corpus in corpora))


if __name__ == "__main__":
    main()
