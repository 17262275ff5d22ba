"""Which question each moderator's page has open, so that others are given different ones.

A hold is only advice: two moderators may still open one question, and the first to decide wins.
"""

from collections.abc import Sequence

import orjson

from tagloop.ledger import SITES, site_token
from tagloop.store import Store, Table, Transaction

HOLD_SECONDS = 15
MAX_HOLDS = 500
_HOLDS = "holds"


def hold(store: Store, site: str, page: str, ids: Sequence[str]) -> tuple[str | None, bool]:
    """Give a page the first of the ids that no other page holds, or else the first of all.

    Returns that id, and whether another page holds it too. With no ids, the page lets go.
    """
    table = Table(site, _HOLDS)
    while True:
        (stored,), now = store.get(table, [_HOLDS]), store.now()
        holds = {who: held for who, held in orjson.loads(stored or b"{}").items() if held[1] > now}
        own_id, own_until = holds.pop(page, (None, 0))
        taken = {id for id, _ in holds.values()}
        id = next((id for id in ids if id not in taken), ids[0] if ids else None)
        is_fresh = id is None or own_until > now + HOLD_SECONDS / 2
        if (id == own_id and is_fresh) or len(holds) >= MAX_HOLDS:
            return id, id in taken
        if id is not None:
            holds[page] = (id, now + HOLD_SECONDS)
        transaction = Transaction()
        transaction.expect(SITES, {site: site_token(store, site)})
        transaction.expect(table, {_HOLDS: stored})
        transaction.put(table, {_HOLDS: orjson.dumps(holds)})
        if store.commit(transaction):
            return id, id in taken
