"""Prediction events on request, for `tagloop suggest` and the HTTP API."""

from collections.abc import Sequence
from typing import Any

from tagloop.events import prediction_event
from tagloop.questions import Text
from tagloop.registry.live_model import SiteModel
from tagloop.settings import SiteSettings


def predict_events(
    site: str,
    settings: SiteSettings,
    loaded: SiteModel | None,
    batch: Sequence[tuple[str | None, Text]],
    explain: bool,
) -> list[dict[str, Any]]:
    """An event for each id and text. `loaded` is None for a site with no model yet."""
    threshold = settings.auto_threshold
    if loaded is None or not batch:
        return [prediction_event(site, id, None, None, threshold) for id, _ in batch]
    model, events = loaded.model, []
    predictions = model.predict([text for _, text in batch], settings.max_tags).predictions()
    for (id, text), prediction in zip(batch, predictions, strict=True):
        why = model.explain(text, [tag for tag, _ in prediction.suggestions]) if explain else None
        events.append(prediction_event(site, id, prediction, loaded.version, threshold, why))
    return events
