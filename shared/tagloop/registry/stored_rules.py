"""A site's tag rules in the store."""

import secrets
from collections.abc import Callable
from functools import lru_cache

import msgspec

from tagloop.ledger import SITES, site_token
from tagloop.ledger.ignored import write_ignored
from tagloop.registry.keys import RULES_REVISION, model_table
from tagloop.rules.rules import Rules
from tagloop.store import Store, Table, Transaction

_RULES = "rules"


def read_rules(store: Store, site: str) -> Rules:
    (stored,) = store.get(Table(site, _RULES), [_RULES])
    return _decode(stored)


def change_rules(store: Store, site: str, edit: Callable[[Rules], Rules]) -> Rules:
    """Edit the rules of an existing site; `edit` runs again if another change came first."""
    table = Table(site, _RULES)
    while True:
        token = site_token(store, site)
        (stored,) = store.get(table, [_RULES])
        before = _decode(stored)
        rules = edit(before)
        if rules == before:
            return rules
        transaction = Transaction()
        transaction.expect(SITES, {site: token})
        transaction.expect(table, {_RULES: stored})
        transaction.put(table, {_RULES: msgspec.json.encode(rules.as_json())})
        write_ignored(transaction, site, rules.ignored_names)
        # Beside the head, so that one small read tells of either change.
        transaction.put(model_table(site), {RULES_REVISION: secrets.token_hex(8).encode()})
        if store.commit(transaction):
            return rules


@lru_cache(maxsize=8)  # A connector reads them for each question, and the console for each status.
def _decode(stored: bytes | None) -> Rules:
    return Rules.from_json(msgspec.json.decode(stored)) if stored else Rules()
