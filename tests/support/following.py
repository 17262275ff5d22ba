"""Reading the bus in tests."""

import threading
from contextlib import closing, contextmanager, suppress

from tagloop.bus import Feed, TopicReader
from tagloop.bus.progress import StoreName
from tagloop.errors import UnavailableError
from testbed.waiting import wait_for


def keyed(numbers):
    return [(b"%d" % number, b"%d" % number) for number in numbers]


def read_all(bus, topic):
    records = []
    with closing(TopicReader(bus, topic)) as reader:
        ends = reader.ends()
        wait_for(
            lambda: records.extend(reader.read(0.1, 10_000)) or reader.reached(ends), interval=0
        )
    return records


class Follower:
    """A worker's use of a feed, with a dict for a store and numbers for events."""

    def __init__(self, bus, topics, stored=None):
        self.stored = {} if stored is None else stored
        self.feed = Feed(bus, topics, self.positions, lambda: StoreName("test", "a dict"))
        self.values = []
        self.gaps = []
        self.repeats = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.feed.close()

    def positions(self, partitions):
        return {each: self.stored[each] for each in partitions if each in self.stored}

    def step(self):
        with suppress(UnavailableError):
            for batch in self.feed.poll(0.1):
                if self.stored.get(batch.partition) != batch.expected:
                    self.feed.rewind()
                    continue
                self.stored[batch.partition] = batch.position
                self.values += [int(record.value) for record in batch.records]
                self.repeats += batch.repeats
                self.gaps += [batch.gap] if batch.gap else []

    def until(self, condition):
        wait_for(lambda: self.step() or condition(), interval=0)

    def read(self, total):
        self.until(lambda: len(self.values) >= total)
        return sorted(self.values)

    @contextmanager
    def in_background(self):
        stop = threading.Event()
        thread = threading.Thread(target=self.until, args=[stop.is_set])
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
