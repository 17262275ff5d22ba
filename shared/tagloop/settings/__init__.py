"""Settings. A flag beats a `TAGLOOP_*` variable, which beats `tagloop.toml`."""

from tagloop.settings.loading import load_settings
from tagloop.settings.schema import Route, Settings, SiteSettings

__all__ = ["Route", "Settings", "SiteSettings", "load_settings"]
