"""Naive Bayes as a site's live model."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from tagloop.methods.classic.calibration import Reals
from tagloop.methods.classic.count_scorer import CountScorer
from tagloop.methods.classic.scored import ScoredModel
from tagloop.methods.interface import Arrays
from tagloop.questions import Question, Text
from tagloop.suggestions import Evidence, SuggestionBatch
from tagloop.text.spellings import spelt_words
from tagloop.text.words import words

NAMED_PROBABILITY = 0.5  # nothing is known of a declared tag but that the question names it
EVIDENCE_WORDS = 5


class LiveCountModel:
    def __init__(self, scorer: CountScorer) -> None:
        self._scorer = scorer
        self._calibration: Reals | None = None
        self._blocked: frozenset[str] = frozenset()
        self._declared: dict[str, str] = {}

    def apply(self, served_change: Arrays) -> None:
        self._scorer.counts.apply(served_change)

    def use_fit(self, fit: Arrays | None) -> None:
        self._calibration = None if fit is None else fit["calibration"]

    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None:
        self._blocked = frozenset(blocked)
        tags = sorted(set(declared) - self._blocked)
        phrases = self._phrases(list(map(Question, tags)))
        self._declared = {
            tag: phrase for tag, phrase in zip(tags, phrases, strict=True) if phrase.strip()
        }

    def tag_counts(self) -> dict[str, int]:
        counts = self._scorer.counts
        return dict(zip(counts.names, counts.tag_totals[:, 1].tolist(), strict=True))

    def predict(self, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        counts = self._scorer.counts
        one_tag = counts.one_tag and counts.questions > 0
        model = ScoredModel(self._scorer, self._calibration, one_tag, self._blocked)
        batch = model.predict(questions, max_tags)
        unused = sorted(self._declared.keys() - counts.names)
        if not unused:
            return batch
        names = [*batch.names, *unused]
        for row, text in enumerate(self._phrases(questions)):
            for column, tag in enumerate(unused, len(batch.names)):
                if self._declared[tag] in text:
                    _propose(batch, row, column, 1 if one_tag else max_tags)
        return SuggestionBatch(names, batch.ranked, batch.probabilities, batch.chosen)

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
        text, *phrases = self._phrases([question, *map(Question, tags)])
        evidence = []
        for tag, phrase in zip(tags, phrases, strict=True):
            best = []
            if tag in names:
                added = weights.of_tag(names.index(tag)).of_terms(occurrences)[:, 0]
                best = [rows[at] for at in np.argsort(-added)[:EVIDENCE_WORDS] if added[at] > 0]
            named = bool(phrase.strip()) and phrase in text
            evidence.append(Evidence([spellings[row] for row in best], named))
        return evidence

    def _phrases(self, questions: Sequence[Text]) -> list[str]:
        """Stems with a space on each side, so that `in` finds whole words."""
        stems = words(questions, self._scorer.analyzer.stemmer)
        return [f" {' '.join(title + body)} " for title, body in stems]


def _propose(batch: SuggestionBatch, row: int, column: int, max_tags: int) -> None:
    """Give a question a declared tag, below the tags that are more likely."""
    ranked, probabilities = batch.ranked[row], batch.probabilities[row]
    place = int((probabilities > NAMED_PROBABILITY).sum())
    ranked[:] = np.insert(ranked, place, column)[:-1]
    probabilities[:] = np.insert(probabilities, place, NAMED_PROBABILITY)[:-1]
    batch.chosen[row] = min(max(batch.chosen[row], place) + 1, max_tags)
