"""Any order of events, in any batches, gives one ledger, and counts equal to one pass over it."""

import itertools
import random

import pytest

from support.changes import change_of
from tagloop.ledger import START, Ledger, import_stamp, register_site
from tagloop.ledger.entry import UNKNOWN, decode_entry, encode_entry, merge
from tagloop.methods import live_method
from tagloop.questions import Question
from tagloop.store import Transaction

WORDS = [
    "bread",
    "yeast",
    "oven",
    "rice",
    "curry",
    "steak",
    "knife",
    "pan",
    "égg",
    "寿司",
    "c++",
    "<b>salt</b>",
]
TAGS = ["baking", "asian", "meat", "tools", "good first issue"]


def random_changes(rng, count, ids):
    def text():
        return " ".join(rng.sample(WORDS, rng.randint(0, 4))) if rng.random() < 0.6 else None

    changes = []
    for offset in range(count):
        tags = tuple(rng.sample(TAGS, rng.randint(0, 3))) if rng.random() < 0.5 else None
        # Few distinct times, so that ties are common.
        stamp = (rng.randrange(4), rng.randrange(2), rng.randrange(2), offset, rng.randrange(2))
        deleted = rng.random() < 0.02
        changes.append(change_of(str(rng.randrange(ids)), stamp, text(), text(), tags, deleted))
    return changes


def oracle(changes):
    """The confirmed questions, by playing every change once in the order of its stamp."""
    fields = {}
    for change in sorted(changes, key=lambda change: change.stamp):
        fields.setdefault(change.id, {}).update(change.fields())
    deleted = {change.id for change in changes if change.deleted}
    return {
        id: Question(known.get("title", ""), known.get("body", ""), known["tags"])
        for id, known in fields.items()
        if id not in deleted and known.get("tags") and ("title" in known or "body" in known)
    }


def shuffled_batches(rng, changes):
    delivered = changes + rng.sample(changes, len(changes) // 3)
    rng.shuffle(delivered)
    while delivered:
        size = rng.choice([1, 2, 7, 40])
        yield delivered[:size]
        delivered = delivered[size:]


def new_ledger(store, site):
    register_site(store, site, 100)
    return Ledger(store, site)


def questions_of(pages):
    rows = [(id, entry.question()) for page in pages for id, entry in page if entry.confirmed]
    assert len(rows) == len(dict(rows)), "an id came twice"
    return dict(rows)


@pytest.mark.parametrize("seed", range(8))
def test_any_delivery_gives_the_same_ledger_and_counts(store, seed):
    rng = random.Random(seed)
    changes = random_changes(rng, 200, ids=30)
    expected = oracle(changes)
    method = live_method()
    recount = method.load_counts(None)
    recount.fold([], list(expected.values()))
    stored = []
    for site in ("one", "two"):
        ledger = new_ledger(store, site)
        counts, position = method.load_counts(None), START
        for batch in shuffled_batches(rng, changes):
            ledger.apply(batch)
            if rng.random() < 0.3:
                position = fold(counts, ledger, position)
        assert fold(counts, ledger, position) == ledger.log.head()
        assert questions_of(ledger.entries()) == expected
        assert counts.differences(recount) == []
        entries = dict(itertools.chain.from_iterable(ledger.entries()))
        assert ledger.totals()[:3] == (
            len(expected),
            sum(bool(entry.text and not entry.tags) for entry in entries.values()),
            sum(bool(entry.tags and not entry.text) for entry in entries.values()),
        )
        stored.append(entries)
    assert stored[0] == stored[1]


def fold(counts, ledger, position):
    updates, position = ledger.log.read(position)
    removed = [update.old.question() for update in updates if update.old]
    counts.fold(removed, [update.new.question() for update in updates if update.new])
    return position


@pytest.mark.parametrize("seed", range(3))
def test_the_ledger_at_a_position_is_read_under_traffic(store, seed):
    rng = random.Random(seed)
    ledger = new_ledger(store, "busy")
    earlier = random_changes(rng, 9000, ids=5000)  # several pages
    ledger.apply(earlier)
    position = ledger.log.head()
    turns = itertools.count(10)

    def traffic():
        later = random_changes(rng, 300, ids=6000)
        turn = next(turns)
        for change in later:
            change.stamp = (turn, *change.stamp[1:])
        ledger.apply(later)

    traffic()
    pages = []
    for page in ledger.as_of(position):
        pages.append(page)
        if len(pages) % 2 and len(pages) < 12:
            traffic()
            writes, _ = ledger.expire(before=float("inf"), limit=200)
            commit(ledger, writes)
            assert not ledger.log.trim(ledger.log.head())
    assert questions_of(pages) == oracle(earlier) != questions_of(ledger.entries())


def commit(ledger, writes):
    transaction = Transaction()
    writes.write(transaction, 0)
    assert ledger.store.commit(transaction)


@pytest.mark.parametrize("seed", range(20))
def test_an_entry_survives_encoding(seed):
    rng = random.Random(seed)
    entry = UNKNOWN
    for change in [change_of("1", import_stamp(None, 1, 0), "t", "b"), *random_changes(rng, 20, 1)]:
        entry = merge(entry, change)
        assert decode_entry(encode_entry(entry)) == entry
