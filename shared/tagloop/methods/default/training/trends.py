"""Trends: how much more, or less, a tag has lately been used than its counts would suggest."""

import numpy as np

from tagloop.kernels import Bounds, Floats, Ints, kernel
from tagloop.methods.default.schema import TRENDS

_SHORT_SPAN = 100  # questions


def _spans(questions: int) -> Floats:
    """Return the number of questions over which a use loses its weight, for each trend."""
    return np.array(
        [min(_SHORT_SPAN, 0.03 * questions), 0.05 * questions, 0.25 * questions], np.float32
    )


@kernel
def _recent_uses(
    tags: Ints, bounds: Bounds, spans: Floats, times: Ints, asked: Ints, tag_count: int
) -> Floats:
    """Return the decayed uses of the `asked` tags in the first `times` questions of a history.

    `times` ascends. `asked` is (times, n), and the result is (times, TRENDS, n).
    """
    found = np.zeros((len(times), TRENDS, asked.shape[1]), np.float32)
    uses, updated = np.zeros((tag_count, TRENDS), np.float32), np.zeros(tag_count, np.int32)
    question = 0
    for moment, time in enumerate(times):
        while question < time:
            for tag in tags[bounds[question] : bounds[question + 1]]:
                for trend in range(TRENDS):
                    age = np.float32(question - updated[tag]) / spans[trend]
                    uses[tag, trend] = uses[tag, trend] * np.exp(-age) + 1
                updated[tag] = question
            question += 1
        for place, tag in enumerate(asked[moment]):
            for trend in range(TRENDS if tag >= 0 else 0):
                age = np.float32(time - updated[tag]) / spans[trend]
                found[moment, trend, place] = uses[tag, trend] * np.exp(-age)
    return found


def trends(
    tags: Ints, bounds: Bounds, counted: int, times: Ints, asked: Ints, tag_count: int
) -> Floats:
    """Return the log ratio of `_recent_uses` to the tags' use in the first `counted` questions."""
    if counted == 0:
        return np.zeros((len(asked), TRENDS, asked.shape[1]), np.float32)
    lengths = _spans(counted)
    recent = _recent_uses(tags, bounds, lengths, times, asked, tag_count)
    shares = np.bincount(tags[: bounds[counted]], minlength=tag_count)[asked] / counted
    expected = shares[:, None] * (lengths * -np.expm1(-times[:, None] / lengths))[:, :, None]
    return np.log((recent + 1) / (expected + 1)).astype(np.float32)
