"""Results as tables that can be pasted into the docs."""

from collections.abc import Iterable, Sequence

from tagloop.evaluation.tables import Cell, cell_text


def print_table(title: str, header: Sequence[Cell], rows: Iterable[Sequence[Cell]]) -> None:
    """Print each row as soon as it is known."""
    print(f"\n{title}\n\n{_line(header)}\n{'|---' * len(header)}|")
    for row in rows:
        print(_line(row), flush=True)


def _line(cells: Sequence[Cell]) -> str:
    return f"| {' | '.join(map(cell_text, cells))} |"
