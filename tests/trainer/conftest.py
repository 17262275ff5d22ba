import pytest

from support.training_site import Site, made_up
from tagloop.registry.cache import ModelCache
from tagloop_trainer.trainer import Trainer


@pytest.fixture
def site(store, store_settings):
    return Site(store, store_settings)


@pytest.fixture
def trainer(site):
    with Trainer(site.store, site.settings) as trainer:
        yield trainer


@pytest.fixture
def trained(site, trainer):
    """A site with one snapshot, too small for a refit and large enough for a chain of deltas."""
    site.confirm(made_up(80))
    assert trainer.step()
    return site


@pytest.fixture
def models(store):
    return ModelCache(store)
