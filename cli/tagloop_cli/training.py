"""What the commands that read or change a site's model share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from tagloop_cli.output import progress

if TYPE_CHECKING:
    from tagloop.settings import Settings
    from tagloop.store import Store
    from tagloop.versions.catalog import Head


@contextmanager
def opened(settings: "Settings", site: str | None = None) -> Iterator["Store"]:
    """The store, after a check that it knows the site."""
    from tagloop.ledger import site_token
    from tagloop.store import open_store

    with closing(open_store(settings)) as store:
        if site is not None:
            site_token(store, site)
        yield store


def train(store: "Store", settings: "Settings", site: str) -> "Head | None":
    """Wait, with progress, until the site's model is up to date."""
    from tagloop_trainer.settle import settle

    with progress("training") as bar:
        return settle(store, settings, site, bar.update)


def describe_model(head: "Head | None") -> str:
    return f"model {head.id}, of {head.questions:,} questions" if head else "no model yet"
