"""The default model at work: keeps its parts current, and hands them to the kernel."""

from collections.abc import Collection, Sequence

import numpy as np

from tagloop.kernels.structref import Box, boxed
from tagloop.methods.default import schema
from tagloop.methods.default.explain import explain
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.ranking.ranker import Ranker, shipped_ranker
from tagloop.methods.default.ranking.score import ModelArrays, rank_tags
from tagloop.methods.default.signals.svm import NO_SVMS, SvmWeights
from tagloop.methods.interface import Arrays
from tagloop.questions import Text
from tagloop.suggestions import PLACES, SUGGESTIONS, Evidence, SuggestionBatch
from tagloop.text.words import word_keys

_BATCH = 256  # few enough questions for their words to stay in the processor's cache


class DefaultModel:
    def __init__(self, index: ServingIndex, fit: Arrays | None = None) -> None:
        self._index = index
        self._boxed: Box[ModelArrays] | None = None  # made again after each change
        self.use_fit(fit)

    def __getstate__(self) -> dict[str, object]:
        """A box cannot be copied or pickled, as a `Tagger` sent to another process is."""
        return vars(self) | {"_boxed": None}

    def apply(self, delta: Arrays) -> None:
        self._boxed = None
        self._index.apply(delta)

    def use_fit(self, fit: Arrays | None) -> None:
        svms, ranker = NO_SVMS, shipped_ranker()
        if fit is not None:
            svms = SvmWeights.of({name: fit[name] for name in fit.keys() - schema.RANKER})
            if own := {name: fit[name] for name in fit.keys() & schema.RANKER}:
                ranker = Ranker.of(own)
        self._boxed, self._svms = None, svms
        self._layers = ranker.first.layers(), ranker.second.layers()

    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None:
        self._boxed = None
        self._index.use_rules(blocked, declared)

    def tag_counts(self) -> dict[str, int]:
        sizes = zip(self._index.names, self._index.tags.sizes.tolist(), strict=True)
        return {name: size for name, size in sizes if size}

    def predict(self, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        index = self._index
        if len(questions) > _BATCH:
            starts = range(0, len(questions), _BATCH)
            parts = [self.predict(questions[at : at + _BATCH], max_tags)[1:] for at in starts]
            return SuggestionBatch(index.names, *map(np.concatenate, zip(*parts, strict=True)))
        most, shown = 1 if index.one_tag_each else max_tags, max(SUGGESTIONS, max_tags)
        words = word_keys(questions, index.language)
        return SuggestionBatch(index.names, *rank_tags(self._box(), *words, most, shown, PLACES))

    def explain(self, question: Text, tags: Sequence[str]) -> list[Evidence]:
        return explain(question, tags, self._index, self._box())

    def _box(self) -> Box[ModelArrays]:
        if self._boxed is None:
            index, svms = self._index, self._svms.beside(self._index)
            rules = index.blocked, index.trust_in_names
            self._boxed = boxed(ModelArrays(index.arrays, svms, *self._layers, *rules))
        return self._boxed
