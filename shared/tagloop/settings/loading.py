"""Reading settings from their sources, and naming mistakes in them."""

import logging
import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsError,
)

from tagloop.errors import InputError
from tagloop.settings.schema import PREFIX, Route, Settings, SiteSettings, Token

log = logging.getLogger(__name__)

DEFAULT_FILE = Path("tagloop.toml")
STORAGE = ("kafka", "redis", "data")


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Read every source. Flags that are None were not given. Raises InputError."""
    _check_variable_names()
    path = config or Path(os.environ.get(f"{PREFIX}CONFIG") or DEFAULT_FILE)
    in_file = _read_file(path) if config or path != DEFAULT_FILE or path.exists() else {}

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(
            cls, settings_cls: type[BaseSettings], *_: Any, **sources: PydanticBaseSettingsSource
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            file_settings = InitSettingsSource(settings_cls, in_file)
            return sources["init_settings"], sources["env_settings"], file_settings

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Layered(**given)
    except SettingsError as error:
        raise InputError(f"bad setting: {error}; expected JSON") from None
    except ValidationError as error:
        raise InputError(_describe(error, given, path)) from None


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _check_variable_names() -> None:
    """Refuse a misspelt variable. Others only warn: Kubernetes, for one, sets some by itself."""
    known = [*Settings.model_fields, "config"]
    for variable in os.environ:
        name = variable.removeprefix(PREFIX).lower().partition("__")[0]
        if variable.startswith(PREFIX) and name not in known:
            meant = get_close_matches(name, known, n=1, cutoff=0.7)
            if meant := meant or [each for each in STORAGE if name.startswith(each)]:
                raise InputError(
                    f"unknown setting {variable}; did you mean {PREFIX}{meant[0].upper()}?"
                )
            log.warning("ignoring the unknown setting %s", variable)


def _describe(error: ValidationError, flags: dict[str, Any], path: Path) -> str:
    """Name the setting and where it was set, but never its value, which may be a password."""
    problem = error.errors()[0]
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    if not problem["loc"]:
        return f"bad settings: {reason}"
    top = str(problem["loc"][0])
    name = ".".join(map(str, problem["loc"]))
    if top in flags:
        source = f"--{top.replace('_', '-')}"
    elif os.environ.get(variable := PREFIX + top.upper()):
        source = variable
    else:
        source = str(path)
    if problem["type"] != "extra_forbidden":
        return f"bad setting {name} (from {source}): {reason}"
    nested = {
        "sites": SiteSettings.model_fields,
        "routes": Route.model_fields,
        "tokens": Token.model_fields,
    }
    meant = get_close_matches(str(problem["loc"][-1]), nested.get(top, Settings.model_fields), n=1)
    return f"unknown setting {name} in {source}" + (f"; did you mean {meant[0]}?" if meant else "")
