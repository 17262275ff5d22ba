"""What came of choosing a tag: the probability that it was given, and whether it was right."""

from collections.abc import Collection, Sequence

from tagloop.rules import Rules
from tagloop.tags import tag_key

MAX_OUTCOMES = 500  # that are kept for one tag
_STEPS = 10_000  # Probabilities have four decimal places.

# For each tag as it was spelt, its outcomes, oldest first.
# One number holds both parts of an outcome.
type Outcomes = dict[str, list[int]]


def unpack(outcome: int) -> tuple[float, bool]:
    """An outcome's probability, and whether the tag was right."""
    return (outcome >> 1) / _STEPS, bool(outcome & 1)


def add_outcomes(
    outcomes: Outcomes,
    chosen: Sequence[str],
    probabilities: Sequence[float],
    confirmed: Collection[str],
    rules: Rules,
) -> None:
    """Add what came of one question's chosen tags. All tags may be in any spelling."""
    true = rules.canonical(confirmed)
    if not true:
        return  # Without a tag that counts, the question is unconfirmed.
    for tag, probability in zip(chosen, probabilities, strict=False):
        own = outcomes.setdefault(tag, [])
        own.append(round(probability * _STEPS) << 1 | (rules.end_of(tag) in true))
        del own[:-MAX_OUTCOMES]


def under_rules(outcomes: Outcomes, rules: Rules) -> Outcomes:
    """The outcomes by the keys that tags have now. A merged tag's come before its target's."""
    merged: Outcomes = {}
    for tag, own in outcomes.items():
        for key in rules.canonical([tag]):
            others = merged.get(key, [])
            merged[key] = others + own if key == tag_key(tag) else own + others
    return merged
