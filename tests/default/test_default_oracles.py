"""The default model's kernels beside plain NumPy and scikit-learn."""

import random
from collections import Counter

import numba
import numpy as np
import pytest
from sklearn.svm import LinearSVC

from support.made_up import made_up_questions
from tagloop.kernels.lanes import LANES, store
from tagloop.methods.default import counts as counts_module
from tagloop.methods.default import signals as rows
from tagloop.methods.default.counts import TermCounts, unpack_names
from tagloop.methods.default.descent import descend
from tagloop.methods.default.fitted import MARGIN, UNFITTED, Svms, to_cells
from tagloop.methods.default.lessons import first_signals, svm_lessons
from tagloop.methods.default.margins import Features
from tagloop.methods.default.names import tag_keys
from tagloop.methods.default.network import Network, probabilities
from tagloop.methods.default.postings import BEST, MOST_POSTINGS
from tagloop.methods.default.rows import LENGTH, QUESTIONS, START, TITLES
from tagloop.methods.default.served import Served
from tagloop.questions import Question
from tagloop.text.terms import distinct_terms
from tagloop.text.words import word_keys


def recount(history):
    """(term, tag) -> questions, and the same for titles. A tag of None stands for any."""
    counts, title_counts = Counter(), Counter()
    for question in history:
        keys, titled, _ = distinct_terms(word_keys([question], "english"))
        uses = list(zip(keys.tolist(), titled, strict=True))
        for key, in_title in uses + [(key, False) for key in tag_keys(question.tags).tolist()]:
            for tag in (None, *question.tags):
                counts[key, tag] += 1
                title_counts[key, tag] += int(in_title)
    return counts, +title_counts


def unpacked(postings):
    counts = (postings[:, 1] & -65536).view(np.float32)
    titles = np.rint(counts * (postings[:, 0] >> 23) / 255)
    return np.stack([postings[:, 0] & (2**23 - 1), counts, titles], axis=1).astype(int)


def read(arrays):
    cells = unpacked(arrays["cells"]) if "tag_keys" in arrays else arrays["cells"]
    names = dict(zip(arrays["tags"].tolist(), unpack_names(arrays), strict=True))
    counts, title_counts = Counter(), Counter()
    for key, head in zip(arrays["keys"].tolist(), arrays["heads"].tolist(), strict=True):
        counts[key, None], title_counts[key, None] = head[QUESTIONS], head[TITLES]
        for tag, count, titles in cells[head[START] :][: head[LENGTH]].tolist():
            counts[key, names[tag]], title_counts[key, names[tag]] = count, titles
    return counts, +title_counts


def crowded_questions(count, seed):
    generator = random.Random(seed)
    tags = [f"tag{number}" for number in range(60)]

    def text(length):
        return " ".join(f"w{int(generator.paretovariate(0.6))}" for _ in range(length))

    return [
        Question(text(3), text(8), tuple({*generator.choices(tags, range(60, 0, -1), k=2)}))
        for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_folds_and_unfolds_leave_the_counts_of_what_remains(seed):
    generator = random.Random(seed)
    counts, history = TermCounts("english"), []
    for turn in range(25):
        generator.shuffle(history)
        gone = generator.randint(0, len(history) // 2)
        added = crowded_questions(generator.randint(0, 40), 100 * seed + turn)
        counts.fold(history[:gone], added)
        history = history[gone:] + added
        if turn % 8 == 0:
            assert list(map(dict, read(counts.dump()))) == list(map(dict, recount(history)))


def test_postings_are_each_terms_best_cells():
    history = crowded_questions(3000, 0)
    counts = TermCounts("english")
    counts.fold((), history)
    (exact, _), (served, _) = recount(history), read(counts.serve())
    sizes = counts.tag_counts()
    crowded = 0
    for key in {key for key, _ in exact}:
        lifts = {
            tag: exact[key, tag] / exact[key, None] / (size / len(history))
            for tag, size in sizes.items()
            if exact[key, tag]
        }
        kept = {tag for tag in lifts if served[key, tag]}
        assert all(served[key, tag] == pytest.approx(exact[key, tag], rel=0.004) for tag in kept)
        if len(lifts) <= BEST:
            assert kept == set(lifts)
            continue
        crowded += 1
        merits = {tag: exact[key, tag] * np.log(lift) for tag, lift in lifts.items() if lift > 1.2}
        cut = [*sorted(merits.values(), reverse=True), *[0] * BEST][BEST - 1]
        assert {tag for tag, merit in merits.items() if merit > cut + 1e-6} <= kept
        assert all(merits[tag] >= cut - 1e-6 or sizes[tag] <= 20 for tag in kept)
        assert len(kept) <= MOST_POSTINGS
    assert crowded > 20


def test_a_large_site_serves_fewer_rare_terms_but_counts_them_all(monkeypatch):
    monkeypatch.setattr(counts_module, "_SERVED_CELLS", 9000)
    history = crowded_questions(1000, 0)
    counts = TermCounts("english")
    counts.fold((), history)
    served = counts.serve()
    assert 1000 < len(served["cells"]) < 9000
    assert len(served["keys"]) < len(counts.dump()["keys"])
    assert read(counts.dump()) == recount(history)


def served_of(history):
    counts = TermCounts("english")
    counts.fold((), history)
    return Served("english", counts.serve())


def signals_of(served, svms, asked):
    shown = np.zeros((len(asked), LANES), bool), np.zeros(len(asked), bool)
    return first_signals(served.site, svms, word_keys(asked, "english"), *shown)


def test_signals_are_the_sums_over_postings():
    history, asked = made_up_questions(300), made_up_questions(10, seed=1)
    served = served_of(history)
    candidates, signals = signals_of(served, UNFITTED.svms(served), asked)
    (exact, _), total = recount(history), len(history)
    for index, question in enumerate(asked):
        words = word_keys([question], "english")
        keys, title = distinct_terms(words)[0].tolist(), words.keys[: words.bounds[1]]
        holders = np.array([exact[key, None] for key in keys])
        assert (holders > 0).sum() <= 32  # so that every term is read
        uses = np.array([max((words.keys == key).sum(), 1) for key in keys])
        weights = (1 + np.log(uses)) * (np.log((total + 1) / (holders + 1)) + 0.5)
        weights *= (holders > 0) * (1 + np.isin(keys, title))
        weights /= np.linalg.norm(weights)
        assert {served.names[tag] for tag in candidates[index, :3]} >= set(question.tags)
        for place, tag in enumerate(candidates[index, :7]):
            name, size = served.names[tag], served.tags.sizes[tag]
            together = np.array([exact[key, name] for key in keys])
            present, share = weights * (together > 0), np.maximum(holders, 1) / total
            bayes = present @ np.log((together + 20 * share) / (size + 20) / share)
            votes = present @ ((together + size / total) / (holders + 2))
            found = signals[index, [rows.BAYES, rows.VOTES], place]
            assert found * abs(found) == pytest.approx([bayes, votes], abs=1e-3)


def test_margins_are_the_products_of_features_and_weights():
    served, asked = served_of(crowded_questions(500, 0)), crowded_questions(20, 1)
    tags, generator = len(served.names), np.random.default_rng(0)
    weights = generator.uniform(-3.9, 3.9, (1024 + tags, 2)).astype(np.float32)
    numbers = generator.permutation(tags).astype(np.int32)
    cells = to_cells(weights, np.empty(len(weights), np.int16))
    svms = Svms(numbers, np.zeros((2, tags), np.float32), cells, 1024)
    candidates, signals = signals_of(served, svms, asked)
    found, bounds, rivals = svm_lessons(served.site, word_keys(asked, "english"), 1024)
    assert (rivals == candidates).all()
    assert candidates.min() >= 0
    for index in range(len(asked)):
        span = slice(*bounds[index : index + 2])
        read = weights[found.places[span, None] + numbers[candidates[index]]]
        expected = [found.wording[span] @ read[:, :, 0], found.subject[span] @ read[:, :, 1]]
        assert signals[index, MARGIN : MARGIN + 2] == pytest.approx(np.array(expected), abs=0.04)


def test_descent_reaches_scikit_learns_svm():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(200, 8)).astype(np.float32)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    labels = values[:, 0] + generator.normal(0, 0.6, 200) > 0
    # Scores start at -1, which the constant term undoes, as an intercept would.
    padded = np.hstack([values, np.full((200, 1), 0.3, np.float32)])
    found = Features(np.tile(np.arange(9, dtype=np.uint32), 200), padded.ravel(), padded.ravel())
    lessons = found, np.arange(201) * 9, np.zeros((200, 1), np.int32), labels[:, None].copy()
    weights, duals = np.zeros((9, 2), np.float32), np.zeros((200, 1, 2), np.float32)
    for _ in range(100):
        order = generator.permutation(200).astype(np.int32)
        descend(*lessons, order, weights, duals)
    expected = (
        LinearSVC(C=1.25, intercept_scaling=0.3).fit(values, labels).decision_function(values)
    )
    assert padded @ weights[:, 0] - 1 == pytest.approx(expected, abs=0.05)


@numba.njit
def run_network(layers, signals):
    found = np.empty((len(signals), LANES), np.float32)
    units = np.empty((layers.hidden.shape[1], LANES), np.float32)
    for question in range(len(signals)):
        store(found, question, probabilities(layers, signals[question], units))
    return found


def test_the_network_computes_its_formula_and_learns_true_probabilities():
    generator = np.random.default_rng(0)
    by_place = generator.normal(3, 2, size=(2000, LANES, 3)).astype(np.float32)
    signals = by_place.transpose(0, 2, 1).copy()
    truth = 1 / (1 + np.exp(1 - abs(signals[:, 0] - signals[:, 1])))
    candidates = np.zeros((2000, LANES), np.int32)
    candidates[:, 8:] = -1
    labels = (generator.random(truth.shape) < truth) & (candidates >= 0)
    network = Network.untrained(by_place[candidates >= 0], 16, seed=0)
    network = network.trained(signals, candidates, labels, epochs=10, rate=0.02)
    found = run_network(network.layers(), signals)
    units = (by_place - network.means) / network.spreads @ network.hidden[:-1] + network.hidden[-1]
    formula = 1 / (1 + np.exp(-np.maximum(units, 0) @ network.output[:-1] - network.output[-1]))
    assert found == pytest.approx(formula, abs=1e-4)
    assert abs(found - truth).mean() < 0.03
