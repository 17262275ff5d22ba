"""The classic methods against scikit-learn and plain arithmetic."""

import random
from collections import Counter

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from support.made_up import made_up_questions
from tagloop import methods
from tagloop.errors import InputError
from tagloop.methods.classic.bags import Analyzer, term_key
from tagloop.methods.classic.count_scorer import CountScorer
from tagloop.methods.classic.entropy_bayes import entropy_weights
from tagloop.methods.classic.labeled_lda import sample_topics
from tagloop.methods.classic.pairwise_svm import count_votes
from tagloop.methods.classic.svm import fit_hyperplanes
from tagloop.methods.classic.tag_count import learn_counter
from tagloop.methods.classic.vocabulary import TfIdf, select_terms
from tagloop.methods.options import LEARNED_COUNTS, Options
from tagloop.questions import Question

HISTORY = made_up_questions(150)
UNSEEN = [*made_up_questions(20, seed=1), Question("Unheard words, dough")]


def test_incremental_is_batch_is_multinomial_nb():
    method = methods.method("nb")
    passing = [Question("Nori for maki dough", "", ("sushi", "rice"))]
    counts = method.load_counts(None)
    counts.fold([], passing)
    for start in range(0, len(HISTORY), 7):
        counts.fold([], HISTORY[start : start + 7])
    counts.fold(passing, [])
    batch = method.learn(HISTORY).scores(UNSEEN)
    assert np.array_equal(CountScorer(method.analyzer, counts, method.weigh).scores(UNSEEN), batch)

    bags = method.analyzer.bags(HISTORY)
    unseen = method.analyzer.bags(UNSEEN).over(bags.terms).counts
    for column, tag in enumerate(counts.names):
        oracle = MultinomialNB(alpha=1).fit(bags.counts, [tag in q.tags for q in HISTORY])
        rest, own = oracle.predict_joint_log_proba(unseen).T
        assert batch[:, column] == pytest.approx(own - rest)


def test_entropy_weights_are_one_less_relative_entropy():
    counts = np.random.default_rng(0).poisson(0.7, (50, 6)) + np.eye(50, 6, dtype=int)
    counts = counts[counts.any(axis=1)]
    expected = 1 - stats.entropy(counts, axis=1) / np.log(6)
    assert entropy_weights(sparse.csr_array(counts)) == pytest.approx(expected)


def test_entropy_bayes_ignores_terms_that_are_rare_common_or_spread_evenly():
    history = [
        Question(f"{word} {'everywhere' if number < 40 else 'evenly'}", "", (tag,))
        for word, tag in (("dough", "bread"), ("kettle", "tea"))
        for number in range(60)
    ] + [Question("lonely everywhere", "", ("tea",))]
    words = ["", "lonely", "everywhere", "evenly", "dough"]
    nothing, *ignored, dough = (
        methods.method("nb-entropy").learn(history).scores(list(map(Question, words)))
    )
    assert np.allclose(ignored, nothing)
    assert dough[0] > dough[1]


def test_each_tag_gets_its_own_hyperplane_with_an_intercept():
    generator = np.random.default_rng(0)
    dense = generator.random((120, 30)) * (generator.random((120, 30)) < 0.2)
    carried = (dense @ generator.normal(size=(30, 70)) > 0.5).astype(np.int64)
    weights = fit_hyperplanes(sparse.csr_array(dense, dtype=np.float32), sparse.csr_array(carried))
    for tag in (0, 69):
        oracle = LinearSVC(C=1, tol=1e-6, max_iter=100_000).fit(dense, carried[:, tag])
        expected = np.append(oracle.coef_[0], oracle.intercept_)
        assert weights.toarray()[:, tag] == pytest.approx(expected, abs=0.05)


def test_tf_idf_is_scikit_learns():
    bags = Analyzer("english", Options(), "all").bags(HISTORY)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(bags.counts).toarray()
    assert TfIdf(bags).vectors(bags).toarray() == pytest.approx(expected, abs=1e-6)


def test_an_svm_abstains_inside_its_margin():
    # The pairs are (0, 1), (0, 2), (1, 2). By signs alone, category 0 would win.
    (votes,) = count_votes(np.array([[0.1, 0.9, -1.5]]), 3)
    assert votes.round().tolist() == [0, 0, 1]
    assert votes[0] > votes[1]


def test_the_pairwise_svm_refuses_too_many_categories():
    history = [Question("Q", "", (str(number),)) for number in range(501)]
    with pytest.raises(InputError, match="501 tags"):
        methods.method("svm-pairwise").train(history)


def test_labeled_lda_gives_a_word_to_the_tag_that_explains_it():
    counts = np.array([[4, 0, 0], [0, 4, 0], [2, 2, 0], [0, 0, 3]] * 20)
    carried = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]] * 20)
    assigned = sample_topics(sparse.csr_array(counts), sparse.csr_array(carried)).toarray()
    assert assigned.sum(axis=1) == pytest.approx(counts.sum(axis=0))
    assert assigned == pytest.approx(np.diag([120, 120, 60]), abs=1)


def test_the_prior_draws_in_proportion_to_frequency():
    history = [Question("Q", "", (tag,)) for tag in "aaaaaabbbc"]
    questions = [Question(f"Question {number}") for number in range(3000)]
    predictions = methods.method("prior").train(history).predict(questions, 1).predictions()
    drawn = Counter(prediction.tags[0] for prediction in predictions)
    assert [drawn[tag] / 3000 for tag in "abc"] == pytest.approx([0.6, 0.3, 0.1], abs=0.03)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"bake": 4, "rye": 2}),
        ({"title": "merged"}, {"bake": 2, "rye": 2}),
        ({"title": "apart"}, {"title bake": 1, "bake": 1, "rye": 2}),
        ({"purify": False}, {"baking": 3, "baked": 1, "rye": 2, "200": 1}),
        ({"vocabulary": "all"}, {"bake": 4, "rye": 2, "the": 1}),
        ({"vocabulary_size": 1}, {"bake": 4}),
    ],
)
def test_vocabulary_options(options, expected):
    analyzer = Analyzer("english", Options(**options), "frequent")
    bags = select_terms(analyzer.bags([Question("Baking", "the rye baked rye 200")]), analyzer)
    counts = dict(zip(bags.terms.tolist(), bags.counts.toarray()[0], strict=True))
    assert counts == {term_key(term): count for term, count in expected.items()}


def test_bm25_keeps_the_best_share_of_each_question():
    analyzer = Analyzer("english", Options(vocabulary="bm25", bm25_share=0.5), "frequent")
    bags = analyzer.bags([Question(f"help {word}") for word in ("rye", "tea", "fish")])
    assert set(select_terms(bags, analyzer).terms.tolist()) == set(
        map(term_key, ["rye", "tea", "fish"])
    )


@pytest.mark.parametrize("clip", [False, True])
@pytest.mark.parametrize("count", LEARNED_COUNTS)
def test_a_count_is_learned_from_the_words(count, clip):
    kinds = [
        Question("simple lone single", "", ("a",)),
        Question("broad wide mixed", "", tuple("abc")),
    ]
    history = random.Random(0).choices(kinds, k=3000)
    counter = learn_counter(history, "english", Options(count=count, clip=clip))
    assert counter(kinds).tolist() == [1, 3]
