"""Noticing from live scores that something has gone badly wrong on a site."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import sqrt
from statistics import fmean

LATEST, MIN_SCORES = 100, 50
MIN_STANDARD_ERRORS = 4.0
TAKEN_OVER_SHARE, USUAL_SHARE = 0.9, 0.3


def describe_collapse(
    f1s: Sequence[float], tags: Sequence[Sequence[str]], spell: Callable[[str], str]
) -> str | None:
    """Compare the latest scored questions with the earlier ones, both given oldest first.

    When confirmations all carry one wrong tag, the model soon learns it and F1 looks perfect. So
    a tag that has taken over counts as a collapse too, whatever the scores are.
    """
    latest = min(LATEST, len(f1s) // 2)
    if latest < MIN_SCORES:
        return None
    for tag, uses in Counter(tag for each in tags[-latest:] for tag in each).most_common(5):
        at_first = sum(tag in each for each in tags[:latest])
        if uses >= TAKEN_OVER_SHARE * latest and at_first <= USUAL_SHARE * latest:
            return (
                f"The tag {spell(tag)!r} is on {uses} of the latest {latest} confirmed questions, "
                f"up from {at_first} in {latest}, so live F1 no longer says much."
            )
    now = f1s[-latest:]
    # The oldest scores alone keep a long collapse from becoming its own baseline too soon.
    for before in (f1s[:-latest], f1s[:latest]):
        error = sqrt(_variance_of_mean(now) + _variance_of_mean(before))
        if fmean(now) < min(fmean(before) / 2, fmean(before) - MIN_STANDARD_ERRORS * error):
            return (
                f"Live F1 has fallen from {fmean(before):.2f} to {fmean(now):.2f} "
                f"on the latest {latest} confirmed questions."
            )
    return None


def _variance_of_mean(values: Sequence[float]) -> float:
    mean = fmean(values)
    return fmean((value - mean) ** 2 for value in values) / len(values)
