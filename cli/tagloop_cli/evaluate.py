"""`tagloop evaluate`: train and score methods on files, with no server."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from tagloop import methods
from tagloop.errors import InputError
from tagloop.methods.options import COUNTS, TITLES, VOCABULARIES, Options
from tagloop_cli.options import column_option, json_option, site_option, with_settings
from tagloop_cli.output import note, print_json, print_table, say
from tagloop_cli.reading import read_rows

if TYPE_CHECKING:
    from tagloop.evaluation.applying import AutoTrial
    from tagloop.evaluation.trial import Trial
    from tagloop.histories import History, Row
    from tagloop.methods.interface import Method
    from tagloop.rules import Rules
    from tagloop.settings import Settings, SiteSettings

_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command("evaluate")
@click.argument("files", nargs=-1, required=True, metavar="TRAIN [TEST]")
@click.option(
    "--method",
    "method_lists",
    multiple=True,
    metavar="NAME",
    help=f"{', '.join(methods.NAMES)}, or all. Repeat it, or use commas, to compare.",
)
@click.option(
    "--count", default=Options.count, metavar="HOW", help=f"{', '.join(COUNTS)}, or a number."
)
@click.option("--clip", is_flag=True, help="Learn the count from word counts clipped to 0/1.")
@click.option("--vocabulary", type=click.Choice(VOCABULARIES), help="Which words to keep.")
@click.option("--vocabulary-size", type=int, metavar="N", help="Keep the N commonest of them.")
@click.option(
    "--bm25-share", default=Options.bm25_share, metavar="P", help="The share that bm25 keeps."
)
@click.option("--purify/--no-purify", default=True, help="Stem words, and drop numbers.")
@click.option("--title", type=click.Choice(TITLES), default=Options.title, help="Title words.")
@click.option(
    "--names-only", is_flag=True, help="Learn nothing but the tags' names, as on day one."
)
@click.option("--tags", "tags_shown", type=click.IntRange(0), default=20, help="Tags to list.")
@click.option("--predictions", type=_OUTPUT, metavar="OUT", help="Write prediction events here.")
@click.option("--report", type=_OUTPUT, metavar="OUT.html", help="Write a page with plots here.")
@column_option
@json_option
@site_option
@with_settings("language", "encoder", "max_tags")
def command(
    files: tuple[str, ...],
    columns: dict[str, list[str]],
    method_lists: tuple[str, ...],
    count: str,
    names_only: bool,
    tags_shown: int,
    predictions: Path | None,
    report: Path | None,
    as_json: bool,
    site: str,
    settings: Settings,
    **option_flags: Any,
) -> None:
    """Train on TRAIN and score on TEST, with no server.

    Given one file, train on its older four fifths and score on the rest. The method, language and
    most tags default to the settings of --site, whose tag rules are obeyed too. Test questions
    that are in the training set are predicted, but not scored.
    """
    from tagloop.evaluation.applying import USUAL_THRESHOLD, run_auto_trial
    from tagloop.evaluation.overlap import in_training
    from tagloop.evaluation.report import render_report
    from tagloop.events import check_site

    site = check_site(site)
    site_settings = settings.site(site)
    names = _method_names(method_lists) or [site_settings.method]
    options = Options(count=int(count) if count.isdecimal() else count, **option_flags)
    if isinstance(options.count, int) and options.count > site_settings.max_tags:
        raise InputError(
            f"--count {count} is above --max-tags {site_settings.max_tags}; raise that"
        )
    if predictions and len(names) > 1:
        raise InputError("--predictions takes one method")
    _check_outputs([predictions, report], files)
    if names_only and (names != [methods.DEFAULT] or options != Options()):
        raise InputError("--names-only takes the default method, without options")
    chosen = _make_methods(names, site_settings, options)
    rules = _site_rules(settings, site)

    train, test = _open(files, columns, untagged=bool(predictions) and count != "true")
    train_rows, test_rows = _read(train, test)
    tested = (test or train).name
    if names_only:
        rules = rules.declare(*{tag: None for row in train_rows for tag in row.tags})
        train_rows, test_rows = [], test_rows if test else train_rows + test_rows
    tagged = {at for at, row in enumerate(test_rows) if rules.canonical(row.tags)}
    learned_rows = [row for row in train_rows if rules.canonical(row.tags)]
    seen, learned = in_training(learned_rows, test_rows) & tagged, len(learned_rows)
    scored, overlap = len(tagged) - len(seen), {"in_training": len(seen)} if seen else {}
    if seen and not scored and (report or not predictions):
        raise InputError(
            f"{tested}: all {len(seen):,} test questions are in the training set, so none can be "
            "scored; test on other questions, or give one file to have it split"
        )
    if not scored and report:
        raise InputError(f"{tested}: no question in it has tags to score against")
    trials = _run(chosen, train_rows, test_rows, site_settings.max_tags, rules, seen)
    threshold = site_settings.auto_threshold
    auto_trials = {
        trial.method: run_auto_trial(
            trial,
            chosen[trial.method],
            train_rows,
            site_settings.max_tags,
            rules,
            USUAL_THRESHOLD if threshold is None else threshold,
        )
        for trial in trials
        if trial.method in methods.LIVE_NAMES
        and not names_only
        and (report or threshold is not None)
    }

    if predictions:
        auto = None if threshold is None else auto_trials.get(names[0])
        _write_predictions(predictions, site, test_rows, trials[0], auto)
    if untagged := len(test_rows) - len(tagged):
        but = ", or with only ignored ones," if rules.ignored else ""
        note(f"{tested}: {untagged:,} without tags{but} were predicted but not scored")
    description = f"Trained on {learned:,} questions of {Path(train.name).name}, scored on " + (
        f"{scored:,} of {Path(tested).name}." if test else f"its newest {scored:,}."
    )
    if names_only:
        description = f"Given only {len(rules.declared):,} tags' names, and scored on {scored:,}."
    if seen:
        left_out = f"Test questions that are in the training set, and so not scored: {len(seen):,}."
        if scored:
            figures = ", ".join(f"{t.whole_split.scores.f1:.3f} for {t.method}" for t in trials)
            left_out += f" With them, F1 would be {figures}."
        description += f" {left_out}"
        if as_json or not scored:
            note(left_out)
    if report:
        report.write_text(render_report(trials, description, auto_trials), "utf-8", "replace")
    if as_json and not scored:
        print_json({"method": names[0], "train_questions": learned, "questions": 0} | overlap)
    elif as_json:
        autos = {name: {"auto": auto.as_json()} for name, auto in auto_trials.items()}
        results = [trial.as_json() | autos.get(trial.method, {}) for trial in trials]
        print_json(results[0] if len(names) == 1 else {"methods": results})
    elif scored:
        _print(trials, description, tags_shown)
        _print_verdicts(auto_trials, tags_shown)


def _site_rules(settings: Settings, site: str) -> Rules:
    """The store is read only if --site was given, and is never created."""
    from tagloop.registry.stored_rules import read_rules
    from tagloop.rules import NO_RULES
    from tagloop_cli.training import opened

    is_named = click.get_current_context().get_parameter_source("site") != ParameterSource.DEFAULT
    if not (is_named and (settings.redis or (settings.data / "store.sqlite").exists())):
        return NO_RULES
    with opened(settings) as store:
        rules = read_rules(store, site)
    if rules != NO_RULES:
        note(f"obeying the tag rules of site {site!r}")
    return rules


def _method_names(method_lists: tuple[str, ...]) -> list[str]:
    names = [name.strip() for names in method_lists for name in names.split(",")]
    return list(map(methods.check_name, methods.NAMES if "all" in names else dict.fromkeys(names)))


def _make_methods(names: list[str], own: SiteSettings, options: Options) -> dict[str, Method]:
    # Beside classic methods, the default runs as it is while they take the vocabulary options.
    plain = options.without_unused_vocabulary() if len(names) > 1 else options
    if own.encoder and methods.DEFAULT not in names:
        note("only the default method uses the encoder")
    return {
        name: methods.method(name, own.language, plain, own.encoder)
        if name == methods.DEFAULT
        else methods.method(name, own.language, options)
        for name in names
    }


def _check_outputs(outputs: list[Path | None], inputs: tuple[str, ...]) -> None:
    """Fail before the training, and never write over a history."""
    taken = {Path(path).resolve() for path in inputs}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise InputError(f"{output}: already named as another file of this command")
        if not output.parent.is_dir():
            raise InputError(f"{output}: there is no folder {output.parent}")
        taken.add(output.resolve())


def _open(
    files: tuple[str, ...], columns: dict[str, list[str]], untagged: bool
) -> tuple[History, History | None]:
    from tagloop.histories import open_histories

    train, *others = open_histories(files, columns=columns, tell=note)
    if len(others) > 1:
        raise click.UsageError("give one file of training questions, and at most one to test on")
    for test in others:
        test.untagged = untagged
    return train, others[0] if others else None


def _read(train: History, test: History | None) -> tuple[list[Row], list[Row]]:
    from tagloop.evaluation.trial import split_by_time
    from tagloop.histories import oldest_first

    rows = list(read_rows(train))
    return split_by_time(rows) if test is None else (oldest_first(rows), list(read_rows(test)))


def _run(
    chosen: dict[str, Method],
    train: list[Row],
    test: list[Row],
    max_tags: int,
    rules: Rules,
    seen: frozenset[int],
) -> list[Trial]:
    from tagloop.evaluation.trial import run_trial

    trials = []
    for name, method in chosen.items():
        note(f"training {name} on {len(train):,} questions")
        try:
            trials.append(run_trial(name, method, train, test, max_tags, rules, seen))
        except InputError as error:
            if len(chosen) == 1:
                raise
            note(f"left out: {error}")
    return trials


def _write_predictions(
    path: Path, site: str, rows: list[Row], trial: Trial, auto: AutoTrial | None
) -> None:
    import msgspec

    from tagloop.predictor import Answer

    with path.open("wb") as file:
        for at, (row, prediction) in enumerate(zip(rows, trial.predictions, strict=True)):
            confident = auto.confident[at] if auto else None
            event = Answer(row.id, prediction, trial.method, None, confident).event(site)
            file.write(msgspec.json.encode(event) + b"\n")


def _print(trials: list[Trial], description: str, tags_shown: int) -> None:
    from tagloop.evaluation import tables

    say(description)
    say()
    if len(trials) > 1:
        print_table(*tables.methods_table(trials))
        return
    print_table(*tables.measures_table(trials[0]))
    if tags := trials[0].measures.scores.tags()[:tags_shown]:
        say()
        print_table(*tables.tags_table(tags))


def _print_verdicts(auto_trials: dict[str, AutoTrial], tags_shown: int) -> None:
    from tagloop.evaluation import tables

    for method, auto in auto_trials.items():
        say()
        say(f"{method}: {auto}")
        if tags := auto.tags[:tags_shown]:
            print_table(*tables.verdicts_table(tags))
