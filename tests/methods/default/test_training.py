"""The SVMs' solver and the network's training, beside scikit-learn and plain formulas."""

import numba
import numpy as np
import pytest
from sklearn.svm import LinearSVC

from benchmarks.pretrain import fit_ranker
from support.made_up import made_up_questions
from tagloop.kernels.simd import LANES, store
from tagloop.methods import live_method
from tagloop.methods.default.ranking.network import forward
from tagloop.methods.default.ranking.ranker import shipped_ranker
from tagloop.methods.default.signals.svm_features import SvmFeatures
from tagloop.methods.default.training.backprop import train_network, untrained_network
from tagloop.methods.default.training.svm_solver import descend


def test_descent_reaches_scikit_learns_svm():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(200, 8)).astype(np.float32)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    labels = values[:, 0] + generator.normal(0, 0.6, 200) > 0
    # Scores start at -1, which the constant term undoes, as an intercept would.
    padded = np.hstack([values, np.full((200, 1), 0.3, np.float32)])
    found = SvmFeatures(np.tile(np.arange(9, dtype=np.uint32), 200), padded.ravel(), padded.ravel())
    examples = found, np.arange(201) * 9, np.zeros((200, 1), np.int32), labels[:, None].copy()
    weights, duals = np.zeros((9, 2), np.float32), np.zeros((200, 1, 2), np.float32)
    for _ in range(100):
        order = generator.permutation(200).astype(np.int32)
        descend(*examples, np.float32([0.4, 5]), order, weights, duals)
    expected = (
        LinearSVC(C=1.25, intercept_scaling=0.3).fit(values, labels).decision_function(values)
    )
    assert padded @ weights[:, 0] - 1 == pytest.approx(expected, abs=0.05)


@numba.njit
def run_network(layers, signals):
    found = np.empty((len(signals), LANES), np.float32)
    units = np.empty((layers.hidden.shape[1], LANES), np.float32)
    for question in range(len(signals)):
        store(found, question, forward(layers, signals[question], units))
    return found


def test_the_network_computes_its_formula_and_learns_true_probabilities():
    generator = np.random.default_rng(0)
    by_place = generator.normal(3, 2, size=(2000, LANES, 3)).astype(np.float32)
    signals = by_place.transpose(0, 2, 1).copy()
    truth = 1 / (1 + np.exp(1 - abs(signals[:, 0] - signals[:, 1])))
    candidates = np.zeros((2000, LANES), np.int32)
    candidates[:, 8:] = -1
    labels = (generator.random(truth.shape) < truth) & (candidates >= 0)
    network = untrained_network(by_place[candidates >= 0], 16, seed=0)
    network = train_network(network, signals, candidates, labels, epochs=10, rate=0.02)
    found = run_network(network.layers(), signals)
    units = (by_place - network.means) / network.deviations @ network.hidden[:-1] + network.hidden[
        -1
    ]
    formula = 1 / (1 + np.exp(-np.maximum(units, 0) @ network.output[:-1] - network.output[-1]))
    assert found == pytest.approx(formula, abs=1e-4)
    assert abs(found - truth).mean() < 0.03


def test_the_script_fits_a_ranker_of_the_shipped_shape():
    fitted = fit_ranker([made_up_questions(400)], live_method()).arrays()
    shipped = shipped_ranker().arrays()
    assert {name: part.shape for name, part in fitted.items()} == {
        name: part.shape for name, part in shipped.items()
    }
