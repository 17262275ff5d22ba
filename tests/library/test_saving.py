import json
import pickle
import random
import zipfile
from pathlib import Path

import pytest

from support.made_up import made_up_questions
from tagloop import Rules, Tagger, TagloopError
from tagloop.library import saving

HISTORY, ASKED = made_up_questions(400), made_up_questions(50, seed=2)
# Never write this file again: every later release must read it as it is.
FORMAT_1 = Path(__file__).parent / "format-1.tagger"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "site.tagger"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == member else content)


def describe(path, **fields):
    rewrite(path, "tagger.json", lambda content: json.dumps(json.loads(content) | fields))


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": Rules().block("t*").add_synonym("rice", "Grains"), "max_tags": 1},
        {"method": "nb", "language": "none"},
        {"method": "svm", "count": 2},
    ],
)
def test_a_loaded_tagger_answers_as_the_saved_one(path, settings):
    tagger = Tagger.train(HISTORY, **settings)
    tagger.save(path)
    assert Tagger.load(path).suggest(ASKED) == tagger.suggest(ASKED)


def test_a_loaded_tagger_goes_on_as_the_saved_one(path):
    tagger = Tagger()
    for step in (
        lambda each: each.learn(HISTORY[:380]),
        lambda each: each.refit(),
        lambda each: each.learn([*HISTORY[380:390], ("Odd \ud800 ferment", "New")]),
        lambda each: each.learn(HISTORY[390:]),
        lambda each: each.forget(HISTORY[:5]),
    ):
        tagger.save(path)
        loaded = Tagger.load(path)
        step(tagger)
        step(loaded)
        assert loaded.suggest(ASKED) == tagger.suggest(ASKED)


def test_a_forgotten_question_leaves_the_file(path):
    tagger, secret = Tagger.train(HISTORY), [("Zanzibar", "xylophone")]
    tagger.learn(secret)
    tagger.forget(secret)
    tagger.save(path)
    assert b"Zanzibar" not in path.read_bytes() and b"xylophone" not in path.read_bytes()


def test_a_file_of_the_first_format_loads():
    tagger = Tagger.load(FORMAT_1)
    assert (tagger.questions, tagger.max_tags, tagger.tags) == (4, 2, ["Bread", "eggs"])
    assert tagger.suggest([{"Betreff": "Runny yolk"}])[0].tags == ["eggs"]
    tagger.forget([("Flat loaf", ["Bread", "needs-triage"])])


def test_a_file_of_another_release_is_rebuilt_without_its_arrays(path):
    tagger = Tagger.train(HISTORY)
    tagger.save(path)
    describe(path, signature="default/older")
    rewrite(path, "arrays/counts", lambda _: b"in another form")
    assert Tagger.load(path).suggest(ASKED) == tagger.suggest(ASKED)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format": 2}, "upgrade tagloop"),
        ({"questions": 3}, "questions are missing"),
        ({"max_tags": "many"}, "damaged"),
        ({"method": "os.system"}, "unknown method"),
        ({"deltas": 10**9}, "damaged"),
        ({"rules": {"ignored": ["tea"]}}, "counts are not those of its questions"),
    ],
)
def test_an_unsound_description_is_refused(path, fields, cause):
    Tagger.train(HISTORY[:40]).save(path)
    describe(path, **fields)
    with pytest.raises(TagloopError, match=f"site.tagger: .*{cause}"):
        Tagger.load(path)


def test_damage_is_refused_or_harmless(path):
    tagger, generator = Tagger.train(HISTORY[:10]), random.Random(0)
    tagger.save(path)
    whole, refused = path.read_bytes(), 0
    for content in (b"", pickle.dumps(tagger), whole[:-30]):
        path.write_bytes(content)
        with pytest.raises(TagloopError, match="not a saved tagger"):
            Tagger.load(path)
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[generator.randrange(-generator.choice([400, len(whole)]), 0)] ^= (
            1 << generator.randrange(8)
        )
        path.write_bytes(damaged)
        try:
            assert Tagger.load(path).suggest(ASKED) == tagger.suggest(ASKED)
        except TagloopError:
            refused += 1
    assert refused > 150


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError("No space left on device")

    Tagger.train(HISTORY[:10]).save(path)
    monkeypatch.setattr(saving, "serialize", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        Tagger.train(HISTORY[:20]).save(path)
    assert Tagger.load(path).questions == 10 and list(path.parent.iterdir()) == [path]
