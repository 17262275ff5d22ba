"""Results as tables, for the terminal and the report alike."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tagloop.evaluation.applying import TagTrial
from tagloop.evaluation.trial import Trial
from tagloop.metrics import TagScore

# The keys of `Trial.summary`, and their headings.
HEADINGS = {
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "p_at_1": "P@1",
    "recall_at_5": "recall@5",
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "count_mse": "count MSE",
    "calibration_error": "calibration error",
    "train_seconds": "train s",
    "predict_seconds": "predict s",
}
WANTED_PRECISIONS = (0.8, 0.9, 0.95)


type Cell = str | int | float


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def cell_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else format(cell, "," if type(cell) is int else ".3f")


def methods_table(trials: Sequence[Trial]) -> Grid:
    rows: list[list[Cell]] = [
        [trial.method, *map(trial.summary().__getitem__, HEADINGS)] for trial in trials
    ]
    return Grid(["method", *HEADINGS.values()], rows)


def measures_table(trial: Trial) -> Grid:
    summary = trial.summary()
    return Grid(["measure", trial.method], [(HEADINGS[key], summary[key]) for key in HEADINGS])


def tags_table(tags: Iterable[TagScore]) -> Grid:
    rows = [(tag.tag, tag.true, tag.chosen, tag.precision, tag.recall, tag.f1) for tag in tags]
    return Grid(["tag", "true", "chosen", "precision", "recall", "F1"], rows)


def verdicts_table(tags: Iterable[TagTrial]) -> Grid:
    rows = [
        (
            verdict.tag,
            "yes" if verdict.applied else "no",
            f"{verdict.right:,} of {verdict.sample:,}",
            str(at_threshold),
            str(applied),
            verdict.reason,
        )
        for verdict, at_threshold, applied in tags
    ]
    right = ["right when held back", "right at the threshold", "right when applied"]
    return Grid(["tag", "applied", *right, "because"], rows)


def thresholds_table(trials: Sequence[Trial]) -> Grid:
    def cell(trial: Trial, precision: float) -> str:
        safe = trial.measures.safe_threshold(precision)
        return f"{safe.probability:.2f} (covers {safe.coverage:.0%})" if safe else "none"

    return Grid(
        ["method", *(f"for {precision:.0%} precision" for precision in WANTED_PRECISIONS)],
        [
            [trial.method, *(cell(trial, wanted) for wanted in WANTED_PRECISIONS)]
            for trial in trials
        ],
    )
