"""`tagloop tail`: print a topic's events."""

from contextlib import closing
from typing import TYPE_CHECKING

import click
import orjson

from tagloop.errors import InputError
from tagloop_cli.options import with_settings
from tagloop_cli.output import print_json_lines

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command()
@click.argument("topic")
@click.option("--from-start", is_flag=True, help="Begin with the oldest event that is kept.")
@click.option(
    "--no-follow", is_flag=True, help="Print what is there now, from the start, and exit."
)
@with_settings()
def command(topic: str, from_start: bool, no_follow: bool, settings: Settings) -> None:
    """Print a topic's events as JSON Lines.

    TOPIC is predictions, review, rejected, questions, confirmations, or any topic's whole name.
    """
    from tagloop.bus import TopicReader, open_bus

    topic = settings.topics.resolve(topic)
    expected = {*settings.topics, *(route.topic for route in settings.routes)}
    with closing(open_bus(settings)) as bus, closing(TopicReader(bus, topic)) as reader:
        if topic not in expected and not bus.extents([topic]):
            raise InputError(f"no topic named {topic}, on the bus or in the routes")
        ends = reader.ends()
        if not (from_start or no_follow):
            reader.seek_to_end()
        while not (no_follow and reader.reached(ends)):
            records = reader.read(0.2, limit=5000)
            print_json_lines(_as_json(each.value) for each in records if each.value is not None)


def _as_json(value: bytes) -> bytes:
    """The record on one line. One that is not JSON becomes a JSON string."""
    try:
        orjson.loads(value)
    except orjson.JSONDecodeError:
        return orjson.dumps(value.decode(errors="backslashreplace"))
    return value.translate(None, b"\n\r\t")
