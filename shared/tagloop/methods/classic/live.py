"""Naive Bayes as a site's live model."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from tagloop.methods.classic.calibration import UNFITTED, Reals
from tagloop.methods.classic.count_scorer import CountScorer
from tagloop.methods.classic.declared import TagNames
from tagloop.methods.classic.scored import ScoredModel
from tagloop.methods.interface import Arrays
from tagloop.methods.stored import ArraySpec, check_arrays
from tagloop.questions import Question, Text
from tagloop.suggestions import PLACES, Evidence, SuggestionBatch
from tagloop.text.spellings import spelt_words
from tagloop.text.words import words

# Nothing is known of an unused tag but that the question names it, in its title or in its body.
NAMED_IN_TITLE, NAMED_IN_BODY = 0.5, 0.25
NAMES_TO_HALVE = 1.5  # earlier questions that had the name and not the tag
EVIDENCE_WORDS = 5
_FIT = {"calibration": ArraySpec(np.float64, UNFITTED.shape, "a logistic regression's weights")}


class LiveCountModel:
    def __init__(self, scorer: CountScorer) -> None:
        self._scorer = scorer
        self._calibration: Reals | None = None
        self._blocked: frozenset[str] = frozenset()
        self._declared = TagNames((), None)

    def apply(self, served_delta: Arrays) -> None:
        self._scorer.counts.apply(served_delta)

    def use_fit(self, fit: Arrays | None) -> None:
        if fit is not None:
            check_arrays(_FIT, fit)
        self._calibration = None if fit is None else fit["calibration"]

    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None:
        self._blocked = frozenset(blocked)
        self._declared = TagNames(set(declared) - self._blocked, self._scorer.analyzer.stemmer)

    def tag_counts(self) -> dict[str, int]:
        return self._scorer.counts.tag_counts()

    def predict(self, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        counts = self._scorer.counts
        one_tag = counts.one_tag and counts.questions > 0
        model = ScoredModel(self._scorer, self._calibration, one_tag, self._blocked)
        batch = model.predict(questions, max_tags)
        if not self._declared:
            return batch
        column_of: dict[str, int] = {}
        for row, named in enumerate(self._unused_named(questions)):
            for tag, chance in named.items():
                column = column_of.setdefault(tag, len(batch.names) + len(column_of))
                _propose(batch, row, column, chance, 1 if one_tag else max_tags)
        return batch._replace(names=[*batch.names, *column_of])

    def _unused_named(self, questions: Sequence[Text]) -> list[dict[str, float]]:
        """For each question, the chances of the declared tags that it names and nobody has used."""
        analyzer, counts = self._scorer.analyzer, self._scorer.counts
        named = [
            dict.fromkeys(self._declared.found_in(body), NAMED_IN_BODY)
            | dict.fromkeys(self._declared.found_in(title), NAMED_IN_TITLE)
            for title, body in words(questions, analyzer.stemmer)
        ]
        unused = list({tag for tags in named for tag in tags}.difference(counts.names))
        bags = analyzer.bags(list(map(Question, unused)))
        with_term = counts.look_up(bags.terms)[1][:, 1]
        # A name is no commoner than its rarest word. One of stop words alone is everywhere.
        discounts = {
            tag: 1 + with_term[terms].min(initial=counts.questions) / NAMES_TO_HALVE
            for tag, terms in zip(unused, bags.counts.tolil().rows, strict=True)
        }
        return [
            {tag: chance / discounts[tag] for tag, chance in tags.items() if tag in discounts}
            for tags in named
        ]

    def explain(self, question: Text, tags: Sequence[str]) -> list[Evidence]:
        analyzer, names = self._scorer.analyzer, self._scorer.names
        bag = analyzer.bags([question])
        weights = self._scorer.weigh(self._scorer.counts, bag.terms)
        spellings = list(dict.fromkeys(spelt_words(question)))
        # Which of the question's terms each spelling stands for.
        spelt = analyzer.bags(list(map(Question, spellings))).over(bag.terms).counts.sign()
        firsts = np.unique(spelt.indices, return_index=True)[1]
        rows = np.unique(spelt.tocoo().row[firsts])
        occurrences = sparse.csr_array(spelt[rows].multiply(bag.counts))
        title, body = words([question], analyzer.stemmer)[0]
        named = set(TagNames(tags, analyzer.stemmer).found_in(title + body))
        evidence = []
        for tag in tags:
            if tag in names:
                added = weights.of_tag(names.index(tag)).of_terms(occurrences)[:, 0]
            else:  # an unused tag rests on its name alone
                name = analyzer.bags([Question(tag)]).over(bag.terms).counts
                added = (occurrences @ name.T).toarray()[:, 0] * (tag in named)
            best = [rows[at] for at in np.argsort(-added)[:EVIDENCE_WORDS] if added[at] > 0]
            evidence.append(Evidence([spellings[row] for row in best], tag in named))
        return evidence


def _propose(batch: SuggestionBatch, row: int, column: int, chance: float, max_tags: int) -> None:
    """Suggest a tag below those that are as likely. It is chosen from even odds on."""
    ranked, probabilities = batch.ranked[row], batch.probabilities[row]
    place = int((probabilities >= chance).sum())
    if place < len(ranked):
        ranked[place:] = [column, *ranked[place:-1]]
        probabilities[place:] = [round(chance, PLACES), *probabilities[place:-1]]
        if place < batch.chosen[row] or chance >= NAMED_IN_TITLE:
            batch.chosen[row] = min(max(batch.chosen[row], place) + 1, max_tags)
