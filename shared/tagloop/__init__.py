"""Suggests tags for questions, and learns from every confirmation."""

from typing import TYPE_CHECKING, Any

from tagloop.errors import TagloopError

if TYPE_CHECKING:
    from tagloop.tagger import Tagger

__all__ = ["Tagger", "TagloopError"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that commands without a model never import numpy or numba.
    if name == "Tagger":
        from tagloop.tagger import Tagger

        return Tagger
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
