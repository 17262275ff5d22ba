import random

import pytest
from sklearn.metrics import precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from tagloop.evaluation.measures import Measures
from tagloop.metrics import RunningScores
from tagloop.suggestions import Prediction


def test_a_tally_agrees_with_scikit_learn():
    generator = random.Random(0)
    chosen = [generator.sample("abcdefg", generator.randint(0, 4)) for _ in range(200)]
    true = [generator.sample("cdefghi", generator.randint(1, 4)) for _ in range(200)]
    scores = RunningScores()
    for pair in zip(chosen, true, strict=True):
        scores.add(*pair)
    binary = MultiLabelBinarizer().fit(chosen + true).transform

    def oracle(average):
        return precision_recall_fscore_support(
            binary(true), binary(chosen), average=average, zero_division=0
        )

    assert (scores.precision, scores.recall, scores.f1) == pytest.approx(oracle("samples")[:3])
    assert (scores.micro_f1, scores.macro_f1) == pytest.approx(
        (oracle("micro")[2], oracle("macro")[2])
    )
    assert [tag.f1 for tag in sorted(scores.tags())] == pytest.approx(oracle(None)[2])


def test_the_worst_tags_are_often_and_mostly_wrong():
    scores = RunningScores()
    for number in range(100):
        scores.add(["perfect", "common"], ["perfect", "common" if number > 9 else "missed"])
    scores.add([], ["rare"])
    assert [tag.tag for tag in scores.worst_tags(5)] == ["missed", "rare", "common"]


def test_measures_worked_by_hand():
    predictions = [
        Prediction(["a", "b", "c"], [1.0, 0.55, 0.15], 2),
        Prediction(["a", "b"], [0.9, 0.15], 1),
        Prediction([], [], 0),
    ]
    measures = Measures(predictions, [["a", "c", "d", "e"], ["a"], ["b"]])
    summary = measures.summary()
    assert summary["f1"] == pytest.approx((2 / 6 + 1 + 0) / 3)
    assert summary["p_at_1"] == pytest.approx(2 / 3)
    assert summary["recall_at_5"] == pytest.approx((0.5 + 1 + 0) / 3)
    assert summary["count_mse"] == pytest.approx((4 + 0 + 1) / 3)
    assert summary["calibration_error"] == pytest.approx((2 * 0.05 + 0.55 + 2 * 0.35) / 5)
    thresholds = {threshold.probability: threshold[1:] for threshold in measures.thresholds()}
    assert thresholds[0.1] == pytest.approx((3, 2 / 3, 2 / 3))
    assert thresholds[0.95] == pytest.approx((1, 1, 1 / 3))


@pytest.mark.parametrize(("sure", "safe"), [(10, None), (100, 0.31)])
def test_a_safe_threshold_needs_a_large_enough_sample(sure, safe):
    predictions = [Prediction(["a"], [0.9], 1)] * sure + [Prediction(["b"], [0.3], 1)] * sure
    threshold = Measures(predictions, [["a"]] * 2 * sure).safe_threshold(0.9)
    assert (threshold and threshold.probability) == safe
