"""The default method and its model, on a site that has an encoder."""

from collections.abc import Mapping, Sequence

import numpy as np

from tagloop.encoders.vectors import SiteVectors
from tagloop.methods import encoder_signature
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.meaning.counts import VectorCounts
from tagloop.methods.default.meaning.index import MeaningIndex, without_vectors
from tagloop.methods.default.method import DefaultMethod
from tagloop.methods.default.model import Boxed, DefaultModel
from tagloop.methods.default.ranking.score import Limits, Ranking, rank_tables
from tagloop.methods.default.ranking.workspaces import buffers_for
from tagloop.methods.default.retrieval.boilerplate import without_boilerplate
from tagloop.methods.default.training.examples import ranker_examples
from tagloop.methods.interface import Arrays
from tagloop.questions import Text
from tagloop.suggestions import Neighbour
from tagloop.text.words import Words


class EncoderModel(DefaultModel):
    has_encoder = True

    def __init__(self, language: str, source: SiteVectors, served: Arrays) -> None:
        super().__init__(ServingIndex(language, without_vectors(served)))
        self._meaning = MeaningIndex(source, served, self._index)

    def apply(self, delta: Arrays) -> None:
        self._boxed = None
        self._meaning.apply(delta)

    def use_descriptions(self, descriptions: Mapping[str, str]) -> None:
        self._meaning.use_descriptions(descriptions)

    def neighbours(self, question: Text, count: int) -> list[Neighbour]:
        return self._meaning.neighbours(self._meaning.source.asked([question]), count)

    def _rank(
        self, model: Boxed, questions: Sequence[Text], words: Words, limits: Limits
    ) -> Ranking:
        site, svms = model.arrays.site, model.arrays.svms
        vectors, variants = self._meaning.source.asked(questions), len(words.bounds) // 2
        reading = self._meaning.read(np.resize(vectors, (variants, vectors.shape[1])))
        # A group's own pass keeps its lanes for the group's members.
        proposed = np.full_like(reading.proposed, -1) if site.tags.favoured else reading.proposed
        words, hidden = without_boilerplate(site, words), np.full_like(proposed, -1)
        candidates, signals = ranker_examples(site, svms, words, hidden, proposed)
        tables = reading.beside(candidates, signals)
        buffers = buffers_for(len(self._index.names), words)
        return rank_tables(model.box, buffers, candidates, tables, *limits)


class EncoderMethod(DefaultMethod):
    has_encoder = True

    def __init__(self, language: str, encoder: str) -> None:
        super().__init__(language)
        self.vectors = SiteVectors(encoder)

    @property
    def signature(self) -> str:
        return super().signature + encoder_signature(self.vectors.encoder.digest)

    def load_counts(self, dumped: Arrays | None) -> VectorCounts:
        return VectorCounts(self.language, self.vectors, dumped)

    def load_model(self, served: Arrays) -> EncoderModel:
        return EncoderModel(self.language, self.vectors, served)
