"""The default model at work: keeps its parts current, and hands them to the kernel."""

from collections.abc import Collection, Sequence

import numpy as np

from tagloop.kernels.boxes import Box, boxed
from tagloop.methods.default.explain import explain
from tagloop.methods.default.fitted import UNFITTED, Fitted
from tagloop.methods.default.ranker import Ranker, default_ranker
from tagloop.methods.default.scoring import Scorer, rank_tags
from tagloop.methods.default.served import Served
from tagloop.methods.interface import Arrays
from tagloop.questions import Text
from tagloop.suggestions import PLACES, SUGGESTIONS, Evidence, SuggestionBatch
from tagloop.text.words import word_keys

_BATCH = 256  # few enough questions for their words to stay in the processor's cache


class DefaultModel:
    def __init__(self, served: Served) -> None:
        self._served = served
        self._boxed: Box[Scorer] | None = None  # made again after each change
        self.use_fit(None)

    def __getstate__(self) -> dict[str, object]:
        """A box cannot be copied or pickled, as a `Tagger` sent to another process is."""
        return vars(self) | {"_boxed": None}

    def apply(self, served_change: Arrays) -> None:
        self._boxed = None
        self._served.apply(served_change)

    def use_fit(self, fit: Arrays | None) -> None:
        self._boxed = None
        self._fitted = Fitted(*(fit[part] for part in Fitted._fields)) if fit else UNFITTED
        ranker = Ranker.of(fit) if fit and "first_hidden" in fit else default_ranker()
        self._layers = ranker.first.layers(), ranker.second.layers()

    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None:
        self._boxed = None
        self._served.use_rules(blocked, declared)

    def tag_counts(self) -> dict[str, int]:
        sizes = zip(self._served.names, self._served.tags.sizes.tolist(), strict=True)
        return {name: size for name, size in sizes if size}

    def predict(self, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        served = self._served
        if len(questions) > _BATCH:
            starts = range(0, len(questions), _BATCH)
            parts = [self.predict(questions[at : at + _BATCH], max_tags)[1:] for at in starts]
            return SuggestionBatch(served.names, *map(np.concatenate, zip(*parts, strict=True)))
        most, shown = 1 if served.one_tag_each else max_tags, max(SUGGESTIONS, max_tags)
        words = word_keys(questions, served.language)
        return SuggestionBatch(
            served.names, *rank_tags(self._scorer(), *words, most, shown, PLACES)
        )

    def explain(self, question: Text, tags: Sequence[str]) -> list[Evidence]:
        return explain(question, tags, self._served, self._scorer())

    def _scorer(self) -> Box[Scorer]:
        if self._boxed is None:
            served = self._served
            svms = self._fitted.svms(served)
            scorer = Scorer(served.site, svms, *self._layers, served.blocked, served.trust_in_names)
            self._boxed = boxed(scorer)
        return self._boxed
