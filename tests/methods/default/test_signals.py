"""The kernels beside the reference scorer, and beside the record of what they gave before."""

import json

import numpy as np
import pytest

from support import golden
from support.reference import ReferenceScorer
from tagloop.methods import live_method
from tagloop.methods.default.ranking.ranker import SHIPPED_RANKER
from tagloop.methods.default.schema import CANDIDATES, Signal

ASKED = [*golden.varied_questions(60, seed=3), *golden.TEXTS]


@pytest.fixture(scope="module", params=[0, 4], ids=["many tags", "phrasing"])
def site(request):
    served, fit = golden.served_and_fit(request.param)
    reference = ReferenceScorer(served, fit)
    candidates, signals = golden.kernel_signals(served, fit, ASKED)
    model = live_method().load_model(served)
    model.use_fit(fit)
    candidates = [row[row >= 0].tolist() for row in candidates]
    return (
        reference,
        model,
        candidates,
        signals,
        list(map(reference.score, ASKED, candidates, strict=True)),
    )


def test_the_candidates_are_the_best_by_the_references_scores(site):
    reference, _, candidates, _, _ = site
    for question, found in zip(ASKED, candidates, strict=True):
        scores = reference.retrieval_scores(reference.query(question))
        best = sorted(scores.values(), reverse=True)[:CANDIDATES]
        assert [scores[tag] for tag in found] == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("signal", Signal, ids=lambda signal: signal.name)
def test_a_signal_equals_the_references(site, signal):
    _, _, candidates, signals, scored = site
    expected = np.concatenate([named[signal.name] for named, _ in scored])
    found = [table[signal, : len(tags)] for table, tags in zip(signals, candidates, strict=True)]
    assert expected.any(), "the made-up site must bring this signal into play"
    assert np.concatenate(found) == pytest.approx(expected, abs=2e-3, rel=2e-3)


def test_the_probabilities_equal_the_references(site):
    reference, model, candidates, _, scored = site
    predictions = model.predict(ASKED, CANDIDATES).predictions()
    for prediction, tags, (_, expected) in zip(predictions, candidates, scored, strict=True):
        found = dict(zip(prediction.ranked, prediction.probabilities, strict=True))
        names = [reference.tags[tag].name for tag in tags]
        assert found == pytest.approx(dict(zip(names, expected, strict=True)), abs=1e-3)


def test_the_best_of_some_given_tags_can_be_made_candidates(site):
    reference, model, _, _, _ = site
    wanted = {tag.name: number for number, tag in reference.tags.items() if "-" in tag.name}
    predictions = model.predict_including(ASKED, [*wanted, "unknown"]).predictions()
    for question, prediction in zip(ASKED, predictions, strict=True):
        scores = reference.retrieval_scores(reference.query(question))
        best = sorted(wanted, key=lambda name: -scores.get(wanted[name], 0))[:4]
        assert len({*wanted} & {*prediction.ranked}) >= 8
        assert {name for name in best if wanted[name] in scores} <= {*prediction.ranked}


def test_terms_and_signals_change_only_with_the_signature():
    before, now = json.loads(golden.RECORD.read_text()), golden.record()
    assert now["signature"] == before["signature"], "run `python -m support.golden` in tests/"
    assert now["terms"] == before["terms"], "raise ANALYZER in text/words.py"
    assert now["signals"] == pytest.approx(before["signals"], rel=0.003), "raise schema.REVISION"


def test_the_docs_and_the_shipped_ranker_have_every_signal():
    assert golden.SIGNALS_PAGE.read_text().endswith(golden.signals_table())
    weights = json.loads(SHIPPED_RANKER.read_text())["second"]
    assert [*weights] == [*Signal.__members__, "biases", "output"]
