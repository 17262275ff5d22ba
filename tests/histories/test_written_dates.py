import random
from datetime import UTC, datetime, timedelta

import pytest
from dateutil import parser

from tagloop.errors import InputError
from tagloop.histories.times import read_time


def read(spelling):
    return read_time(spelling, "created", lambda: True)


@pytest.mark.parametrize(
    "form",
    [
        "%d/%b/%y %I:%M %p",
        "%d/%m/%Y %H:%M",
        "%b %d, %Y %I:%M:%S%p",
        "%a, %d %b %Y %H:%M:%S.000 +00:00",
        "%H:%M %d %B %Y",
    ],
)
def test_every_time_of_day_is_read_as_it_was_written(form):
    generator = random.Random(0)
    for _ in range(200):
        seconds = generator.randrange(0, 10**8, 1 if "%S" in form else 60)
        moment = datetime(2019, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
        assert read(moment.strftime(form)) == moment.timestamp()


@pytest.mark.parametrize("clock", ["13:05 PM", "24:10", "9:61", "9:10:75"])
def test_a_time_that_no_clock_shows_is_refused(clock):
    with pytest.raises(InputError, match="not a whole date"):
        read(f"13 Feb 2024 {clock}")


def test_the_rows_of_one_day_share_a_few_parses(monkeypatch):
    parsed, parse = set(), parser.parse
    monkeypatch.setattr(parser, "parse", lambda text, **how: parsed.add(text) or parse(text, **how))
    times = {read(f"7 May 2011 {minute // 60}:{minute % 60:02}") for minute in range(24 * 60)}
    assert (len(times), len(parsed)) == (24 * 60, 4)
