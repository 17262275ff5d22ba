"""A trainer on a site with the real encoder."""

import logging

import pytest

from support.help_desk import ASKED, ENCODER, HISTORY, encoder_folder
from support.training_site import Site, made_up, suggested
from tagloop.encoders.vectors import SiteVectors
from tagloop.errors import EncoderError
from tagloop.questions import Question
from tagloop.registry.cache import ModelCache
from tagloop.registry.keys import WANT_REBUILD, WANT_REFIT, WANT_SNAPSHOT, ask
from tagloop.registry.live_model import _warn_of_other_encoder
from tagloop.settings import Settings
from tagloop_trainer import encoding
from tagloop_trainer.admin.sync import sync
from tagloop_trainer.trainer import Trainer

pytestmark = pytest.mark.slow
PLAIN, WITH_ENCODER = Settings(), Settings(encoder=ENCODER)


@pytest.fixture
def desk(store):
    site = Site(store, WITH_ENCODER, "desk")
    site.ids = site.confirm(HISTORY)
    return site


@pytest.fixture
def encoded(monkeypatch):
    """The titles that go to the encoder, but for tags' names, which are single words."""
    titles, encode = [], SiteVectors._encode

    def noting(self, question):
        titles.extend([question.title] * (" " in question.title))
        return encode(self, question)

    monkeypatch.setattr(SiteVectors, "_encode", noting)
    return titles


def test_a_text_is_encoded_once_through_retags_restarts_refits_and_rebuilds(desk, store, encoded):
    desk.confirm(made_up(50))
    sync(store, WITH_ENCODER, "desk")
    desk.change(desk.ids[0], tags=("access",))
    sync(store, WITH_ENCODER, "desk")
    ask(store, "desk", [WANT_REBUILD, WANT_REFIT])
    assert sync(store, WITH_ENCODER, "desk").fit_history.fits
    assert len(encoded) == len(set(encoded)) == len(HISTORY) + 50
    assert desk.problems() == []


def test_verify_finds_vectors_that_are_not_their_texts(desk, store, monkeypatch):
    encode = SiteVectors._encode
    with monkeypatch.context() as patch:
        patch.setattr(SiteVectors, "_encode", lambda self, each: encode(self, each)[::-1])
        sync(store, WITH_ENCODER, "desk")
    assert desk.problems() == ["9 of 9 vectors are not those of their texts"]


def test_a_deletion_erases_the_vector_from_the_store(desk, store):
    vector = SiteVectors(ENCODER).asked(HISTORY[:1]).tobytes()

    def is_stored():
        return any(vector in part for part in desk.parts().values())

    sync(store, WITH_ENCODER, "desk")
    assert is_stored()
    desk.change(desk.ids[0], deleted=True)
    ask(store, "desk", [WANT_SNAPSHOT])
    sync(store, WITH_ENCODER, "desk")
    assert not is_stored()
    assert desk.problems() == []


def test_turning_it_on_goes_in_slices_that_survive_a_restart_while_the_old_model_learns(
    desk, store, encoded, monkeypatch, caplog
):
    monkeypatch.setattr(encoding, "SLICE_SECONDS", 0)  # one question in each turn
    caplog.set_level(logging.INFO)
    sync(store, PLAIN, "desk")
    other, settings = Site(store, PLAIN), Settings(sites={"desk": {"encoder": ENCODER}})
    other.confirm(made_up(5))
    with Trainer(store, settings) as trainer:
        trainer.step()
        assert other.manifest.questions == 5
        desk.confirm([Question("Cracked screen", "", ("repair",))])
        for _ in range(4):
            trainer.step()
    assert desk.manifest.encoder is None
    assert suggested(ModelCache(store).get("desk"), "Cracked screen")[0] == "repair"
    assert "encoded 1 of 9 questions" in caplog.text
    assert encoding.SLICES in desk.owners()
    with Trainer(store, settings) as trainer:
        for _ in range(12):
            trainer.step()
    assert sorted(encoded) == sorted([*(each.title for each in HISTORY), "Cracked screen"])
    assert encoding.SLICES not in desk.owners()
    live = ModelCache(store).get("desk")
    assert [suggested(live, title)[0] for title in ASKED] == [*ASKED.values()]


def test_a_large_backlog_is_encoded_before_it_is_folded(desk, store, monkeypatch):
    monkeypatch.setattr(encoding, "FEW_UPDATES", 2)
    with Trainer(store, WITH_ENCODER) as trainer:
        trainer.step()
        monkeypatch.setattr(encoding, "SLICE_SECONDS", 0)
        desk.confirm(made_up(4))
        assert [trainer.step() for _ in range(5)] == [False] * 4 + [True]
    assert desk.manifest.questions == len(HISTORY) + 4


def test_an_encoder_that_cannot_be_loaded_is_an_error_and_no_plain_model(desk, store, tmp_path):
    with pytest.raises(EncoderError, match="cannot be loaded"):
        sync(store, Settings(encoder=str(tmp_path / "missing")), "desk")
    assert desk.manifest is None


def test_a_role_with_other_weights_says_so(desk, store, tmp_path, monkeypatch):
    sync(store, Settings(encoder=encoder_folder(tmp_path / "own", other_weights=True)), "desk")
    monkeypatch.setattr("tagloop.encoders.loading._loaded", {})
    (tmp_path / "own").rename(tmp_path / "elsewhere")
    models = ModelCache(store, WITH_ENCODER)
    assert models.get("desk") is None
    assert "'minilm' has other weights here" in models.failure("desk")
    assert ModelCache(store, Settings(encoder=str(tmp_path / "elsewhere"))).get("desk")


def test_a_role_says_once_that_the_model_lacks_its_encoder(store, caplog):
    _warn_of_other_encoder.cache_clear()
    Site(store, PLAIN, "behind").confirm(HISTORY)
    sync(store, PLAIN, "behind")
    assert all(ModelCache(store, WITH_ENCODER).get("behind") for _ in range(2))
    assert caplog.text.count("the encoder 'minilm' is set here, but the model has none") == 1
