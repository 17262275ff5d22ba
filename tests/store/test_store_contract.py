"""What every store adapter must do. The `store` fixture runs each test on both."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tagloop.store import LAST, Table, Transaction

FRUIT = Table("shop", "fruit")
PRICES = Table("shop", "prices")
OTHER = Table("market", "fruit")
AWKWARD = ["a", "A", "a:b", "a%3Ab", "a:", "*", "{a}", "../a", "a b", "é", "'; --", "a:fruit"]


def put(store, table, values):
    transaction = Transaction()
    transaction.put(table, values)
    assert store.commit(transaction)


def test_values_come_back_in_the_order_asked(store):
    put(store, FRUIT, {"fig": b"\x00\xff", "é": b"2", "007": b"3"})
    assert store.get(FRUIT, ["é", "7", "fig", "007"]) == [b"2", None, b"\x00\xff", b"3"]
    assert store.get(FRUIT, []) == []
    assert store.get_many({OTHER: ["fig"], PRICES: [], FRUIT: ["é"]}) == {
        OTHER: [None],
        PRICES: [],
        FRUIT: [b"2"],
    }
    assert sorted(store.keys(FRUIT)) == ["007", "fig", "é"]


@pytest.mark.parametrize("expected", [{"fig": b"other"}, {"fig": None}, {"plum": b"1"}])
def test_a_failed_expectation_writes_nothing_anywhere(store, expected):
    put(store, FRUIT, {"fig": b"1"})
    transaction = Transaction()
    transaction.put(OTHER, {"pear": b"2"})
    transaction.remove(FRUIT, ["fig"])
    transaction.rank(PRICES, {"fig": 1})
    transaction.add(OTHER, "sold", 1)
    transaction.append(OTHER, b"x")
    transaction.expect(FRUIT, expected)
    assert not store.commit(transaction)
    assert store.get(FRUIT, ["fig"]) == [b"1"]
    assert (store.keys(OTHER), store.count(PRICES)) == ([], 0)


def test_a_large_commit_keeps_every_key_with_its_value(store):
    marks = ['"', "\\", "\0", ",", "\U0001f35e", "\u2028", "/"]
    values = {f"{marks[n % 7]}{n}": bytes([n % 256]) * (1 + n % 9) for n in range(9000)}
    scores = {key: (n - 4000) * 1.1e-7 for n, key in enumerate(values)}
    put(store, FRUIT, values)
    assert store.sizes({FRUIT: list(values)})[FRUIT] == list(map(len, values.values()))
    for last, holds in ((b"other", False), (values[key := next(reversed(values))], True)):
        transaction = Transaction()
        transaction.expect(FRUIT, values | {key: last, "absent": None})
        transaction.rank(PRICES, scores)
        assert store.commit(transaction) == holds
    assert store.get(FRUIT, list(values)) == list(values.values())
    assert store.lowest(PRICES, 9000) == list(scores.items())


def test_counters_and_appends(store):
    for value in (b"first", b"second"):
        transaction = Transaction()
        transaction.append(FRUIT, value)
        transaction.add(OTHER, "stock", -3)
        assert store.commit(transaction)
    assert store.get(FRUIT, [LAST, "1", "2"]) == [b"2", b"first", b"second"]
    assert store.get(OTHER, ["stock"]) == [b"-6"]


def test_an_index_is_ordered_by_score_then_key(store):
    transaction = Transaction()
    transaction.rank(PRICES, {"pear": 0.5, "fig": 0.5, "plum": 0.1234, "date": 9, "kiwi": 0})
    store.commit(transaction)
    transaction = Transaction()
    transaction.unrank(PRICES, ["kiwi", "date", "unknown"])
    transaction.rank(PRICES, {"date": 7})
    store.commit(transaction)
    assert store.lowest(PRICES, 9) == [("plum", 0.1234), ("fig", 0.5), ("pear", 0.5), ("date", 7)]
    assert store.lowest(PRICES, 1, skip=1) == [("fig", 0.5)]
    assert len(store.lowest(PRICES, 9, at_most=0.5)) == 3
    assert store.lowest(PRICES, 9, skip=1, at_least=0.5) == [("pear", 0.5), ("date", 7)]
    assert store.count(PRICES) == 4


def test_large_commits_and_scans(store):
    values = {str(number): b"%d" % number for number in range(35_000)}
    values["big"] = bytes(range(256)) * 20_000
    put(store, FRUIT, values)
    assert store.get(FRUIT, list(values)) == list(values.values())
    assert {key: value for page in store.scan(FRUIT) for key, value in page.items()} == values
    transaction = Transaction()
    transaction.expect(FRUIT, values)
    transaction.remove(FRUIT, values)
    assert store.commit(transaction)
    assert not any(store.scan(FRUIT))


def test_site_names_stay_apart_and_drop_alone(store):
    for site in AWKWARD:
        transaction = Transaction()
        transaction.put(Table(site, "fruit"), {"owner": site.encode()})
        transaction.rank(Table(site, "prices"), {site: 1})
        store.commit(transaction)
    for site in AWKWARD:
        assert store.get(Table(site, "fruit"), ["owner"]) == [site.encode()]
        assert store.lowest(Table(site, "prices"), 9) == [(site, 1)]
        transaction = Transaction()
        transaction.drop(site)
        store.commit(transaction)
        assert (store.keys(Table(site, "fruit")), store.count(Table(site, "prices"))) == ([], 0)


def test_racing_writers_lose_no_update(store):
    def increment(_):
        while True:
            (seen,) = store.get(FRUIT, ["n"])
            transaction = Transaction()
            transaction.expect(FRUIT, {"n": seen})
            transaction.put(FRUIT, {"n": b"%d" % (int(seen or 0) + 1)})
            if store.commit(transaction):
                return

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(100)))
    assert store.get(FRUIT, ["n"]) == [b"100"]


def test_an_empty_value_is_refused_since_it_would_read_as_absent():
    with pytest.raises(ValueError, match="empty"):
        Transaction().put(FRUIT, {"fig": b""})


def test_an_index_counts_its_keys_after_any_changes(store):
    generator, held = random.Random(0), set()
    for _ in range(200):
        transaction = Transaction()
        gone, new = ({str(generator.randrange(12)) for _ in range(4)} for _ in range(2))
        if generator.random() < 0.1:
            transaction.drop(PRICES.site)
            held.clear()
        transaction.unrank(PRICES, gone)
        transaction.rank(PRICES, dict.fromkeys(new, generator.random()))
        store.commit(transaction)
        held = held - gone | new
        assert store.count(PRICES) == len(held)
