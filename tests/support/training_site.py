"""A site that tests write to as a worker would, with made-up questions."""

import itertools
import random
from collections import Counter

from support.changes import change_of
from tagloop.ledger import Ledger, register_site
from tagloop.questions import Question
from tagloop.registry.blobs import blobs_table, expand_chunk
from tagloop.registry.manifest import read_manifest
from tagloop.store import Table, Transaction
from tagloop_trainer.admin.verify import verify

TABLES = ("model", "model-parts", "log", "log-marks", "questions", "counters")
TOPICS = {
    "bread": "dough yeast flour crust knead loaf oven",
    "coffee": "espresso grind roast bean brew filter crema",
    "eggs": "yolk boil poach shell omelette whisk scramble",
    "fish": "salmon fillet scale trout smoke cod bone",
    "rice": "basmati sticky grain steam risotto rinse cooker",
}
FILLER = [
    "how",
    "why",
    "best",
    "long",
    "keep",
    "make",
    "home",
    "good",
    "time",
    "store",
    "cheap",
    "quick",
    "old",
    "fresh",
]


def made_up(count, seed=0):
    rng = random.Random(seed)
    questions = []
    for number in range(count):
        tags = rng.sample(sorted(TOPICS), rng.choice([1, 1, 2]))
        words = [word for tag in tags for word in rng.sample(TOPICS[tag].split(), 2)]
        title = " ".join([*words, *rng.sample(FILLER, 2), f"q{seed}x{number}"])
        questions.append(Question(title, " ".join(rng.sample(FILLER, 5) + words[:1]), tuple(tags)))
    return questions


class Site:
    def __init__(self, store, settings, name="cooking"):
        self.store, self.settings, self.name = store, settings, name
        self.ledger = Ledger(store, name)
        self._clock = itertools.count(1_700_000_000_000_000)
        self._ids = itertools.count()
        register_site(store, name, 1000)

    def change(self, id, **fields):
        self.ledger.apply([self._change(id, **fields)])

    def confirm(self, questions):
        changes = [self._change(str(next(self._ids)), **q.given()) for q in questions]
        self.ledger.apply(changes)
        return [change.id for change in changes]

    def _change(self, id, **fields):
        return change_of(id, (next(self._clock), 0, 0, 0, 0), **fields)

    @property
    def manifest(self):
        return read_manifest(self.store, self.name)

    def problems(self):
        return verify(self.store, self.settings, self.name, lambda _: None).problems

    def parts(self):
        """Expanded, so that a test can look for a question's traces in them."""
        pages = self.store.scan(blobs_table(self.name))
        return {key: expand_chunk(value) for page in pages for key, value in page.items()}

    def owners(self):
        return {key.partition("/")[0] for key in self.parts()}

    def damage(self, key):
        stored = bytearray(*self.store.get(blobs_table(self.name), [key]))
        stored[len(stored) // 2] ^= 1
        self.put(blobs_table(self.name), {key: bytes(stored)})

    def put(self, table, values):
        transaction = Transaction()
        transaction.put(table, values)
        assert self.store.commit(transaction)

    def tag_counts(self, synonyms=None):
        """By a plain count of the ledger."""
        counts = Counter()
        for question in self.ledger.history(10**6).values():
            tags = set()
            for tag in question.tags:
                while tag in (synonyms or {}):
                    tag = synonyms[tag]
                tags.add(tag)
            counts.update(tags)
        return dict(counts)


def copy_of(site):
    tables = [Table(site.name, name) for name in TABLES]
    return {t: {k: v for page in site.store.scan(t) for k, v in page.items()} for t in tables}


def restore(site, copy):
    transaction = Transaction()
    transaction.drop(site.name)
    for table, values in copy.items():
        transaction.put(table, values)
    assert site.store.commit(transaction)


def suggested(loaded, title):
    return loaded.model.predict([Question(title)], 5).predictions()[0].ranked


class Faulty:
    """A store that calls `before_commit` or `before_read`, which may raise, before each."""

    def __init__(self, store, before_commit=None, before_read=None):
        self._store = store
        self.before_commit, self.before_read = before_commit, before_read

    def commit(self, transaction):
        if self.before_commit:
            self.before_commit(transaction)
        return self._store.commit(transaction)

    def get(self, table, keys):
        if self.before_read:
            self.before_read(table)
        return self._store.get(table, keys)

    def get_many(self, keys):
        return {table: self.get(table, wanted) for table, wanted in keys.items()}

    def __getattr__(self, name):
        return getattr(self._store, name)
