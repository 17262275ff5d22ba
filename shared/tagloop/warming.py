"""What a role does before it takes on work, so that no batch waits for it."""

from tagloop.methods import live_method, warm
from tagloop.settings import Settings


def warm_methods(settings: Settings) -> None:
    """Load every encoder that the settings name, and load or compile the methods' kernels."""
    sites = (settings, *map(settings.site, settings.sites))
    kinds = {(own.method, own.encoder) for own in sites}
    for method in [live_method(name, settings.language, encoder) for name, encoder in kinds]:
        warm(method)
