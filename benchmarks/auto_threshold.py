"""What track records cost and gain: `python -m benchmarks.auto_threshold CORPUS...`."""

from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.corpora import load
from benchmarks.markdown import print_table
from tagloop import methods
from tagloop.evaluation.applying import USUAL_THRESHOLD, TagTrial, run_auto_trial
from tagloop.evaluation.tables import Cell
from tagloop.evaluation.trial import run_trial
from tagloop.rules import NO_RULES

MAX_TAGS = 5
OFTEN, RELIABLE = 10, 0.8
LANGUAGES = {"finnish": "finnish"}


def figures(tags: Sequence[TagTrial]) -> list[Cell]:
    """If these tags are applied: the right ones, the precision, and the reliable common tags."""
    right, applied = sum(tag.right for tag in tags), sum(tag.reached for tag in tags)
    common = [tag.right / tag.reached >= RELIABLE for tag in tags if tag.reached >= OFTEN]
    return [right, right / applied if applied else "none", f"{sum(common)} of {len(common)}"]


def measure(corpus: Path, inner: bool) -> list[Cell]:
    train, test = load(corpus).for_tuning() if inner else load(corpus)
    method = methods.method(methods.DEFAULT, LANGUAGES.get(corpus.name, "english"))
    trial = run_trial(methods.DEFAULT, method, train, test, MAX_TAGS)
    tags = run_auto_trial(trial, method, train, MAX_TAGS, NO_RULES, USUAL_THRESHOLD).tags
    return [corpus.name, *figures(tags), *figures([tag for tag in tags if tag.verdict.applied])]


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
