"""What the commands that read or change a site's model share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from tagloop_cli.output import progress

if TYPE_CHECKING:
    from tagloop.registry.manifest import Manifest
    from tagloop.settings import Settings
    from tagloop.store import Store


@contextmanager
def opened(settings: "Settings", site: str | None = None) -> Iterator["Store"]:
    """The store, after a check that it knows the site."""
    from tagloop.ledger import site_token
    from tagloop.store import open_store

    with closing(open_store(settings)) as store:
        if site is not None:
            site_token(store, site)
        yield store


def train(store: "Store", settings: "Settings", site: str) -> "Manifest | None":
    """Wait, with progress, until the site's model is up to date."""
    from tagloop_trainer.admin.sync import sync

    with progress("training") as bar:
        return sync(store, settings, site, bar.update)


def describe_model(manifest: "Manifest | None") -> str:
    return (
        f"model {manifest.id}, of {manifest.questions:,} questions" if manifest else "no model yet"
    )
