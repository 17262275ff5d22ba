"""`tagloop suggest`."""

import sys
from collections.abc import Iterator
from itertools import batched
from typing import TYPE_CHECKING, Any

import click
import orjson

from tagloop_cli.options import column_option, site_option, with_settings
from tagloop_cli.output import note, print_json_lines, print_table, say
from tagloop_cli.reading import read_rows
from tagloop_cli.training import opened, upgrade

if TYPE_CHECKING:
    from tagloop.questions import Text
    from tagloop.settings import Settings

BATCH = 2000


@click.command("suggest")
@click.argument("file", required=False)
@site_option
@column_option
@click.option("--title", help="The title of one question.")
@click.option("--body", help="Its body: HTML, Markdown or plain text.")
@click.option("--limit", type=int, metavar="N", help="How many suggestions to give.  [default: 5]")
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave these out. Repeatable.")
@click.option("--chosen", multiple=True, metavar="TAG", help="A tag already picked. Repeatable.")
@click.option(
    "--explain", is_flag=True, help="Add the words behind each tag, and similar questions."
)
@click.option("--json", "as_json", is_flag=True, help="Print prediction events on a terminal too.")
@with_settings("max_tags", "encoder")
def command(
    settings: Settings,
    file: str | None,
    site: str,
    columns: dict[str, list[str]],
    title: str | None,
    body: str | None,
    limit: int | None,
    exclude: tuple[str, ...],
    chosen: tuple[str, ...],
    explain: bool,
    as_json: bool,
) -> None:
    """Suggest tags from a site's current model.

    The questions come from FILE (- is standard input), or from --title and --body. Nothing is
    stored. Output is a table for one question on a terminal, and otherwise prediction events.
    """
    from tagloop.asking import Ask
    from tagloop.errors import TagloopError
    from tagloop.predictor import Predictor
    from tagloop.registry.cache import ModelCache

    if (file is None) != bool((title or "").strip() or (body or "").strip()):
        raise click.UsageError("give either a FILE, or a question with --title and --body")
    ask = Ask.checked(limit, exclude, chosen)
    upgrade(settings, site)
    with opened(settings, site) as store:
        models = ModelCache(store, settings)
        live = models.get(site)
        predictor = Predictor(site, settings.site(site), live)
        if failure := models.failure(site):
            raise TagloopError(f"{failure} (`tagloop rebuild` makes it again)")
        if live is None:
            note(f"site {site!r} has no model yet")
        for batch in batched(_questions(file, columns, title, body), BATCH):
            events = predictor.events(batch, explain=explain, similar=explain, ask=ask)
            if file is None and sys.stdout.isatty() and not as_json:
                _show(events[0], explain)
            else:
                print_json_lines(map(orjson.dumps, events))
    if predictor.error:
        raise TagloopError(f"not every question was answered: {predictor.error}")


def _questions(
    file: str | None, columns: dict[str, list[str]], title: str | None, body: str | None
) -> Iterator[tuple[str | None, Text]]:
    if file is None:
        from tagloop.events import check_content

        yield None, check_content({"title": title, "body": body}).as_text()
        return
    from tagloop.histories import open_histories

    (history,) = open_histories([file], untagged=True, columns=columns)
    yield from ((row.id, row) for row in read_rows(history, "suggesting for"))


def _show(event: dict[str, Any], explain: bool) -> None:
    say(f"tags: {', '.join(event['tags']) or 'none'}")
    rows = []
    for suggestion in event["suggestions"]:
        rows.append([suggestion["tag"], suggestion["probability"]])
        if explain:
            rows[-1] += [
                "yes" if suggestion["name_appears"] else "",
                ", ".join(suggestion["words"]),
            ]
    print_table(["tag", "probability", *(["named", "because of"] if explain else [])], rows)
    if similar := event.get("similar"):
        say()
        rows = [
            [each["id"], each["similarity"], each["title"], ", ".join(each["tags"])]
            for each in similar
        ]
        print_table(["similar", "similarity", "title", "tags"], rows)
