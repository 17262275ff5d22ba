"""Live quality: first predictions, scored against the confirmations that followed."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import msgspec

from tagloop.ledger.collapse import describe_collapse
from tagloop.ledger.entry import FirstPrediction
from tagloop.metrics import RunningScores, f1
from tagloop.rules import NO_RULES, Rules
from tagloop.rules.known import KnownTags
from tagloop.store import LAST, Store, Table, Transaction
from tagloop.tags import Spellings
from tagloop.track_records.outcomes import Outcomes, add_outcomes

WINDOW = 1000
_CURVE_POINTS = 100
_SUMMARY = "summary"
_OUTCOMES = "outcomes"  # of each tag, from the scores that have left the window


class Scored(msgspec.Struct, array_like=True):
    """A question's first prediction, and the tags that it has now, as they were spelt.

    One without a `prediction` is a correction: it gives an earlier score of that id new tags.
    """

    prediction: FirstPrediction | None
    tags: tuple[str, ...]
    id: str = ""
    withdrawn: bool = False  # the question is unconfirmed again, and counts for nothing
    on_curve: float | None = None  # the F1 that the curve holds for it, if not its plain one

    @property
    def chosen(self) -> list[str]:
        return self.prediction[0] if self.prediction else []

    @property
    def probabilities(self) -> list[float]:
        return self.prediction[1] if self.prediction else []

    @property
    def curve_f1(self) -> float:
        return f1(self.chosen, self.tags) if self.on_curve is None else self.on_curve

    def under(self, rules: Rules) -> Scored:
        """The score by keys, as the rules have it. With only ignored tags it is withdrawn."""
        chosen, tags = (
            rules.as_predicted(self.chosen, self.probabilities),
            rules.canonical(self.tags),
        )
        prediction = (list(chosen), list(chosen.values()))
        return Scored(prediction, tags, self.id, self.withdrawn or not tags)


class TagQuality(NamedTuple):
    tag: str
    f1: float
    missed: int  # confirmed, not predicted
    wrong: int  # predicted, not confirmed


class CurvePoint(NamedTuple):
    questions: int  # scored so far
    f1: float  # mean since the previous point


class AutoQuality(NamedTuple):
    """How tags at or above the site's `auto_threshold` have fared."""

    threshold: float
    precision: float | None
    coverage: float | None  # the share of questions that got such a tag
    sample: int  # how many such tags the precision rests on


class Quality(NamedTuple):
    """Means for each question, over the last `window` scored; None while there are none."""

    scored: int
    window: int
    f1: float | None
    precision: float | None
    recall: float | None
    worst_tags: list[TagQuality]
    curve: list[CurvePoint]
    auto: AutoQuality | None
    collapse: str | None  # what has gone wrong lately, if anything has


class _Summary(msgspec.Struct, array_like=True):
    batches: int = 0  # absorbed so far
    scored: int = 0
    recent: list[Scored] = []
    step: int = 10  # questions for each point of the curve; doubles to bound its length
    f1_sums: list[float] = []

    def absorb(self, batch: list[Scored], rules: Rules) -> list[Scored]:
        """Take in a batch, and return the scores that it pushes out of the window."""
        corrections = {each.id: each.tags for each in batch if each.prediction is None}
        if corrections:
            self._correct(corrections)
        for score in batch:
            if score.prediction is not None:
                self._add(score)
        self.rescore(rules, len(self.recent) - WINDOW)
        retired, self.recent = self.recent[:-WINDOW], self.recent[-WINDOW:]
        self.batches += 1
        return retired

    def rescore(self, rules: Rules, count: int) -> list[Scored]:
        """Return the oldest `count` recent scores under the rules, and put those on the curve."""
        ruled = []
        first = self.scored - len(self.recent)
        for number, score in zip(range(first, first + count), self.recent, strict=False):
            ruled.append(score.under(rules))
            # A point cannot lose a question, so one with only ignored tags stays there as it was.
            counted = ruled[-1] if ruled[-1].tags else score.under(NO_RULES)
            before, score.on_curve = score.curve_f1, f1(counted.chosen, counted.tags)
            self.f1_sums[number // self.step] += score.on_curve - before
        return ruled

    def _add(self, score: Scored) -> None:
        if self.scored == self.step * _CURVE_POINTS:
            sums = self.f1_sums
            self.f1_sums = [sums[at] + sums[at + 1] for at in range(0, _CURVE_POINTS, 2)]
            self.step *= 2
        if self.scored % self.step == 0:
            self.f1_sums.append(0.0)
        score.on_curve = 0.0  # until it is rescored
        self.scored += 1
        self.recent.append(score)

    def _correct(self, corrections: dict[str, tuple[str, ...]]) -> None:
        """A correction of a question that has left the window changes nothing."""
        for score in self.recent:
            if (tags := corrections.get(score.id)) is None:
                continue
            score.withdrawn = not tags
            if tags:
                score.on_curve, score.tags = score.curve_f1, tags


_unpack_batch = msgspec.msgpack.Decoder(list[Scored]).decode
_unpack_outcomes = msgspec.msgpack.Decoder(Outcomes).decode


def quality_table(site: str) -> Table:
    return Table(site, "quality")


class _Loaded(NamedTuple):
    stored: bytes | None  # the summary, as it was read
    summary: _Summary
    absorbed: dict[str, bytes]  # the batches that have been taken into it since
    outcomes: Outcomes  # from before its window


class Scoreboard:
    """Workers append batches without contending, and now and then merge them into a summary."""

    def __init__(self, store: Store, site: str) -> None:
        self._store = store
        self._table = quality_table(site)

    def record(self, transaction: Transaction, batch: Sequence[Scored]) -> None:
        if batch:
            transaction.append(self._table, msgspec.msgpack.encode(batch))

    def compact(
        self,
        read_rules: Callable[[], Rules] = Rules,
        outcomes: bool = False,
        erase: Collection[str] = (),
    ) -> bool:
        """Merge the batches, and blank the scores of the ids in `erase`. False after a race.

        With `outcomes`, what leaves the window is kept for each tag.
        """
        stored, summary, absorbed, older = self._load(read_rules, outcomes)
        erased = [place for place, score in enumerate(summary.recent) if score.id in erase]
        for place in erased:
            summary.recent[place] = Scored(([], []), (), "", True, summary.recent[place].curve_f1)
        if absorbed or erased:
            transaction = Transaction()
            transaction.expect(self._table, {_SUMMARY: stored, **absorbed})
            transaction.put(self._table, {_SUMMARY: msgspec.msgpack.encode(summary)})
            if older:
                transaction.put(self._table, {_OUTCOMES: msgspec.msgpack.encode(older)})
            transaction.remove(self._table, absorbed)
            return self._store.commit(transaction)
        return True

    def read(self, auto_threshold: float | None = None, rules: Rules = NO_RULES) -> Quality:
        """The window is scored under `rules`. The curve's older points stay as they were scored."""
        summary = self._load(lambda: rules).summary
        spelt = (tags for score in summary.recent for tags in (score.chosen, score.tags))
        spell = KnownTags(Spellings.of(spelt), rules).spell
        scores = RunningScores()
        recent = [score for score in summary.rescore(rules, WINDOW) if not score.withdrawn]
        for score in recent:
            scores.add(score.chosen, score.tags)
        return Quality(
            scored=summary.scored - len(summary.recent) + len(recent),
            window=scores.questions,
            f1=round(scores.f1, 4) if scores.questions else None,
            precision=round(scores.precision, 4) if scores.questions else None,
            recall=round(scores.recall, 4) if scores.questions else None,
            worst_tags=[
                TagQuality(
                    spell(tag.tag), round(tag.f1, 4), tag.true - tag.hits, tag.chosen - tag.hits
                )
                for tag in scores.worst_tags(10)
            ],
            curve=_curve(summary),
            auto=None if auto_threshold is None else _auto(recent, auto_threshold, rules),
            collapse=describe_collapse(
                [f1(each.chosen, each.tags) for each in recent],
                [each.tags for each in recent],
                spell,
            ),
        )

    def outcomes(self, rules: Rules) -> Outcomes:
        """What has come of choosing each tag in first predictions."""
        loaded = self._load(lambda: rules, with_outcomes=True)
        _add_outcomes(loaded.outcomes, loaded.summary.recent, rules)
        return loaded.outcomes

    def _load(self, read_rules: Callable[[], Rules], with_outcomes: bool = False) -> _Loaded:
        keys = [_SUMMARY, LAST, _OUTCOMES] if with_outcomes else [_SUMMARY, LAST]
        while True:
            stored, last, *older = self._store.get(self._table, keys)
            outcomes: Outcomes = _unpack_outcomes(older[0]) if older and older[0] else {}
            summary = msgspec.msgpack.decode(stored, type=_Summary) if stored else _Summary()
            numbers = [str(number + 1) for number in range(summary.batches, int(last or 0))]
            found = zip(numbers, self._store.get(self._table, numbers), strict=True)
            batches = {number: batch for number, batch in found if batch}
            if len(batches) == len(numbers):  # else another worker has just compacted
                rules = read_rules() if batches else NO_RULES
                for batch in batches.values():
                    retired = summary.absorb(_unpack_batch(batch), rules)
                    if with_outcomes:
                        _add_outcomes(outcomes, retired, rules)
                return _Loaded(stored, summary, batches, outcomes)


def _add_outcomes(outcomes: Outcomes, scores: Sequence[Scored], rules: Rules) -> None:
    for score in scores:
        if not score.withdrawn:
            add_outcomes(outcomes, score.chosen, score.probabilities, score.tags, rules)


def _mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 4) if values else None


def _curve(summary: _Summary) -> list[CurvePoint]:
    points = []
    for number, f1_sum in enumerate(summary.f1_sums):
        start = number * summary.step
        end = min(start + summary.step, summary.scored)
        points.append(CurvePoint(end, round(f1_sum / (end - start), 4)))
    return points


def _auto(recent: Sequence[Scored], threshold: float, rules: Rules) -> AutoQuality:
    verdicts = [
        [
            tag in score.tags
            for tag, probability in zip(score.chosen, score.probabilities, strict=True)
            if probability >= threshold and not rules.is_manual(tag)
        ]
        for score in recent
    ]
    applied = [right for question in verdicts for right in question]
    coverage = _mean([bool(question) for question in verdicts])
    return AutoQuality(threshold, _mean(applied), coverage, len(applied))
