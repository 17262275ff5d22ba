"""The half of a first run's compiling that a helper process takes on: retrieval and ranking."""

from tagloop.methods.default import schema
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.model import DefaultModel
from tagloop.methods.default.ranking.ranker import shipped_ranker
from tagloop.methods.default.ranking.score import rank_tags
from tagloop.methods.default.signals.svm import NO_SVMS
from tagloop.methods.default.training.examples import (
    add_second_stage,
    ranker_examples,
    svm_examples,
)
from tagloop.methods.stored import pack_names
from tagloop.text.stems import NO_STEMMING
from tagloop.text.words import NO_WORDS

# These share stages, which a process compiles only once. So one process should have them all.
RANKING_KERNELS = svm_examples, ranker_examples, add_second_stage, rank_tags


def compile_ranking() -> None:
    """Run the kernels on a site without questions, in the order in which training needs them."""
    served = {name: spec.empty() for name, spec in schema.SERVED.items()}
    index = ServingIndex(NO_STEMMING, served | {"names": pack_names([])})
    site, svms = index.arrays, NO_SVMS.beside(index)
    *_, best = svm_examples(site, NO_WORDS, svms.table_size, svms.phrasing)
    _, signals = ranker_examples(site, svms, NO_WORDS, best, best)
    add_second_stage(site, shipped_ranker().first.layers(), best, signals)
    DefaultModel(index).predict([], 1)
