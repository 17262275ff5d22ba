import pytest
from msgspec.structs import replace

from support.stepped import SteppedLoop
from tagloop.errors import ConflictError
from tagloop.registry import promotion
from tagloop.registry.manifest import ACCEPTED, FitHistory, FitRecord

FITS = tuple(FitRecord(f"{number}-abc", ACCEPTED, 1.0, 100) for number in (1, 2, 3))


@pytest.mark.parametrize("pinned", [None, "3-abc"])
def test_a_rollback_names_its_fit_and_its_undoing_restores_the_history(store, tmp_path, pinned):
    loop = SteppedLoop(store, tmp_path)
    loop.confirm({"id": 1, "title": "Hello", "tags": ["greeting"]})
    loop.fold()
    loop.close()
    history = replace(FitHistory(FITS), pinned=pinned)
    promotion._change(store, "default", lambda _: history)

    assert promotion.rollback(store, "default", "3-abc").fit_history.live == "2-abc"
    with pytest.raises(ConflictError, match="fit 3-abc is not live; fit 2-abc is"):
        promotion.rollback(store, "default", "3-abc")
    assert promotion.rollback(store, "default").fit_history.live == "1-abc"
    assert promotion.undo_rollback(store, "default").fit_history.live == "2-abc"
    assert promotion.undo_rollback(store, "default", "3").fit_history == history
    for name in (None, "3", "default"):
        with pytest.raises(ConflictError):
            promotion.undo_rollback(store, "default", name)
