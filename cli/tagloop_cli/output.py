"""Results go to standard output and progress to standard error, with users' text kept as text."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click
import orjson

from tagloop.terminal import printable

if TYPE_CHECKING:
    from tqdm import tqdm


def say(line: str = "") -> None:
    """Print one line of a result."""
    click.echo(printable(line))


def note(line: str = "") -> None:
    """Print one line that is no part of the result."""
    click.echo(printable(line), err=True)


def print_json(value: object) -> None:
    print_json_lines([orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)])


def print_json_lines(lines: Iterable[bytes]) -> None:
    """Print JSON that is already encoded, each value without line breaks, and flush."""
    text = "".join([f"{printable(line.decode())}\n" for line in lines])
    click.echo(text.encode(), nl=False)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Numbers go to the right, floats with three places; None is a dash."""
    values = list(rows)
    is_number = [
        any(isinstance(row[column], int | float) for row in values) for column in range(len(header))
    ]
    lines = [list(header), *([_cell(value) for value in row] for row in values)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, is_number, strict=True)
        say("  ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in cells).rstrip())


def progress(
    description: str,
    items: Iterable[Any] | None = None,
    *,
    total: int | None = None,
    unit: str = "questions",
) -> tqdm[Any]:
    """A progress bar that shows once work has taken a while: iterate over it, or `update` it."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 10.0
    return tqdm(
        items,
        desc=printable(description),
        total=total,
        unit=f" {unit}",
        delay=max(0.5, interval),
        mininterval=interval,
        leave=False,
    )


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if type(value) is int else printable(str(value))
