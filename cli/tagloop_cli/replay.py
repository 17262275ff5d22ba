"""`tagloop replay`."""

import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tagloop.errors import InputError
from tagloop.events import DEFAULT_SITE
from tagloop_cli.options import checked_site, column_option, json_option, with_settings
from tagloop_cli.output import note, print_json, print_table, progress, say
from tagloop_cli.reading import read_rows

if TYPE_CHECKING:
    from tagloop.settings import Settings
    from tagloop_cli.replaying import ReplayedQuestion

CURVE_POINTS = 10
BAR_WIDTH = 40


@click.command("replay")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--delay",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Confirm each question only after N more have been asked.",
)
@click.option(
    "--freeze-after",
    type=click.FloatRange(0, 1),
    default=1.0,
    metavar="SHARE",
    help="Stop learning after this share of the history, such as 0.5.",
)
@click.option(
    "--fold-every",
    type=click.IntRange(min=1),
    default=200,
    show_default=True,
    metavar="N",
    help="The most questions between two folds; fewer while the history is short.",
)
@click.option(
    "--keep",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Leave the scratch data in this new folder, for `tagloop up --data FOLDER`.",
)
@click.option(
    "--site",
    default=DEFAULT_SITE,
    callback=checked_site,
    help="Use this site's name and settings. Its data is not read.",
)
@column_option
@json_option
@with_settings("language", "encoder", "max_tags", storage=False)
def command(
    settings: Settings,
    files: tuple[str, ...],
    columns: dict[str, list[str]],
    delay: int,
    freeze_after: float,
    fold_every: int,
    keep: Path | None,
    site: str,
    as_json: bool,
) -> None:
    """Play a tagged history through the loop, and show how it learns.

    Each question is asked, scored, and only then confirmed, oldest first. Starts from nothing on
    scratch storage, and never touches a live site.
    """
    from tempfile import TemporaryDirectory

    from tagloop.histories import oldest_first, open_histories
    from tagloop.settings import Settings, SiteSettings

    if keep and keep.exists() and any(keep.iterdir()):
        raise InputError(f"--keep: {keep} is not empty")
    histories = open_histories(files, columns=columns, tell=note)
    history = oldest_first(row for each in histories for row in read_rows(each))
    learn_from = round(len(history) * freeze_after)

    from tagloop.warming import warm_methods
    from tagloop_cli.replaying import replay

    if settings.log_level == "info":  # a line for each refit would bury the progress bar
        logging.getLogger("tagloop_trainer").setLevel(logging.WARNING)
    with TemporaryDirectory(prefix="tagloop-replay-") as folder:
        own = {name: getattr(settings.site(site), name) for name in SiteSettings.model_fields}
        scratch = Settings(data=keep or Path(folder), **own)
        warm_methods(scratch)  # or the bar's estimate would count the time to compile
        started = time.perf_counter()
        played = replay(
            scratch,
            history,
            site=site,
            delay=delay,
            fold_every=fold_every,
            learn_from=learn_from,
            keep=bool(keep),
        )
        outcomes = list(progress("Replaying", played, total=len(history)))
    summary = _summarize(outcomes) | {
        "delay": delay,
        "frozen_after": learn_from if learn_from < len(history) else None,
        "seconds": round(time.perf_counter() - started, 2),
    }
    if unanswered := sum(outcome.chosen is None for outcome in outcomes):
        note(f"{unanswered:,} of the questions were over the size limit of an event, and score 0")
    if as_json:
        print_json(summary)
    else:
        _print(summary)


def _summarize(outcomes: list[ReplayedQuestion]) -> dict[str, Any]:
    from itertools import pairwise

    from tagloop.metrics import RunningScores
    from tagloop.tags import tag_keys

    def scores(part: list[ReplayedQuestion]) -> dict[str, float]:
        running = RunningScores()
        for chosen, true in part:
            running.add(tag_keys(chosen or ()), tag_keys(true))
        return {name: round(getattr(running, name), 4) for name in ("f1", "precision", "recall")}

    edges = sorted({len(outcomes) * point // CURVE_POINTS for point in range(CURVE_POINTS + 1)})
    return {
        "questions": len(outcomes),
        "predictions": sum(outcome.chosen is not None for outcome in outcomes),
        "tags": len({tag for outcome in outcomes for tag in tag_keys(outcome.true)}),
        **scores(outcomes),
        "f1_last_fifth": scores(outcomes[len(outcomes) * 4 // 5 :])["f1"],
        "curve": [
            {"questions": end, **scores(outcomes[start:end])} for start, end in pairwise(edges)
        ],
    }


def _print(summary: dict[str, Any]) -> None:
    print_table(
        ("questions", "precision", "recall", "F1", ""),
        [
            (p["questions"], p["precision"], p["recall"], p["f1"], "#" * round(p["f1"] * BAR_WIDTH))
            for p in summary["curve"]
        ],
    )
    say()
    say(
        "{predictions:,} predictions for {questions:,} questions with {tags:,} tags, "
        "in {seconds:.1f} s.".format(**summary)
    )
    if summary["frozen_after"] is not None:
        say(f"Learning stopped after {summary['frozen_after']:,} questions.")
    say(
        "F1 {f1:.3f} from the first question, {f1_last_fifth:.3f} on the last fifth.".format(
            **summary
        )
    )
