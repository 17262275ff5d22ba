"""`tagloop send`: publish each line of a file."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import closing
from io import BufferedIOBase, BufferedReader
from typing import TYPE_CHECKING

import click

from tagloop.errors import InputError
from tagloop.events import EventError, check_id, check_site, event_key, parse_json, plain_event
from tagloop_cli.options import with_settings
from tagloop_cli.output import note, progress

if TYPE_CHECKING:
    from tagloop.settings import Settings

CHUNK_BYTES = 2**20


@click.command()
@click.argument("topic", type=click.Choice(["questions", "confirmations"]))
@click.argument("file", type=click.File("rb"))
@with_settings()
def command(topic: str, file: BufferedReader, settings: Settings) -> None:
    """Publish each line of FILE as it is.

    FILE is JSON Lines, plain or gzipped; - is standard input. Blank lines are left out. A line that
    is no valid event is published too, and a worker rejects it with the reason. A file of another
    kind, such as CSV, is refused: use `tagloop import`.
    """
    from tagloop.bus import MAX_RECORD_BYTES, open_bus
    from tagloop.histories.source import unzipped
    from tagloop_cli.json_lines import refuse_other_formats

    topic_name, topic = topic, settings.topics.resolve(topic)
    sent, numbered = 0, 0
    too_long: list[int] = []
    with closing(open_bus(settings)) as bus, progress("sending", unit="events") as bar:
        bus.create_topics([topic])
        try:
            for lines in _lines(unzipped(file), MAX_RECORD_BYTES):
                if not sent:
                    refuse_other_formats(getattr(file, "name", "-"), lines, topic_name)
                messages = []
                for number, line in enumerate(lines, numbered + 1):
                    if len(line) > MAX_RECORD_BYTES:
                        too_long.append(number)
                    elif line.strip():
                        messages.append((_key(line), line))
                bus.publish({topic: messages})
                sent, numbered = sent + len(messages), numbered + len(lines)
                bar.update(len(messages))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(
                f"{file.name}: damaged gzip data, after {sent:,} events were sent"
            ) from error
    if too_long:
        raise InputError(
            f"sent {sent:,} events, but not {len(too_long):,} over {MAX_RECORD_BYTES:,} bytes,"
            f" the first on line {too_long[0]:,}"
        )
    note(f"sent {sent:,} event{'s' * (sent != 1)} to {topic}")


def _lines(stream: BufferedIOBase, longest: int) -> Iterator[list[bytes]]:
    """The lines that have come so far, so that a slow pipe is not kept waiting.

    One that is over `longest` is cut short, though not to under it.
    """
    unfinished = b""
    while chunk := stream.read1(CHUNK_BYTES):
        if len(unfinished) > longest + 1 and b"\n" not in chunk:
            continue
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        unfinished = unfinished[: longest + 2]
        yield [line.removesuffix(b"\r") for line in lines]
    if unfinished:
        yield [unfinished]


def _key(line: bytes) -> bytes | None:
    try:
        event = plain_event(parse_json(line))
        return event_key(check_site(event.get("site")), check_id(event.get("id")))
    except EventError:
        return None
