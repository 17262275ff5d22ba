"""After an upgrade, the first command that needs a model makes it again."""

import json

import pytest
from msgspec.structs import replace

from support.training_site import Site
from tagloop.errors import TagloopError
from tagloop.registry.keys import MANIFEST, model_table
from tagloop.registry.manifest import encode_manifest
from tagloop_trainer.trainer import Trainer


@pytest.fixture
def outdated(run, history, store, store_settings):
    run("import", history, "--language", "french")
    site = Site(store, store_settings, "default")
    assert len(site.manifest.fit_history.fits) == 1
    site.old = replace(site.manifest, signature="an earlier release")
    site.put(model_table("default"), {MANIFEST: encode_manifest(site.old)})
    return site


def assert_upgraded(site, language):
    manifest = site.manifest
    assert manifest.signature != site.old.signature
    assert (manifest.language, manifest.questions) == (language, 60)
    assert manifest.fit_history.live not in ("default", site.old.fit_history.live)


@pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    "command", ["suggest --title dough", "models list", "import history.jsonl"]
)
def test_a_command_on_an_embedded_store_rebuilds_and_refits(run, outdated, command):
    run(*command.split())
    assert_upgraded(outdated, "french")


@pytest.mark.parametrize("store_settings", ["redis"], indirect=True)
def test_a_shared_store_is_left_to_its_trainer(run, outdated):
    with pytest.raises(TagloopError, match="another release"):
        run("suggest", "--title", "dough")
    with Trainer(outdated.store, outdated.settings) as trainer:
        while trainer.step(wait_for_refits=True):
            pass
    assert_upgraded(outdated, "english")
    assert json.loads(run("suggest", "--title", "dough yeast").stdout)["tags"] == ["bread"]
