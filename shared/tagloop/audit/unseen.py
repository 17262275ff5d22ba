"""A prediction for every confirmed question, from a model that has not seen it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from tagloop.methods.interface import Method
from tagloop.questions import Tagged

PARTS = 5
CANDIDATES = 16
_BATCH = 2000


@dataclass(frozen=True)
class Unseen:
    """Each matrix has a row for each question, oldest first, and a column for each of `tags`."""

    tags: list[str]
    has: csr_array  # 1 where the question is confirmed with the tag
    probability: csr_array  # only for the question's best candidates
    chosen: list[list[str]]  # the tags that the model would propose for each question

    def rows_of(self, tag: int) -> NDArray[np.intp]:
        """The questions that have a tag, oldest first."""
        start, end = self._by_tag.indptr[tag : tag + 2]
        rows: NDArray[np.intp] = self._by_tag.indices[start:end]
        return np.sort(rows)

    @cached_property
    def _by_tag(self) -> csc_array:
        return self.has.tocsc()


def predict_unseen(
    method: Method, history: Sequence[Tagged], max_tags: int, tick: Callable[[int], object]
) -> Unseen:
    """Predict each fifth of the history from the rest. `tick` is told of questions done."""
    tags = sorted({tag for question in history for tag in question.tags})
    column = {tag: place for place, tag in enumerate(tags)}
    chosen: list[list[str]] = [[] for _ in history]
    rows: list[int] = []
    columns: list[int] = []
    probabilities: list[float] = []
    # Shuffled, so that the model leans to no period, and does not hide a tag that has faded.
    order = np.random.default_rng(0).permutation(len(history))
    parts = np.arange(len(history)) % PARTS
    for part in range(PARTS):
        model = method.train([history[row] for row in order[parts != part].tolist()])
        held_out = order[parts == part].tolist()
        for start in range(0, len(held_out), _BATCH):
            batch = held_out[start : start + _BATCH]
            predictions = model.predict([history[row] for row in batch], CANDIDATES).predictions()
            for row, prediction in zip(batch, predictions, strict=True):
                chosen[row] = prediction.tags[:max_tags]
                rows += [row] * len(prediction.ranked)
                columns += [column[tag] for tag in prediction.ranked]
                probabilities += prediction.probabilities
            tick(len(batch))
    shape = (len(history), len(tags))
    uses = [(row, column[tag]) for row, question in enumerate(history) for tag in question.tags]
    has = csr_array((np.ones(len(uses)), np.transpose(uses)), shape)
    return Unseen(tags, has, csr_array((probabilities, (rows, columns)), shape), chosen)
