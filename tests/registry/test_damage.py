"""Arrays that pass every checksum and are still no model harm no other site, and are mended."""

from contextlib import closing

import numpy as np
import pytest

from support.stepped import SteppedLoop
from support.training_site import Site, made_up
from tagloop.registry.blobs import blobs_table
from tagloop.registry.keys import WANT_REBUILD, ask
from tagloop.registry.serialization import deserialize, serialize
from tagloop_trainer.trainer import Trainer


def too_large(arrays):
    return {
        name: np.full_like(array, np.nan if array.dtype.kind == "f" else np.iinfo(array.dtype).max)
        for name, array in arrays.items()
    }


def spoil(site, key, change):
    name = key if "changes" in key else key.rpartition("/")[0]
    arrays, notes = deserialize(name, [site.parts()[key]])
    (chunk,) = serialize(name, change(arrays), notes)
    site.put(blobs_table(site.name), {key: chunk})


@pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize("change", [too_large, lambda arrays: dict(list(arrays.items())[1:])])
@pytest.mark.parametrize(
    "key",
    [
        "{snapshot}/served/0",
        "{snapshot}/served-changes/0",
        "{snapshot}/counts/0",
        "{snapshot}/counts-changes/0",
        "{fit}/fit/0",
        "{fallback}/served/0",
    ],
)
def test_one_spoiled_site_harms_no_other(store, store_settings, tmp_path, key, change):
    sites = spoiled, healthy = [Site(store, store_settings, name) for name in ("spoiled", "other")]
    with Trainer(store, store_settings) as trainer:
        for seed, count in enumerate([100, 11, 1]):
            for site in sites:
                site.confirm(made_up(count, seed))
            trainer.step(wait_for_refits=True)
    manifest = spoiled.manifest
    owners = {"snapshot": manifest.chain.snapshot, "fallback": manifest.fallback.snapshot}
    spoil(spoiled, key.format(fit=manifest.fit_history.live, **owners), change)
    assert spoiled.problems()
    assert healthy.problems() == []

    with closing(SteppedLoop(store, tmp_path / "bus")) as loop:
        loop.ask(*({"site": site.name, "id": "new", "title": "dough yeast"} for site in sites))
        answers = {event["site"]: event for event in loop.read("predictions")}
        assert [event["tags"][0] for event in answers.values()] == ["bread", "bread"]
        assert answers["other"]["model"] == healthy.manifest.id
        if "fallback" in key:  # Nobody has needed it, so only `verify` knows.
            ask(store, "spoiled", [WANT_REBUILD])
        loop.fold()
        loop.fold()
        assert loop.worker.models.get("spoiled").version == spoiled.manifest.id
    assert spoiled.problems() == []
    assert spoiled.manifest.fit_history.fits
