"""What a reader left out, and why."""

from collections import Counter

LINES_SHOWN = 5
REASONS_SHOWN = 10


class Skipped:
    def __init__(self, unit: str = "line") -> None:
        self.unit = unit
        self.counts: Counter[str] = Counter()
        self.first_lines: dict[str, list[int]] = {}
        self.untagged = 0  # how many were whole questions that only lacked tags

    @property
    def count(self) -> int:
        return self.counts.total()

    def add(self, reason: str, line: int, untagged: bool = False) -> None:
        self.untagged += untagged
        # A reason may quote the row, so there can be as many as there are rows.
        if reason not in self.counts and len(self.counts) >= REASONS_SHOWN:
            reason = "other reasons"
        self.counts[reason] += 1
        if self.counts[reason] <= LINES_SHOWN:
            self.first_lines.setdefault(reason, []).append(line)

    def __str__(self) -> str:
        reasons = "; ".join(self._describe(reason, count) for reason, count in self.counts.items())
        return f"skipped {self.count:,} {_plural('row', self.count)}: {reasons}"

    def _describe(self, reason: str, count: int) -> str:
        lines = ", ".join(map(str, self.first_lines[reason]))
        more = f" and {count - LINES_SHOWN:,} more" if count > LINES_SHOWN else ""
        return f"{reason} ({_plural(self.unit, count)} {lines}{more})"


def _plural(noun: str, count: int) -> str:
    return noun if count == 1 else noun + "s"
