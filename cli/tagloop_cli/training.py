"""What the commands that read or change a site's model share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from tagloop_cli.output import note, progress

if TYPE_CHECKING:
    from tagloop.bus import Bus
    from tagloop.registry.manifest import Manifest
    from tagloop.settings import Settings
    from tagloop.store import Store


@contextmanager
def opened(settings: Settings, site: str | None = None) -> Iterator[Store]:
    """Open the store, and check that it knows the site."""
    from tagloop.ledger import site_token
    from tagloop.store import open_store

    with closing(open_store(settings)) as store:
        if site is not None:
            site_token(store, site)
        yield store


@contextmanager
def opened_with_bus(settings: Settings) -> Iterator[tuple[Store, Bus]]:
    """Open the store and the bus, and check that they belong together."""
    from tagloop.bus import open_bus
    from tagloop.pairing import Pairing

    with opened(settings) as store, closing(open_bus(settings)) as bus:
        Pairing(settings, store, bus).inspect()
        yield store, bus


def train(store: Store, settings: Settings, site: str, *, afresh: bool = False) -> Manifest | None:
    """Wait, with progress, until the site's model is up to date.

    Unless it is made `afresh`, the model keeps any method, language or encoder that is not set.
    """
    from tagloop_trainer.admin.sync import as_trained, sync

    with progress("training") as bar:
        return sync(
            store, settings if afresh else as_trained(store, settings, site), site, bar.update
        )


def upgrade(settings: Settings, site: str | None = None) -> None:
    """Rebuild and refit embedded models that another release made, as a trainer would."""
    from tagloop.ledger import list_sites
    from tagloop_trainer.admin.sync import needs_upgrade

    if settings.redis:  # Other machines may be serving from it, so its own trainers decide.
        return
    with opened(settings) as store:
        for name in [site] if site else list_sites(store):
            if needs_upgrade(store, name):
                note(f"{name}: the model is from another release, and is being made again")
                train(store, settings, name)


def describe_model(manifest: Manifest | None) -> str:
    if manifest is None:
        return "no model yet"
    encoder = f", with the encoder {manifest.encoder}" if manifest.encoder else ""
    return f"model {manifest.id}, of {manifest.questions:,} questions{encoder}"
