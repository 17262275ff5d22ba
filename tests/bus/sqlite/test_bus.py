"""What only the embedded bus does."""

import sqlite3
import time
from contextlib import closing

import pytest

from support.following import Follower, keyed, read_all
from tagloop.bus import Partition, Position, open_bus
from tagloop.errors import TagloopError
from tagloop.settings import Settings

DAY = 86_400


@pytest.fixture
def bus(embedded_settings):
    with closing(open_bus(embedded_settings)) as bus:
        yield bus


def kept(bus, topic):
    return [int(record.value) for record in read_all(bus, topic)]


def test_events_go_after_seven_days_but_never_unread_input(bus, embedded_settings):
    topics = embedded_settings.topics
    bus.publish({topics.questions: keyed(range(3)), topics.predictions: keyed(range(3))})
    with Follower(bus, [topics.questions]) as follower:
        follower.read(3)
    bus.publish({topics.questions: keyed([3]), topics.confirmations: keyed([4])})

    bus.prune(time.time() + 6.9 * DAY)
    assert [kept(bus, topic) for topic in topics[:3]] == [[0, 1, 2, 3], [4], [0, 1, 2]]
    bus.prune(time.time() + 7.1 * DAY)
    assert [kept(bus, topic) for topic in topics[:3]] == [[3], [4], []]

    partition = Partition(topics.questions, 0)
    behind = {partition: follower.stored[partition]._replace(offset=1)}
    with Follower(bus, [topics.questions], behind) as follower:
        assert follower.read(1) == [3]
    assert follower.gaps == [(partition, "aged out", 1, 3)]


def test_expired_text_leaves_the_file(bus, embedded_settings):
    bus.publish({"answers": [(None, b"a private matter " * 1000)]})
    bus.prune(time.time() + 8 * DAY)
    bus.close()
    files = embedded_settings.data.glob("bus.*")
    assert not any(b"private" in path.read_bytes() for path in files)


@pytest.mark.parametrize("same_file", [True, False])
def test_a_position_from_another_or_a_newer_file_starts_over(bus, same_file):
    bus.publish({"topic": keyed(range(3))})
    ((partition, extent),) = bus.extents(["topic"]).items()
    stored = Position(extent.topic_id, 9) if same_file else Position("other", 2)
    with Follower(bus, ["topic"], {partition: stored}) as follower:
        assert follower.read(3) == [0, 1, 2]
    assert follower.gaps[0].reason == ("past the end" if same_file else "topic recreated")


def test_a_member_that_stops_polling_loses_its_share(tmp_path):
    settings = Settings(data=tmp_path, group_timeout=0.5)
    with closing(open_bus(settings)) as bus, Follower(bus, ["topic"]) as frozen:
        frozen.step()
        bus.publish({"topic": keyed(range(3))})
        with Follower(bus, ["topic"]) as other:
            assert other.read(3) == [0, 1, 2]


def test_processes_that_start_together_share_a_new_folder(tagloop, embedded_settings, bus):
    (tagloop.folder / "lines").write_text("".join(f"{n}\n" for n in range(500)))
    senders = [
        tagloop.start("send", "questions", "lines", settings=embedded_settings) for _ in range(4)
    ]
    assert [sender.popen.wait() for sender in senders] == [0] * 4
    assert sorted(kept(bus, "tagloop.questions")) == sorted([*range(500)] * 4)


def test_a_newer_format_is_refused(bus, embedded_settings):
    embedded_settings.data.mkdir()
    with closing(sqlite3.connect(embedded_settings.data / "bus.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(TagloopError, match="format 2, from a newer tagloop"):
        bus.extents(["topic"])
