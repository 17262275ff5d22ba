import msgspec
import pytest
from msgspec.structs import astuple

from support.changes import change_of
from tagloop.errors import InputError
from tagloop.ledger import (
    START,
    UNKNOWN,
    Ledger,
    LogGapError,
    delete_site,
    import_stamp,
    list_sites,
    register_site,
)
from tagloop.ledger.entry import Entry, decode_entry, encode_entry
from tagloop.ledger.quality import WINDOW, Scoreboard, Scored
from tagloop.questions import Question
from tagloop.store import Transaction


@pytest.fixture
def ledger(store):
    register_site(store, "cooking", 10)
    return Ledger(store, "cooking")


def live(at, offset=0):
    return (at, 0, 0, offset, 0)


def confirm(ledger, id, at=1):
    ledger.apply([change_of(id, live(at), f"title {id}", "", ("bread",))])
    return ledger.log.head()


def test_on_a_tie_a_live_event_beats_an_import_and_a_later_import_an_earlier(ledger):
    first, second = ledger.next_import_number(), ledger.next_import_number()
    ledger.apply([change_of("1", live(5), tags=("live",))])
    ledger.apply([change_of(id, import_stamp(5, second, 0), "new", "", ("second",)) for id in "12"])
    ledger.apply([change_of(id, import_stamp(5, first, 9), "old", "", ("first",)) for id in "12"])
    assert [entry.question() for entry in ledger.get(["1", "2"])] == [
        Question("new", "", ("live",)),
        Question("new", "", ("second",)),
    ]


def test_importing_twice_changes_nothing_and_keeps_file_order(ledger):
    ids = ["9", "10", "1", "b", "a"]
    confirm(ledger, "live", at=0)
    for _ in range(2):
        number = ledger.next_import_number()
        rows = [
            change_of(id, import_stamp(None, number, row), id, "", ("x",))
            for row, id in enumerate(ids)
        ]
        writes = ledger.apply(rows)
    assert writes.entries == writes.before
    assert ledger.log.head().updates == 6
    assert [row.title for row in ledger.history(10).values()] == [*ids, "title live"]
    assert [row.title for row in ledger.history(2).values()] == ["a", "title live"]


def test_a_dry_run_stores_nothing(ledger):
    writes = ledger.apply([change_of("1", live(1), "t", "", ("x",))], dry_run=True)
    assert writes.entries["1"].confirmed
    assert ledger.get(["1"]) == [UNKNOWN]


def test_expiry_forgets_text_but_not_that_tags_were_withdrawn(ledger):
    confirm(ledger, "kept")
    confirm(ledger, "withdrawn")
    ledger.apply(
        [
            change_of("withdrawn", live(2), tags=()),
            change_of("unanswered", live(1), "t"),
            change_of("waiting", live(1), tags=("x",)),
        ]
    )
    assert ledger.expire(before=0)[0].entries == {}
    writes, waited = ledger.expire(before=float("inf"))
    transaction = Transaction()
    writes.write(transaction, 0)
    assert ledger.store.commit(transaction)
    assert [id for id, _ in waited] == ["waiting"]
    assert sorted(ledger.store.keys(ledger.tables.questions)) == ["kept", "withdrawn"]
    assert not ledger.get(["withdrawn"])[0].text
    confirm(ledger, "withdrawn")  # the old confirmation again
    assert ledger.totals() == (1, 1, 0, 0)


def test_the_log_is_read_in_whole_batches_and_trimmed(ledger):
    positions = [confirm(ledger, str(number)) for number in range(30)]
    updates, end = ledger.log.read(positions[4], limit=12)
    assert [update.id for update in updates] == [str(number) for number in range(5, 17)]
    assert end == positions[16]
    assert ledger.log.unfolded(end) == 13
    assert ledger.log.trim(end)
    assert ledger.log.read(end)[1] == positions[-1]
    for gone in (START, positions[15]):
        with pytest.raises(LogGapError):
            ledger.log.read(gone)
    assert ledger.log.trim(positions[-1])
    assert ledger.log.read(positions[-1]) == ([], ledger.log.head())


def test_a_position_from_another_history_is_noticed(ledger):
    lost = confirm(ledger, "1")
    delete_site(ledger.store, "cooking")
    register_site(ledger.store, "cooking", 10)
    assert confirm(ledger, "2").batch == lost.batch
    with pytest.raises(LogGapError):
        ledger.log.read(lost)
    transaction = Transaction()
    ledger.log.require(transaction, lost)
    assert not ledger.store.commit(transaction)
    assert not ledger.log.trim(lost)
    assert [update.id for update in ledger.log.read(START)[0]] == ["2"]


def test_sites_are_limited_and_deleting_one_makes_room(store):
    token = register_site(store, "a", 2)
    register_site(store, "b", 2)
    assert register_site(store, "a", 2) == token
    with pytest.raises(InputError, match="limit of 2 sites"):
        register_site(store, "c", 2)
    delete_site(store, "a")
    register_site(store, "c", 2)
    assert list_sites(store) == ["b", "c"]
    with pytest.raises(InputError, match="unknown site 'a'"):
        Ledger(store, "a").apply([change_of("1", live(1), "t")])


def test_quality_rolls_and_is_the_same_after_compaction(store):
    scoreboard = Scoreboard(store, "cooking")
    assert scoreboard.read().f1 is None
    wrong = Scored((["rice"], [0.95]), ("bread",))
    half_right = Scored((["bread", "oven"], [0.9, 0.5]), ("bread",))
    unsure = Scored((["bread"], [0.4]), ("bread",))
    for batch in ([wrong] * 1500, [half_right] * (WINDOW // 2), [unsure] * (WINDOW // 2)):
        transaction = Transaction()
        scoreboard.record(transaction, batch)
        store.commit(transaction)
        before = scoreboard.read(0.9)
        scoreboard.compact()
        assert scoreboard.read(0.9) == before
    assert before[:5] == (2500, WINDOW, 0.8333, 0.75, 1.0)
    assert before.worst_tags == [("oven", 0.0, 0, 500)]
    assert before.auto == (0.9, 1.0, 0.5, 500)
    assert (before.curve[0], before.curve[-1]) == ((40, 0.0), (2500, 1.0))


def test_an_entry_has_the_bytes_of_format_1_and_can_grow():
    entry = Entry(b"text", ("x",), live(1), live(1), live(2), False, (["x"], [0.5]), 0.5)
    stored = [b"text", ["x"], [*live(1)], True, [*live(2)], False, [["x"], [0.5]], 0.5]
    assert msgspec.msgpack.decode(encode_entry(entry))[:8] == stored
    assert decode_entry(msgspec.msgpack.encode(stored)) == entry
    assert decode_entry(msgspec.msgpack.encode(stored[:5])) == Entry(*astuple(entry)[:5])
