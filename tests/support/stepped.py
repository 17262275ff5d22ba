"""A worker and a trainer that a test steps by hand, on any bus and store."""

from contextlib import ExitStack, closing

import orjson

from tagloop.bus import TopicReader, lag, open_bus
from tagloop.offsets import Offsets
from tagloop.settings import Settings
from tagloop.status import site_status
from tagloop_trainer.trainer import Trainer
from tagloop_worker.worker import Worker


def in_review(ledger):
    """The entries in the review index by id, least sure first."""
    ids = [id for id, _ in ledger.store.lowest(ledger.tables.review, 1000)]
    return dict(zip(ids, ledger.get(ids), strict=True))


class SteppedLoop:
    def __init__(self, store, folder, **settings):
        self.settings = Settings(data=folder, **settings)
        self.store = store
        stack = ExitStack()
        self.close = stack.close
        self.bus = stack.enter_context(closing(open_bus(self.settings, scratch=True)))
        self.bus.create_topics(self.settings.topics)
        worker = Worker(self.settings, self.bus, store, grouped=False)
        self.worker = stack.enter_context(closing(worker))
        self.trainer = stack.enter_context(Trainer(store, self.settings))

    def send(self, topic, *events):
        values = [orjson.dumps(event) if isinstance(event, dict) else event for event in events]
        self.bus.publish({self.settings.topics.resolve(topic): [(None, v) for v in values]})

    def drain(self):
        while self.worker.step(timeout=0):
            pass
        offsets, inputs = Offsets(self.store), self.settings.topics.inputs
        while self.settings.kafka and any(lag(self.bus, inputs, offsets.stored).values()):
            self.worker.step(timeout=0.05)

    def ask(self, *events):
        self.send("questions", *events)
        self.drain()

    def confirm(self, *events):
        self.send("confirmations", *events)
        self.drain()

    def fold(self):
        self.trainer.step(wait_for_refits=True)
        self.worker.models.refresh(wait=True)

    def read(self, topic):
        """Every event that the topic has had."""
        with closing(TopicReader(self.bus, self.settings.topics.resolve(topic))) as reader:
            return [orjson.loads(record.value) for record in reader.read(0, 100_000)]

    def status(self, site="default"):
        return site_status(self.settings, self.store, site)
