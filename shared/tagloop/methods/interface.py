"""The small interface that every tagging method stands behind.

Whatever takes `Arrays` checks them first. If they are unsound it raises `DamagedError`, and changes
nothing.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from numpy.typing import NDArray

from tagloop.encoders.vectors import SiteVectors
from tagloop.questions import Tagged, Text
from tagloop.suggestions import Evidence, Neighbour, SuggestionBatch

# All that is ever stored of a model: plain numeric arrays, of any shape. Text is JSON as uint8.
type Arrays = dict[str, NDArray[Any]]


class Model(Protocol):
    def predict(self, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        """Rank tags for each question. The answer does not depend on the rest of the batch."""


class Method(Protocol):
    def train(self, history: Sequence[Tagged]) -> Model:
        """Learn from questions that each have a tag, oldest first."""


class LiveModel(Model, Protocol):
    """A worker's side of a model. One thread uses it at a time."""

    def apply(self, served_delta: Arrays) -> None:
        """Catch up with one fold, in place, at a cost that follows the size of the delta."""

    def use_fit(self, fit: Arrays | None) -> None:
        """Switch the fitted part. Any fit goes with any counts; None is the shipped default."""

    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None:
        """Never suggest `blocked`; let a question that names a `declared` tag get it."""

    def tag_counts(self) -> dict[str, int]:
        """The tags in use, each with its number of questions."""

    def explain(self, question: Text, tags: Sequence[str]) -> list[Evidence]:
        """The evidence for each of the tags."""


class Counts(Protocol):
    """A trainer's side of a model: exact counts, which fold and unfold in any order."""

    @property
    def questions(self) -> int: ...

    def tag_counts(self) -> dict[str, int]:
        """The tags in use, each with its number of questions."""

    def fold(self, removed: Sequence[Tagged], added: Sequence[Tagged]) -> Arrays:
        """Put questions in, take counted ones out, and return the delta of the counts."""

    def apply(self, delta: Arrays) -> None:
        """Repeat a delta that `fold` returned, on counts loaded from before it."""

    def dump(self) -> Arrays:
        """Everything, for `load_counts`. Later folds leave these arrays as they are."""

    def serve(self) -> Arrays:
        """All that a worker needs, for `load_model`."""

    def serve_delta(self, delta: Arrays) -> Arrays:
        """What `LiveModel.apply` needs to follow the latest fold.

        Weights that the fold did not touch, or barely, lag. So `serve` again once `questions`
        has moved by a tenth.
        """

    def differences(self, other: Any) -> list[str]:
        """How these counts differ from others of the same method; empty if they are equal."""


class LiveMethod(Method, Protocol):
    """A method whose counts fold, so that it can be a site's live model."""

    @property
    def signature(self) -> str:
        """Names method, analyzer and format. Arrays made under another must be rebuilt."""

    def load_counts(self, dumped: Arrays | None) -> Counts:
        """Make counts from `Counts.dump`, or empty ones."""

    def load_model(self, served: Arrays) -> LiveModel:
        """A model from `Counts.serve`. Takes over the (writable) arrays."""

    def fit(self, history: Sequence[Tagged]) -> Arrays | None:
        """Fit what is learned from the last `FIT_WINDOW` questions; None if there is nothing to.

        Shares no state with counts or models, and may run in another thread.
        """

    def train_parts(self, history: Sequence[Tagged]) -> tuple[Counts, Arrays, Arrays | None]:
        """Return the history's counts, what they serve, and a fit, in one pass where it can."""


@runtime_checkable
class UsesEncoder(Protocol):
    """A method with an encoder."""

    vectors: SiteVectors


@runtime_checkable
class KnowsMeaning(Protocol):
    """A model with an encoder."""

    def use_descriptions(self, descriptions: Mapping[str, str]) -> None:
        """Let these words, by tag, stand beside the tags' names."""

    def neighbours(self, question: Text, count: int) -> list[Neighbour]:
        """The confirmed questions that are nearest in meaning, nearest first."""


FIT_WINDOW = 200_000
