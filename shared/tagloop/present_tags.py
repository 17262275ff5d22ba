"""The tags that questions have on their site now, whoever set them. A connector keeps them."""

from collections.abc import Mapping, Sequence

import orjson

from tagloop.store import Store, Table, Transaction


def read_present_tags(store: Store, site: str, ids: Sequence[str]) -> list[tuple[str, ...] | None]:
    """Return each question's tags as the site spells them, or None if no connector has seen it."""
    return [tuple(orjson.loads(each)) if each else None for each in store.get(_table(site), ids)]


def write_present_tags(
    transaction: Transaction, site: str, tags: Mapping[str, Sequence[str] | None]
) -> None:
    known = {id: orjson.dumps(each) for id, each in tags.items() if each is not None}
    transaction.put(_table(site), known)
    transaction.remove(_table(site), tags.keys() - known.keys())


def _table(site: str) -> Table:
    return Table(site, "present-tags")
