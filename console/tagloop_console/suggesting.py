"""Predictions from each site's current model, for many threads."""

import threading
from collections.abc import Sequence
from typing import Any

from tagloop.questions import Question
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop.versions.loader import Loaded, ModelLoader
from tagloop.versions.predicting import predict_events

Event = dict[str, Any]

_SHORT_TEXT = 20_000  # characters that take well under a millisecond


class Suggester:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._loader = ModelLoader(store)
        self._lock = threading.RLock()  # folds change a model in place
        self._in_memory: set[str] = set()

    def refresh(self) -> None:
        self._store.now()  # if the store hangs, wait here, while the loaded models still serve
        with self._lock:
            self._loader.refresh()

    def suggest(self, site: str, question_id: str | None, text: Question, explain: bool) -> Event:
        return self.suggest_all(site, [(question_id, text)], explain)[0]

    def suggest_at_once(
        self, site: str, question_id: str | None, text: Question, explain: bool
    ) -> Event | None:
        """`suggest` if it takes less than a hand-over to a thread would, and otherwise None."""
        is_quick = not explain and len(text.title) + len(text.body) <= _SHORT_TEXT
        if not (is_quick and site in self._in_memory and self._lock.acquire(blocking=False)):
            return None
        try:
            return self.suggest(site, question_id, text, explain)
        finally:
            self._lock.release()

    def suggest_all(
        self, site: str, batch: Sequence[tuple[str | None, Question]], explain: bool = False
    ) -> list[Event]:
        with self._lock:
            return predict_events(site, self._settings.site(site), self._load(site), batch, explain)

    def known_tags(self, site: str) -> dict[str, int]:
        """The tags that a moderator may want, with how many questions have each."""
        with self._lock:
            loaded = self._load(site)
            if loaded is None:
                return {}
            return dict.fromkeys(loaded.rules.declared, 0) | loaded.model.tag_counts()

    def _load(self, site: str) -> Loaded | None:
        loaded = self._loader.get(site)
        if loaded is None:
            self._in_memory.discard(site)
        else:
            self._in_memory.add(site)
        return loaded
