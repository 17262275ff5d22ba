"""Which of a file's columns were used, and which were left."""

from collections.abc import Iterable

from tagloop.histories.fields import NAMES, Fields, Named, find_fields, unnumbered

LAYOUTS_KEPT = 1000
NAMES_SHOWN = 30


class Columns:
    """Finds the fields of each row, and remembers what it found."""

    def __init__(self, named: Named) -> None:
        self._named = named
        self._layouts: dict[tuple[str, ...], Fields] = {}
        self.made_up_ids = 0
        self.joined_rows = 0

    def fields(self, keys: tuple[str, ...]) -> Fields:
        if (fields := self._layouts.get(keys)) is None:
            fields = find_fields(keys, self._named)
            if len(self._layouts) < LAYOUTS_KEPT:
                self._layouts[keys] = fields
        return fields

    def describe(self, sheets_left: Iterable[str] = ()) -> str:
        """One line, such as `used Key as id, Summary as title; left Status`."""
        used = {
            key: field
            for field in NAMES
            for fields in self._layouts.values()
            for key in fields.keys_of(field)
        }
        parts = [
            "used "
            + ", ".join(
                key if unnumbered(key) == field else f"{key} as {field.replace('_', ' ')}"
                for key, field in used.items()
            )
        ]
        if left := [key for keys in self._layouts for key in keys if key and key not in used]:
            parts.append(f"left {listed(left)}")
        if sheets := listed(sheets_left):
            parts.append(f"left the sheets {sheets}")
        if self.joined_rows:
            parts.append(f"rows that only added a tag: {self.joined_rows:,}")
        if self.made_up_ids:
            parts.append(f"made up ids from the text for rows without one: {self.made_up_ids:,}")
        return "; ".join(parts) if used else ""


def listed(names: Iterable[object]) -> str:
    """The distinct names, without the copies of a repeated column, cut short if they are many."""
    distinct = dict.fromkeys(map(str, names))
    shown = [
        name[:60]
        for name in distinct
        if not (name.rpartition(".")[0] in distinct and name.rpartition(".")[2].isdigit())
    ]
    more = f" and {len(shown) - NAMES_SHOWN:,} more" if len(shown) > NAMES_SHOWN else ""
    return ", ".join(shown[:NAMES_SHOWN]) + more
