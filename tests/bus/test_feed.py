"""What a feed finds out when the bus or the store has lost something."""

import shutil
from contextlib import closing

import pytest

from support.following import Follower, keyed
from tagloop.bus import TopicReader, open_bus
from tagloop.bus.feed import _extended
from tagloop.bus.port import Fingerprint


@pytest.fixture
def bus(settings):
    with closing(open_bus(settings)) as bus:
        yield bus


@pytest.mark.parametrize("regrown", [2, 5, 30], ids=["less", "as much", "more"])
@pytest.mark.parametrize("kept", [0, 300])
def test_a_tail_that_was_lost_and_has_grown_again_is_read(
    embedded_settings, tmp_path, kept, regrown
):
    file, copy = embedded_settings.data / "bus.sqlite", tmp_path / "copy"
    with closing(open_bus(embedded_settings, scratch=True)) as bus:
        bus.create_topics(["topic"])
        with Follower(bus, ["topic"]) as first:
            for number in range(kept + 5):
                if number == kept:
                    bus.close()
                    shutil.copy(file, copy)
                bus.publish({"topic": keyed([number])})
                first.read(number + 1)
        bus.close()
        shutil.copy(copy, file)
        new = range(1000, 1000 + regrown)
        bus.publish({"topic": keyed(new)})
        with Follower(bus, ["topic"], first.stored) as second:
            second.until(lambda: new[-1] in second.values)
    ((_, reason, stored, resumed),) = second.gaps
    assert (reason, stored) == ("tail lost" if regrown >= 5 else "past the end", kept + 5)
    assert second.values == [*range(resumed, kept), *new]
    assert kept - resumed < 80 and second.repeats == 0


def test_a_cursor_notices_a_lost_tail_too(embedded_settings, tmp_path):
    file, copy = embedded_settings.data / "bus.sqlite", tmp_path / "copy"
    with closing(open_bus(embedded_settings)) as bus:
        bus.publish({"topic": keyed([0])})
        bus.close()
        shutil.copy(file, copy)
        bus.publish({"topic": keyed([1])})
        with closing(TopicReader(bus, "topic")) as first:
            assert len(first.read(10)) == 2
        bus.close()
        shutil.copy(copy, file)
        bus.publish({"topic": keyed([2, 3])})
        with closing(TopicReader(bus, "topic")) as second:
            second.seek(first.cursor)
            assert [record.value for record in second.read(10)] == [b"0", b"2", b"3"]


def test_a_store_that_went_back_is_reported(embedded_settings, caplog):
    with closing(open_bus(embedded_settings)) as bus, Follower(bus, ["topic"]) as follower:
        bus.publish({"topic": keyed(range(3))})
        follower.read(3)
        older = dict(follower.stored)
        bus.publish({"topic": keyed(range(3, 5))})
        follower.read(5)
        follower.step()
        assert caplog.messages == []
        follower.stored.update(older)
        follower.feed.rewind()
        assert (follower.read(7), follower.repeats) == ([0, 1, 2, 3, 3, 4, 4], 2)
    assert "gone back to an older state" in caplog.text


def test_a_trail_stays_short_and_always_has_a_record_near_any_depth():
    trail = ()
    for offset in range(20_000):
        trail = _extended(trail, Fingerprint(offset, 0, 0))
        assert len(trail) <= 9
        for lost in (1, 10, 100, 1000) if offset > 10_000 else ():
            assert any(lost <= offset - each.offset < 16 * lost for each in trail)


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
