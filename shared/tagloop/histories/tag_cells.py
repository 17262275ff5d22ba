"""Lists of tags written as one string."""

import html
import re
from collections.abc import Collection

SEPARATORS = "|,;\n"
# In a file set apart by spaces, another separator is a slip: in one list of many, or in very few.
MANY_LISTS = 10
SLIP_SHARE = 0.01

_ANGLED = re.compile(r"<([^<>]*)>")
_SQUARE = re.compile(r"\[([^\[\]]*)\]")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_SLIPS = str.maketrans(SEPARATORS, " " * len(SEPARATORS))


def enclosed_tags(cell: str) -> list[str] | None:
    """The tags of a list that shows its own spelling; None if that depends on the file.

    >>> [enclosed_tags(cell) for cell in ("<a><b c>", "|a|b|", "['a', 'b']", "a b")]
    [['a', 'b c'], ['a', 'b'], ['a', 'b'], None]
    """
    cell = cell.strip()
    if cell.startswith("&lt;"):
        cell = html.unescape(cell)
    match cell[:1] + cell[-1:]:
        case "":
            return []
        case "<>":
            return _ANGLED.findall(cell)
        case "||":
            return cell[1:-1].split("|")
        case "[]" | "{}" | "()" if cell[1:].lstrip()[:1] in "'\"" and cell[0] != "{":
            return [single or double for single, double in _QUOTED.findall(cell)]
        case "[]":
            return [tag for inside in _SQUARE.findall(cell) for tag in inside.split(",")]
        case "{}":
            return [tag.strip('" ') for tag in cell[1:-1].split(",")]
    return None


def choose_separator(cells: Collection[str], spaces_separate: bool) -> str | None:
    """What sets tags apart in a file, given its distinct lists. None: each cell is one tag.

    >>> choose_separator(["good first issue", "bug, help wanted"], True)
    ','
    """
    separator = max(SEPARATORS, key=lambda mark: sum(mark in cell for cell in cells))
    separated = sum(separator in cell for cell in cells)
    spaced = sum(" " in cell and separator not in cell for cell in cells)
    if separated > (max(1, SLIP_SHARE * spaced) if spaced >= MANY_LISTS else 0):
        return separator
    return " " if spaces_separate else None


def split_tags(cell: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell]
    return cell.translate(_SLIPS).split() if separator == " " else cell.split(separator)
