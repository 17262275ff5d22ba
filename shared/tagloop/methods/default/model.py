"""The default model at work: keeps its parts current, and hands them to the kernel."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tagloop.kernels.calling import specialized
from tagloop.kernels.structref import Box, boxed
from tagloop.methods.default import schema
from tagloop.methods.default.explain import explain
from tagloop.methods.default.index.serving import Index, ServingIndex
from tagloop.methods.default.ranking.corrections import NO_CORRECTIONS, StoredCorrections
from tagloop.methods.default.ranking.ranker import Ranker, shipped_ranker
from tagloop.methods.default.ranking.score import Limits, ModelArrays, Ranking, rank_tags
from tagloop.methods.default.ranking.workspaces import buffers_for
from tagloop.methods.default.signals.svm import NO_SVMS, SvmWeights, with_surges
from tagloop.methods.interface import Arrays
from tagloop.questions import Text
from tagloop.suggestions import PLACES, SUGGESTIONS, Evidence, SuggestionBatch
from tagloop.text.words import Words, word_keys

_BATCH = 256  # few enough questions for their words to stay in the processor's cache
_FAVOURING_KEPT = 128  # more than a site can have groups


@dataclass
class Boxed:
    """All that scoring reads: as it is, and in the box that a kernel takes at no cost."""

    arrays: ModelArrays
    box: Box[ModelArrays]
    favouring: dict[frozenset[str], Boxed]  # the same for each set of tags that was asked about
    rank_tags: Callable[..., Ranking] | None = None  # for boxes of this one's type


_rank_tags_by_type: dict[object, Callable[..., Ranking]] = {}  # Each fold makes a new box.


class DefaultModel:
    has_encoder = False

    def __init__(self, index: ServingIndex) -> None:
        self._index = index
        self._boxed: Boxed | None = None  # made again after each change
        self.use_fit(None)

    def __getstate__(self) -> dict[str, object]:
        """A box cannot be copied or pickled, as a `Tagger` sent to another process is."""
        return vars(self) | {"_boxed": None}

    def apply(self, delta: Arrays) -> None:
        self._boxed = None
        self._index.apply(delta)

    def use_fit(self, fit: Arrays | None) -> None:
        svms, corrections, ranker = NO_SVMS, NO_CORRECTIONS, shipped_ranker(self.has_encoder)
        if fit is not None:
            svms = SvmWeights.of(_part(fit, fit.keys() - schema.CORRECTIONS - schema.RANKER.keys()))
            corrections = StoredCorrections.of(_part(fit, schema.CORRECTIONS))
            if own := _part(fit, schema.RANKER):
                ranker = Ranker.of(own, self.has_encoder)
        self._boxed, self._svms, self._corrections = None, svms, corrections
        self._layers = ranker.first.layers(), ranker.second.layers()

    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None:
        self._boxed = None
        self._index.use_rules(blocked, declared)

    def tag_counts(self) -> dict[str, int]:
        sizes = zip(self._index.names, self._index.tags.sizes.tolist(), strict=True)
        return {name: size for name, size in sizes if size}

    def predict(self, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        return self._predict(self._usual_box(), questions, max_tags)

    def predict_including(
        self, questions: Sequence[Text], tags: Collection[str]
    ) -> SuggestionBatch:
        """Rank all the candidates, up to half of which are the best of `tags`, however unlikely."""
        boxes, wanted = self._usual_box().favouring, frozenset(tags)
        if (model := boxes.get(wanted)) is None:
            if len(boxes) >= _FAVOURING_KEPT:
                boxes.clear()
            model = boxes[wanted] = self._box(self._index.favouring(wanted))
        return self._predict(model, questions, schema.CANDIDATES)

    def explain(self, question: Text, tags: Sequence[str]) -> list[Evidence]:
        model = self._usual_box()
        return explain(
            question, tags, self._index, model.box, partial(self._rank, model, [question])
        )

    def _predict(self, model: Boxed, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        index = self._index
        if len(questions) > _BATCH:
            parts = []
            for at in range(0, len(questions), _BATCH):
                parts.append(self._predict(model, questions[at : at + _BATCH], max_tags)[1:])
            return SuggestionBatch(index.names, *map(np.concatenate, zip(*parts, strict=True)))
        shown = max_tags if max_tags > SUGGESTIONS else SUGGESTIONS
        limits = 1 if index.one_tag_each else max_tags, shown, PLACES
        ranking = self._rank(model, questions, word_keys(questions, index.language), limits)
        return tuple.__new__(SuggestionBatch, (index.names, *ranking))

    def _rank(
        self, model: Boxed, questions: Sequence[Text], words: Words, limits: Limits
    ) -> Ranking:
        """`words` are those of the questions, or of many variants of a single one."""
        buffers = buffers_for(len(self._index.names), words)
        if model.rank_tags is None:
            model.rank_tags = _rank_tags_by_type[model.box.type] = specialized(
                rank_tags, model.box, buffers, *words, *limits
            )
        # Passing these with `*` would build a list, which a call for one question notices.
        (keys, bounds), (max_tags, shown, places) = words, limits
        return model.rank_tags(model.box, buffers, keys, bounds, max_tags, shown, places)

    def _usual_box(self) -> Boxed:
        if self._boxed is None:
            self._boxed = self._box(self._index.arrays)
        return self._boxed

    def _box(self, arrays: Index) -> Boxed:
        index = self._index
        svms, corrections = self._svms.beside(index), self._corrections.beside(index)
        rules = index.blocked, index.trust_in_names
        model = ModelArrays(with_surges(arrays, svms), svms, *self._layers, corrections, *rules)
        box = boxed(model)
        return Boxed(model, box, {}, _rank_tags_by_type.get(box.type))


def _part(arrays: Arrays, names: Collection[str]) -> Arrays:
    return {name: array for name, array in arrays.items() if name in names}
