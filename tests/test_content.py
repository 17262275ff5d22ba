"""Every field of `Content` survives every path. A new field is tested here without any edit."""

from contextlib import closing

import orjson
import pytest

from support.stepped import SteppedLoop
from tagloop.events import confirmation_from, decode_confirmation, encode_event
from tagloop.histories import History
from tagloop.ledger import Ledger
from tagloop.methods.default.model import DefaultModel
from tagloop.questions import CONTENT_FIELDS, Content, Question
from tagloop.rules import Rules
from tagloop.settings import Settings
from tagloop.store import open_store
from tagloop_cli.replaying import replay
from tagloop_console.schemas import SCHEMAS
from tagloop_trainer.admin.backup import backup_lines
from tagloop_trainer.admin.importing import Import

FIELDS = {name: f"https://example.org/{name}" for name in CONTENT_FIELDS}
EVENT = {"id": "1", **FIELDS, "tags": ["bread"], "at": 1000}
QUESTION = Question(**FIELDS, tags=("bread",))


@pytest.fixture
def loop(tmp_path):
    with (
        closing(open_store(Settings(data=tmp_path))) as store,
        closing(SteppedLoop(store, tmp_path / "bus")) as loop,
    ):
        yield loop


@pytest.fixture
def history(tmp_path):
    def write(*lines):
        (tmp_path / "history.jsonl").write_bytes(b"\n".join(map(orjson.dumps, lines)))
        return History(tmp_path / "history.jsonl")

    return write


def stored(store, site="default"):
    return Ledger(store, site).get(["1"])[0].question()


def imported(store, history):
    loading = Import(Ledger(store, "copy"), [history])
    loading.check(False, lambda _: None)
    loading.apply(False, 10, lambda _: None)
    return Ledger(store, "copy")


def test_an_event_is_decoded_encoded_and_described_whole():
    confirmation = decode_confirmation(encode_event(confirmation_from(EVENT, 0)), 0)
    assert confirmation.content == Content(**FIELDS)
    assert SCHEMAS["Question"]["properties"].keys() >= FIELDS.keys()


def test_events_reach_the_ledger_the_counts_and_the_model(loop, monkeypatch):
    loop.confirm(EVENT)
    assert stored(loop.store) == QUESTION
    (counted,) = Rules().add_synonym("bread", "loaf").counted([stored(loop.store)])
    assert counted == Question(**FIELDS, tags=("loaf",))
    loop.fold()
    asked, predict = [], DefaultModel.predict

    def spy(model, questions, *rest, **options):
        asked.extend(questions)
        return predict(model, questions, *rest, **options)

    monkeypatch.setattr(DefaultModel, "predict", spy)
    loop.ask({"id": "2", **FIELDS})
    assert asked[-1].given() == FIELDS


@pytest.mark.parametrize("name", CONTENT_FIELDS)
def test_each_field_keeps_its_own_latest_value_also_through_a_backup(loop, history, name):
    edit = {name: "https://example.org/edited"}
    loop.confirm({"id": "1", **edit, "tags": [], "automatic": True, "at": 2000}, EVENT)
    assert stored(loop.store) == Question(**FIELDS | edit, tags=("bread",))
    lines = [line for lines in backup_lines(Ledger(loop.store, "default")) for line in lines]
    (entry,) = imported(loop.store, history(*lines)).get(["1"])
    assert entry.question() == stored(loop.store)
    times = {field: stamp[0] / 1e6 for field, stamp in entry.stamps().items()}
    assert times == dict.fromkeys([*FIELDS, "tags"], 1000) | {name: 2000}


def test_a_history_is_imported_and_replayed_whole(loop, history, tmp_path):
    imported(loop.store, history(EVENT))
    assert stored(loop.store, "copy") == QUESTION
    settings = Settings(data=tmp_path / "replayed")
    list(replay(settings, list(history(EVENT)), keep=True))
    with closing(open_store(settings)) as store:
        assert stored(store) == QUESTION
