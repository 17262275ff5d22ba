"""Trials as one HTML page that needs no script and no other file."""

from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files

from tagloop.evaluation import plots, tables
from tagloop.evaluation.applying import AutoTrial
from tagloop.evaluation.trial import Trial
from tagloop.methods import LIVE_NAMES

WORST_TAGS = 15
LEAST_PLOTTED = 5  # a point that rests on fewer suggestions is noise
MARKED_THRESHOLDS = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95)
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render_report(
    trials: Sequence[Trial], description: str, auto_trials: Mapping[str, AutoTrial]
) -> str:
    """`auto_trials` has an item for each method that can be a site's live model."""
    style = files("tagloop.evaluation").joinpath("report.css").read_text("utf-8")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tagloop evaluation</title>
<style>{style}</style>
</head>
<body>
<h1>tagloop evaluation</h1>
<p>{escape(description)}</p>
{_methods(trials)}
<div class="pair">{_calibration(trials)}{_coverage(trials)}</div>
{_thresholds(trials)}
{"".join(_verdicts(method, auto) for method, auto in auto_trials.items())}
{"".join(_tags(trial, number) for number, trial in enumerate(trials))}
</body>
</html>
"""


def _methods(trials: Sequence[Trial]) -> str:
    def chart(key: str) -> str:
        values = [(trial.method, trial.summary()[key]) for trial in trials]
        heading = tables.HEADINGS[key]
        return f"<div><h3>{heading}</h3>{plots.bars(heading, values)}</div>"

    return _section(
        "Methods side by side",
        "F1, precision and recall compare the chosen tags with the true ones, for each question. "
        "P@1 is how often the first suggestion is right.",
        _table(tables.methods_table(trials)),
        f'<div class="pair">{chart("f1")}{chart("p_at_1")}</div>',
    )


def _calibration(trials: Sequence[Trial]) -> str:
    series = {
        trial.method: [
            (part.probability, part.precision)
            for part in trial.measures.bins()
            if part.suggestions >= LEAST_PLOTTED
        ]
        for trial in trials
    }
    return _section(
        "Calibration",
        "On the dashed line a probability means what it says. Below it, the method is too sure.",
        plots.curves(series, "stated probability", "suggestions that are right", diagonal=True),
        _legend(trials),
    )


def _coverage(trials: Sequence[Trial]) -> str:
    series = {
        trial.method: [
            (threshold.coverage, threshold.precision)
            for threshold in trial.measures.thresholds()
            if threshold.applied >= LEAST_PLOTTED
        ]
        for trial in trials
    }
    marks = {
        trial.method: {
            f"{threshold.probability:g}": (threshold.coverage, threshold.precision)
            for threshold in trial.measures.thresholds()
            if threshold.probability in MARKED_THRESHOLDS and threshold.applied >= LEAST_PLOTTED
        }
        for trial in _live(trials)
    }
    return _section(
        "Precision against coverage",
        "A higher threshold tags fewer questions (to the left), and is right more often. "
        "Thresholds are marked for each method that a site can use.",
        plots.curves(
            series, "questions that get a tag", "applied tags that are right", marks=marks
        ),
        _legend(trials),
    )


def _live(trials: Sequence[Trial]) -> list[Trial]:
    """A threshold is of no use for a method that cannot be a site's live model."""
    return [trial for trial in trials if trial.method in LIVE_NAMES]


def _thresholds(trials: Sequence[Trial]) -> str:
    if not (trials := _live(trials)):
        return ""
    return _section(
        "Thresholds that are safe to apply unattended",
        "The lowest auto_threshold whose precision reaches the goal even at the low end of its "
        "95% interval, and the share of questions that it covers.",
        _table(tables.thresholds_table(trials)),
    )


def _verdicts(method: str, auto: AutoTrial) -> str:
    return _section(
        f"The tags that {method} would apply",
        f"{auto} A tag earns this by its own track record, which after an import comes from "
        "training questions that were held back. The test column shows how each tag then did at "
        "the threshold, whether it would be applied or not.",
        _table(tables.verdicts_table(auto.tags)),
    )


def _tags(trial: Trial, series: int) -> str:
    scores = trial.measures.scores
    worst, every = scores.worst_tags(WORST_TAGS), scores.tags()
    chart = plots.bars("F1 of the worst tags", [(tag.tag, tag.f1) for tag in worst], series)
    return _section(
        f"The worst tags of {trial.method}",
        "Most often missed or wrongly chosen, with the lowest F1." if worst else "No mistakes.",
        f'<div class="pair">{_table(tables.tags_table(worst))}<div><h3>F1</h3>{chart}</div></div>'
        if worst
        else "",
        f"<details><summary>All {len(every):,} tags</summary>",
        _table(tables.tags_table(every)),
        "</details>",
    )


def _section(heading: str, explanation: str, *markup: str) -> str:
    body = "".join(markup)
    return f"<section><h2>{escape(heading)}</h2><p>{escape(explanation)}</p>{body}</section>\n"


def _legend(trials: Sequence[Trial]) -> str:
    keys = (
        f'<span><b class="series-{number}">●</b> {escape(trial.method)}</span>'
        for number, trial in enumerate(trials)
    )
    return f'<div class="legend">{"".join(keys)}</div>'


def _table(table: tables.Grid) -> str:
    def row(element: str, cells: Sequence[tables.Cell]) -> str:
        texts = (escape(tables.cell_text(cell)) for cell in cells)
        return f"<tr>{''.join(f'<{element}>{text}</{element}>' for text in texts)}</tr>"

    body = "\n".join(row("td", cells) for cells in table.rows)
    return f'<div class="scroll"><table>{row("th", table.header)}{body}</table></div>'
