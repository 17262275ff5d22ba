"""Settings: flags, then `TAGLOOP_*` variables, then `tagloop.toml`."""

from tagloop.settings.loading import load_settings
from tagloop.settings.schema import Route, Settings, SiteSettings

__all__ = ["Route", "Settings", "SiteSettings", "load_settings"]
