"""Times as exports and spreadsheets spell them, beyond what an event may."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache

from tagloop.errors import InputError
from tagloop.events import EventError, check_time
from tagloop.histories.fields import UnreadableFileError

LEAST_MILLISECONDS = 1e11  # in seconds this is the year 5138; pandas writes milliseconds
SPREADSHEET_EPOCH_DAY = 25569
SECONDS_A_DAY = 86400
NO_TIME = frozenset(["", "-", "n/a", "na", "nan", "nat", "none", "null"])

_DAY_AND_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2}")
_CLOCK = re.compile(r"(?<=[ T])([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?(?![\d:])")
_SPREADSHEET_DAYS = re.compile(r"\d{5}([.,]\d+)?")
_MILLISECONDS = re.compile(r"\d{12,13}")
# JavaScript writes `GMT+0100 (CET)` for an hour east, which the parser would take for an hour west.
_JAVASCRIPT_ZONE = re.compile(r"(?:GMT|UTC)([+-][\d:]+)( \(.*\))?$")
# Hours east of UTC. Other names of zones have several meanings, and are read as UTC.
_ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2}
_TWO_UNLIKE_DAYS = datetime(2000, 1, 1), datetime(2004, 3, 3)


def day_comes_first(spelling: str) -> bool | None:
    """What a date shows of its file's order.

    >>> [day_comes_first(date) for date in ("13/02/2024", "2/13/24", "1.2.2024", "1/2/2024")]
    [True, False, True, None]
    """
    if match := _DAY_AND_MONTH.match(spelling.strip()):
        if int(match[3]) > 12:
            return False
        if int(match[1]) > 12 or match[2] == ".":
            return True
    return None


def read_time(value: object, field: str, day_first: Callable[[], bool | None]) -> float | None:
    """Epoch seconds, or None for an empty cell."""
    if value is None:
        return None
    try:
        return check_time(value, field)
    except EventError:
        if isinstance(value, int | float) and value > LEAST_MILLISECONDS:
            return check_time(value / 1000, field)
        if not isinstance(value, str):
            raise
    spelling = value.strip()
    if spelling.lower() in NO_TIME:
        return None
    if _MILLISECONDS.fullmatch(spelling):
        return check_time(int(spelling) / 1000, field)
    if _SPREADSHEET_DAYS.fullmatch(spelling):
        days = float(spelling.replace(",", ".")) - SPREADSHEET_EPOCH_DAY
        return check_time(round(days * SECONDS_A_DAY), field)
    return check_time(_written_date(spelling, field, day_first).isoformat(), field)


def _written_date(spelling: str, field: str, day_first: Callable[[], bool | None]) -> datetime:
    order: bool | None = False
    if (match := _DAY_AND_MONTH.match(spelling)) and int(match[1]) != int(match[3]):
        order = day_first()
        if order is None:
            raise UnreadableFileError(
                f"{field}: no date in the file tells whether {spelling[:40]!r} has the day or the "
                "month first; write dates as 2024-01-31"
            )
    spelling, since = _at_start_of_half_day(_JAVASCRIPT_ZONE.sub(r"\1", spelling))
    try:
        return _parse(spelling, order) + since
    except ValueError, ArithmeticError:
        raise InputError(f"{field}: not a whole date") from None


def _at_start_of_half_day(spelling: str) -> tuple[str, timedelta]:
    """Set a date's clock back, and say how far. Many rows then share one slow parse.

    >>> _at_start_of_half_day("13/Feb/24 9:41 PM")
    ('13/Feb/24 1:00 PM', datetime.timedelta(seconds=31260))
    """
    if not (clock := _CLOCK.search(spelling)):
        return spelling, timedelta()
    hour, minute, second = map(int, clock.groups("0"))
    back = max(hour % 12 - 1, 0)  # Twelve o'clock stays, since AM and PM turn there.
    start = f"{hour - back}:00{':00' if clock[3] else ''}"
    since = timedelta(hours=back, minutes=minute, seconds=second)
    return spelling[: clock.start()] + start + spelling[clock.end() :], since


@lru_cache(maxsize=1 << 14)
def _parse(spelling: str, day_first: bool | None) -> datetime:
    from dateutil import parser  # slow to import, and few files need it

    # The parser fills in a missing year, month or day from its default.
    (date,) = {
        parser.parse(spelling, dayfirst=day_first, default=day, tzinfos=_zone)
        for day in _TWO_UNLIKE_DAYS
    }
    return date


def _zone(name: str | None, offset: int | None) -> int:
    return _ZONES.get(name or "", 0) * 3600 if offset is None else offset
