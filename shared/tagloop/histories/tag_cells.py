"""Lists of tags written as one string."""

import ast
import html
import json
import re
from collections.abc import Collection
from contextlib import suppress

from tagloop.histories.fields import CATEGORY_NAMES, NAMES

SEPARATORS = "|,;\n"
# In a file set apart by spaces, another separator is a slip: in one list of many, or in very few.
MANY_LISTS = 10
SLIP_SHARE = 0.01
FREE_SHARE = 0.25  # of the lists with spaces; a label such as `bug report` may stand beside `bug`

_ANGLED = re.compile(r"<([^<>]*)>")
_SQUARE = re.compile(r"\[([^\[\]]*)\]")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_NAME_OF_LABEL = re.compile(rf"""["']name["']\s*:\s*({_QUOTED.pattern})""")
_SLIPS = str.maketrans(SEPARATORS, " " * len(SEPARATORS))


def enclosed_tags(cell: str) -> list[str] | None:
    """The tags of a list that shows its own spelling; None if that depends on the file.

    >>> [enclosed_tags(cell) for cell in ("<a><b c>", "|a|b|", "['a', 'b']", "a b")]
    [['a', 'b c'], ['a', 'b'], ['a', 'b'], None]
    """
    cell = cell.strip()
    if cell.startswith("&lt;"):
        cell = html.unescape(cell)
    first = cell[1:].lstrip()[:1]
    match cell[:1] + cell[-1:]:
        case "":
            return []
        case "<>":
            return _ANGLED.findall(cell)
        case "||":
            return cell[1:-1].split("|")
        case "[]" | "()" if first in "'\"":  # not parsed whole, since NumPy writes no commas
            return list(map(_unquoted, _QUOTED.findall(cell)))
        case "[]" if first == "{":
            return list(map(_unquoted, _NAME_OF_LABEL.findall(cell)))
        case "[]":
            return [tag for inside in _SQUARE.findall(cell) for tag in inside.split(",")]
        case "{}":
            return [tag.strip('" ') for tag in cell[1:-1].split(",")]
    return None


def _unquoted(literal: str) -> str:
    if "\\" in literal:
        with suppress(ValueError, SyntaxError):
            return str(json.loads(literal) if literal[0] == '"' else ast.literal_eval(literal))
    return literal[1:-1]


def choose_separator(cells: Collection[str], column: str) -> str | None:
    """What sets tags apart in a file, given its distinct lists. None: each cell is one tag.

    >>> choose_separator(["good first issue", "bug, help wanted"], "tags")
    ','
    """
    separator = max(SEPARATORS, key=lambda mark: sum(mark in cell for cell in cells))
    separated = sum(separator in cell for cell in cells)
    spaced = sum(" " in cell and separator not in cell for cell in cells)
    if separated > (max(1, SLIP_SHARE * spaced) if spaced >= MANY_LISTS else 0):
        return separator
    if column == "labels" and spaced < MANY_LISTS and not words_move_freely(cells):
        return None  # an issue tracker's few labels, one for each issue
    if column not in NAMES["tags"] and not words_move_freely(cells):
        return None  # a column that the user named, which may hold categories
    return None if column in CATEGORY_NAMES else " "


def words_move_freely(cells: Collection[str]) -> bool:
    """Whether words act as tags: one that begins a list also ends one, perhaps by standing alone.

    >>> words_move_freely(["needs triage", "needs tests", "good first issue", "known issue"])
    False
    >>> words_move_freely(["bread yeast", "baking bread"])
    True
    """
    lists = [words for words in map(str.split, cells) if words]
    free = {words[0] for words in lists} & {words[-1] for words in lists}
    spaced = [words for words in lists if len(words) > 1]
    return sum(not free.isdisjoint(words) for words in spaced) > FREE_SHARE * len(spaced)


def split_tags(cell: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell]
    return cell.translate(_SLIPS).split() if separator == " " else cell.split(separator)
