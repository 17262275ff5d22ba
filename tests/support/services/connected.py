"""A connector, a worker and a trainer that a test steps by hand."""

from support.made_up import made_up_questions
from tagloop.ledger import Ledger, register_site
from tagloop.present_tags import read_present_tags
from tagloop.registry.stored_rules import change_rules
from tagloop_connector.client import Client
from tagloop_connector.connector import Connection, Connector
from tagloop_connector.people import Accounts

HISTORY = 120
BREAD, TEA = "Dough yeast crust loaf", "Oolong kettle steep leaves"
VAGUE = "Zebra quartz"


def add_history(site, count=HISTORY):
    """Two tags are enough, and each then has the record that it needs to be applied."""
    questions = made_up_questions(count * 6, most_tags=1)
    for question in [each for each in questions if each.tags[0] in ("bread", "tea")][:count]:
        site.open(question.title, question.tags, question.body)


class Connected:
    def __init__(self, site, loop):
        self.site = site
        self.loop = loop
        self.ledger = Ledger(loop.store, "default")
        self.waits = []
        self.connector = None

    def start(self, apply=True, make_service=None, **accounts):
        """Start a new connector, which has nothing but what the last one stored."""
        self.close()
        client = Client(self.site.url, lambda: self.site.token, self.waits.append)
        self.service = (make_service or self.site.service)(client)
        self.service.sweep_pages = 100
        connection = Connection(self.service, "default", apply, Accounts(**accounts))
        loop = self.loop
        self.connector = Connector(loop.settings, loop.store, loop.bus, connection, loop.fold)
        self.connector.start()
        self.connector.take_orders()
        return self

    def read(self):
        """Read the site, and have the worker answer."""
        self.connector.look_for_changes()
        self.connector.visit()
        self.loop.drain()

    def write(self):
        self.loop.drain()
        self.connector.take_orders()
        self.connector.visit()
        self.loop.drain()

    def run(self):
        self.connector.take_orders()
        self.read()
        self.write()

    def close(self):
        if self.connector:
            self.connector.close()

    def entry(self, id):
        return self.ledger.get([str(id)])[0]

    def learned(self, id):
        return set(self.entry(id).tags)

    def shown(self, id):
        return read_present_tags(self.loop.store, "default", [str(id)])[0]

    def change_rules(self, edit):
        register_site(self.loop.store, "default", 10)
        change_rules(self.loop.store, "default", edit)

    def decide(self, id, key, tags, **fields):
        """Publish what the console does for a moderator who saw the present tags."""
        shown = self.shown(id)
        change = {"added": [*{*tags} - {*shown}], "removed": [*{*shown} - {*tags}]}
        event = {"id": id, "tags": tags, "source": "console", "decision": key, "shown": shown}
        self.loop.send("confirmations", event | change | fields)
