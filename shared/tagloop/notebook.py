"""Tables for a notebook to display, with users' text kept as text."""

from collections.abc import Iterable, Sequence
from html import escape

MAX_ROWS = 20


def html_table(header: Iterable[str], rows: Sequence[Iterable[object]], total: int = 0) -> str:
    """`total` is the number of rows that there are, if `rows` are only the first."""
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    more = f"<p>and {total - len(rows):,} more rows</p>" if total > len(rows) else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


def _cell(value: object) -> str:
    if isinstance(value, list):
        value = ", ".join(value)
    text = f"{value:.3f}" if isinstance(value, float) else str(value)
    return f'<td style="text-align: left">{escape(text)}</td>'
