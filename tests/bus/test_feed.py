"""What a feed finds out when the bus or the store has lost something."""

import shutil
from contextlib import closing

import pytest

from support.following import Follower, keyed
from tagloop.bus import open_bus


@pytest.fixture
def bus(settings):
    with closing(open_bus(settings)) as bus:
        yield bus


@pytest.mark.parametrize("regrown", [5, 30], ids=["to the stored offset", "past it"])
def test_a_tail_that_was_lost_and_has_grown_again_is_read(embedded_settings, tmp_path, regrown):
    file, copy = embedded_settings.data / "bus.sqlite", tmp_path / "copy"
    with closing(open_bus(embedded_settings)) as bus:
        bus.publish({"topic": keyed(range(5))})
        bus.close()
        shutil.copy(file, copy)
        bus.publish({"topic": keyed(range(5, 10))})
        with Follower(bus, ["topic"]) as first:
            first.read(10)
        bus.close()
        shutil.copy(copy, file)
        bus.publish({"topic": keyed(range(100, 100 + regrown))})
        with Follower(bus, ["topic"], first.stored) as second:
            assert second.read(5 + regrown) == [*range(5), *range(100, 100 + regrown)]
    assert [gap[1:] for gap in second.gaps] == [("tail lost", 10, 0)]
    assert second.repeats == 0


def test_a_new_feed_knows_the_records_that_a_lost_store_had_seen(bus, settings):
    topic = settings.topics.questions
    bus.publish({topic: keyed(range(30))})
    with Follower(bus, [topic]) as first:
        first.read(30)
    bus.publish({topic: keyed(range(30, 40))})
    with Follower(bus, [topic]) as second:
        assert second.read(40) == list(range(40))
    assert (first.repeats, second.repeats, second.gaps) == (0, 30, [])


def test_a_batch_that_was_not_stored_is_no_repeat(embedded_settings):
    with closing(open_bus(embedded_settings)) as bus, Follower(bus, ["topic"]) as follower:
        bus.publish({"topic": keyed(range(10))})
        assert follower.feed.poll(1)
        follower.feed.rewind()
        assert (follower.read(10), follower.repeats) == (list(range(10)), 0)
