from types import SimpleNamespace

import numpy as np
import pytest

from tagloop.questions import Question
from tagloop.rules import NO_RULES
from tagloop.suggestions import SuggestionBatch
from tagloop.track_records import held_back
from tagloop.track_records.outcomes import unpack


class AlwaysA:
    """A method whose models choose `a`, and which notes what each one saw."""

    def __init__(self):
        self.runs = []

    def train(self, history):
        def predict(questions, _):
            self.runs.append([[int(each.title) for each in part] for part in (history, questions)])
            rows = len(questions)
            ranked, chosen = np.zeros((rows, 1), np.int32), np.ones(rows, np.int32)
            return SuggestionBatch(["a"], ranked, np.full((rows, 1), 0.75), chosen)

        return SimpleNamespace(predict=predict)


def run(tags):
    method = AlwaysA()
    history = [Question(str(number), "", (tag,)) for number, tag in enumerate(tags)]
    return held_back.held_back_outcomes(method, history, NO_RULES, 5), method.runs


@pytest.mark.parametrize(
    ("tags", "first_part"), [("Ab" * 15, range(10)), ("A" * 15 + "b" * 15, range(0, 30, 3))]
)
def test_each_question_is_predicted_once_by_a_model_that_has_not_seen_it(tags, first_part):
    outcomes, runs = run(tags)
    assert runs[0][1] == list(first_part)
    assert all(sorted(seen + held) == list(range(30)) for seen, held in runs)
    assert sorted(map(unpack, outcomes["A"])) == [(0.75, False)] * 15 + [(0.75, True)] * 15


def test_a_large_history_costs_one_model_of_its_newest_questions(monkeypatch):
    monkeypatch.setattr(held_back, "MAX_QUESTIONS", 30)
    assert run("ab" * 50)[1] == [[list(range(70, 90)), list(range(90, 100))]]


def test_a_tiny_history_or_a_tag_on_two_questions_has_no_record():
    assert run("ab" * 4)[0] == run("aa" + "bc" * 14)[0] == {}
