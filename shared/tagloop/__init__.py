"""Suggests tags for questions, and learns from every confirmation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tagloop.errors import TagloopError

if TYPE_CHECKING:
    from tagloop.library.results import (
        ExplainedPrediction,
        ExplainedSuggestion,
        Predictions,
        Scores,
    )
    from tagloop.rules import Rules
    from tagloop.suggestions import Prediction, Suggestion
    from tagloop.tagger import Tagger

__all__ = [
    "ExplainedPrediction",
    "ExplainedSuggestion",
    "Prediction",
    "Predictions",
    "Rules",
    "Scores",
    "Suggestion",
    "Tagger",
    "TagloopError",
]

_MODULES = ("rules", "suggestions", "library.results", "tagger")


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that commands without a model never import numpy or numba.
    for module in _MODULES if name in __all__ else ():
        if value := getattr(import_module(f"{__name__}.{module}"), name, None):
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
