"""What a bot would apply to the test questions, straight after an import of the training ones."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from tagloop.evaluation.trial import Trial
from tagloop.methods.interface import Method
from tagloop.metrics import share
from tagloop.questions import Tagged
from tagloop.rules import Rules
from tagloop.tags import tag_key
from tagloop.track_records.held_back import held_back_outcomes
from tagloop.track_records.verdicts import TrackRecords, Verdict

USUAL_THRESHOLD = 0.9


class Hits(NamedTuple):
    """On how many test questions a tag stood, and on how many of them it was right."""

    times: int
    right: int

    @classmethod
    def of(cls, outcomes: Sequence[bool]) -> Hits:
        return cls(len(outcomes), sum(outcomes))

    def __str__(self) -> str:
        return f"{self.right:,} of {self.times:,}"


class TagTrial(NamedTuple):
    """A tag's verdict from the training questions, and how it then did on the test questions."""

    verdict: Verdict
    at_threshold: Hits  # wherever it was chosen at or above the threshold
    applied: Hits


class AutoTrial(NamedTuple):
    threshold: float
    confident: list[list[str]]  # for each test question
    tags: list[TagTrial]  # the most often at the threshold first
    coverage: float  # the share of scored questions that get a tag

    @property
    def applied(self) -> int:
        return sum(tag.applied.times for tag in self.tags)

    @property
    def right(self) -> int:
        return sum(tag.applied.right for tag in self.tags)

    def __str__(self) -> str:
        earned = sum(tag.verdict.applied for tag in self.tags)
        return (
            f"At auto_threshold = {self.threshold}, {earned:,} of {len(self.tags):,} tags have "
            f"earned being applied. They would be applied {self.applied:,} times, rightly "
            f"{self.right:,} times, on {self.coverage:.0%} of the test questions."
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "precision": self.right / self.applied if self.applied else None,
            "coverage": self.coverage,
            "sample": self.applied,
            "tags": [
                verdict._asdict()
                | {"test_at_threshold": at_threshold._asdict(), "test_applied": applied._asdict()}
                for verdict, at_threshold, applied in self.tags
            ],
        }


def run_auto_trial(
    trial: Trial,
    method: Method,
    train: Sequence[Tagged],
    max_tags: int,
    rules: Rules,
    threshold: float,
) -> AutoTrial:
    """Make track records as an import does, and hold a trial's predictions against them."""
    records = TrackRecords(held_back_outcomes(method, train, rules, max_tags), {}, rules)
    confident = [
        records.confident(each.tags, each.probabilities, threshold) for each in trial.predictions
    ]
    verdicts = {tag_key(verdict.tag): verdict for verdict in records.verdicts(threshold)}
    at_threshold: dict[str, list[bool]] = defaultdict(list)
    applied: dict[str, list[bool]] = defaultdict(list)
    scored = [at for at, each in enumerate(trial.test) if each.tags and at not in trial.in_training]
    for at in scored:
        prediction = trial.predictions[at]
        for tag, probability in zip(prediction.tags, prediction.probabilities, strict=False):
            if probability >= threshold:
                key, is_right = tag_key(tag), tag in trial.test[at].tags
                at_threshold[key].append(is_right)
                if tag in confident[at]:
                    applied[key].append(is_right)
                if key not in verdicts:
                    verdicts[key] = records.verdict(tag, threshold)
    tags = [
        TagTrial(verdict, Hits.of(at_threshold[key]), Hits.of(applied[key]))
        for key, verdict in verdicts.items()
    ]
    coverage = share(sum(bool(confident[at]) for at in scored), len(scored))
    tags.sort(key=lambda tag: -tag.at_threshold.times)
    return AutoTrial(threshold, confident, tags, coverage)
