"""A model with a site's rules and spellings: the one way from a ranking to a prediction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import batched
from typing import Protocol, Self, cast, runtime_checkable

from tagloop.asking import PLAIN_ASK, Ask
from tagloop.errors import InputError
from tagloop.methods.interface import KnowsMeaning, LiveModel, Method, Model
from tagloop.questions import Tagged, Text
from tagloop.rules.choosing import Chooser
from tagloop.rules.known import KnownTags
from tagloop.rules.rules import Rules
from tagloop.suggestions import Evidence, Neighbour, Prediction, SuggestionBatch
from tagloop.tags import Spellings, tag_key
from tagloop.tags.spellings import Tally

CANDIDATES = 16  # how many tags a model is asked for when some may be left out
_CHOSEN_AT_ONCE = 256  # questions; their candidates take many times the memory of the result
_LIKELY = 0.2  # A tag that is no candidate hardly ever scores this much.
_CHOOSERS_KEPT = 32  # Making one goes through synonyms and groups, and most askers ask alike.


@runtime_checkable
class _TakesRules(Protocol):
    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None: ...


@runtime_checkable
class _ScoresAnyTags(Protocol):
    def predict_including(
        self, questions: Sequence[Text], tags: Collection[str]
    ) -> SuggestionBatch: ...


class RuledModel:
    """The model knows tags by their keys. All that comes out of here is spelt as the site does.

    Most sites' rules are wholly in the model: it has counted the synonyms, and is told the
    blocked tags. Its answers then only need spelling. Otherwise a `Chooser` goes through them.
    """

    def __init__(self, model: Model, spellings: Spellings, counted: Rules | None = None) -> None:
        """`counted` are the rules under which the model learned. They hold until `use_rules`."""
        self.model = model
        self.has_encoder = isinstance(model, KnowsMeaning)
        self._takes_rules = isinstance(model, _TakesRules)
        self._scores_any_tags = isinstance(model, _ScoresAnyTags)
        self.spellings = spellings
        self._counted = counted or Rules()
        self._choosers: dict[tuple[int, Ask], Chooser] = {}
        self.use_rules(self._counted)

    @classmethod
    def train(cls, method: Method, history: Sequence[Tagged], rules: Rules) -> Self:
        """Learn from questions whose tags are as the site spells them, oldest first."""
        counted = rules.counted(history)
        if not counted:
            but = " that are not ignored" if any(question.tags for question in history) else ""
            raise InputError(f"the history has no question with tags{but}")
        return cls(method.train(counted), Spellings.of(each.tags for each in history), rules)

    def use_rules(self, rules: Rules) -> None:
        """Obey the rules at once, even those that the model's counts do not reflect yet."""
        self.rules = rules
        self._hidden: set[str] = set()  # keys of the model that must not be suggested
        self._renamed: dict[str, str] = {}  # keys of the model that await a merge
        self._declared = rules.canonical(rules.declared)
        self._sort_out([*self.spellings.uses, *self._declared])
        self._tell_model()
        if isinstance(self.model, KnowsMeaning):
            self.model.use_descriptions(rules.descriptions_by_key)
        self.known = KnownTags(self.spellings, rules)
        self._refresh()

    def follow(self, change: Tally) -> None:
        """Take in what a fold did to the tally of tags."""
        self.known.follow(change)
        hidden = len(self._hidden)
        self._sort_out(change)
        if len(self._hidden) > hidden:
            self._tell_model()
        self._refresh()

    def predict(
        self, questions: Sequence[Text], max_tags: int, ask: Ask = PLAIN_ASK
    ) -> list[Prediction]:
        if self._needs_chooser or (ask is not PLAIN_ASK and ask != PLAIN_ASK):
            return self._choose(questions, max_tags, ask)
        predictions = self.model.predict(questions, max_tags).predictions(self.known.spelling)
        if self._may_run_short:
            short = [at for at, each in enumerate(predictions) if len(each.ranked) < ask.limit]
            filled = self._choose([questions[at] for at in short], max_tags, ask) if short else ()
            for at, prediction in zip(short, filled, strict=True):
                predictions[at] = prediction
        return predictions

    def explain(self, question: Text, tags: Sequence[str]) -> list[Evidence]:
        old_names: Mapping[str, str] = {
            new: old for old, new in self._renamed.items() if new not in self.spellings.uses
        }
        keys = [old_names.get(key, key) for key in map(tag_key, tags)]
        return cast(LiveModel, self.model).explain(question, keys)

    def neighbours(self, question: Text, count: int) -> list[Neighbour]:
        """A model without an encoder knows none."""
        model = self.model
        return model.neighbours(question, count) if isinstance(model, KnowsMeaning) else []

    def _choose(self, questions: Sequence[Text], max_tags: int, ask: Ask) -> list[Prediction]:
        if (chooser := self._choosers.get((max_tags, ask))) is None:
            if len(self._choosers) >= _CHOOSERS_KEPT:
                self._choosers.clear()
            chooser = Chooser(self.known, self._hidden, self._renamed, max_tags, ask)
            self._choosers[max_tags, ask] = chooser
        predictions: list[Prediction] = []
        for some in batched(questions, _CHOSEN_AT_ONCE):
            rankings = self.model.predict(some, max(max_tags, ask.limit, CANDIDATES)).predictions()
            groups = chooser.required_members if self._scores_any_tags else []
            others = self._score_members(groups, some, rankings)
            predictions += map(chooser.choose, rankings, others, strict=True)
        return predictions

    def _score_members(
        self, groups: list[frozenset[str]], questions: Sequence[Text], rankings: list[Prediction]
    ) -> list[dict[str, float]]:
        """Rank a question again for each group whose best member may not have been a candidate."""
        scores: list[dict[str, float]] = [{} for _ in questions]
        for members in groups:
            if rows := [at for at, each in enumerate(rankings) if _lacks(each, members)]:
                asked = [questions[at] for at in rows]
                batch = cast(_ScoresAnyTags, self.model).predict_including(asked, members)
                for at, (ranked, probabilities, _, _) in zip(
                    rows, batch.predictions(), strict=True
                ):
                    for key, probability in zip(ranked, probabilities, strict=True):
                        if key in members:
                            scores[at].setdefault(key, probability)
        return scores

    def _sort_out(self, tags: Iterable[str]) -> None:
        rules = self.rules
        if not (rules.blocked or rules.ignored or rules.synonyms):
            return
        for key in self._counted.canonical(tags):
            end = rules.end_of(key)
            if rules.hides(end):
                self._hidden.add(key)
            elif end != key:
                self._renamed[key] = end

    def _tell_model(self) -> None:
        if self._takes_rules:
            cast(_TakesRules, self.model).use_rules(self._hidden, self._declared)

    def _refresh(self) -> None:
        rules = self.rules
        self._choosers.clear()
        is_untold = bool(self._hidden) and not self._takes_rules
        self._needs_chooser = bool(rules.groups or self._renamed or is_untold)
        # A pattern can hide most of a question's candidates, and then others must fill in.
        self._may_run_short = bool(self._hidden) and rules.blocked_tags.has_wildcards


def _lacks(ranking: Prediction, members: frozenset[str]) -> bool:
    """Whether none of the members is likely."""
    for key, probability in zip(ranking.ranked, ranking.probabilities, strict=True):
        if key in members or probability < _LIKELY:
            return probability < _LIKELY
    return True
