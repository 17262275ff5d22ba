"""The default method: trains a model, or the parts that a live site keeps apart."""

from collections.abc import Sequence

from tagloop.kernels.helper import HELPER
from tagloop.methods.default import schema
from tagloop.methods.default.index.counts import TermCounts
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.model import DefaultModel
from tagloop.methods.default.precompile import RANKING_KERNELS, compile_ranking
from tagloop.methods.default.ranking.ranker import shipped_ranker
from tagloop.methods.default.training.holdback import BATCH
from tagloop.methods.default.training.train import train
from tagloop.methods.interface import FIT_WINDOW, Arrays
from tagloop.questions import Tagged
from tagloop.text.stems import check_language
from tagloop.text.words import ANALYZER

_MIN_FOR_SVMS = 50


class DefaultMethod:
    has_encoder = False

    def __init__(self, language: str) -> None:
        check_language(language)
        self.language = language
        HELPER.assign(compile_ranking, RANKING_KERNELS)

    @property
    def signature(self) -> str:
        return f"default/{schema.DIGEST} analyzer/{ANALYZER} {self.language}"

    def load_counts(self, dumped: Arrays | None) -> TermCounts:
        return TermCounts(self.language, dumped)

    def load_model(self, served: Arrays) -> DefaultModel:
        return DefaultModel(ServingIndex(self.language, served))

    def fit(self, history: Sequence[Tagged]) -> Arrays | None:
        window = history[-FIT_WINDOW:]
        return self.train_parts(window)[2] if len(window) >= _MIN_FOR_SVMS else None

    def train_parts(self, history: Sequence[Tagged]) -> tuple[TermCounts, Arrays, Arrays | None]:
        counts = self.load_counts(None)
        if _MIN_FOR_SVMS <= len(history) <= FIT_WINDOW:
            return counts, *train(history, counts, shipped_ranker(self.has_encoder))
        for start in range(0, len(history), BATCH):
            counts.fold((), history[start : start + BATCH])
        return counts, counts.serve(), self.fit(history)

    def train(self, history: Sequence[Tagged]) -> DefaultModel:
        _, served, fit = self.train_parts(history)
        model = self.load_model(served)
        model.use_fit(fit)
        return model
