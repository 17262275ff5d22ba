import re

import numba

from support.training_site import made_up
from tagloop.evaluation import trial
from tagloop.evaluation.report import render_report
from tagloop.methods import method


def test_thresholds_are_marked_and_offered_only_for_a_method_that_can_be_live():
    train, test = made_up(100), made_up(50, seed=1)
    default, prior = (trial.run_trial(n, method(n), train, test, 5) for n in ("default", "prior"))
    both = render_report([default, prior], "", {})
    assert len(re.findall(r'<g class="marks"><text[^>]*>0\.3<', both)) == both.count('"marks"') == 1
    offered = re.search("safe to apply.*?</section>", both, re.DOTALL)[0]
    assert ("default" in offered, "prior" in offered) == (True, False)
    assert "safe to apply" not in render_report([prior], "", {})


def test_a_time_leaves_out_compiling(monkeypatch):
    monkeypatch.setattr(trial, "perf_counter", lambda: 0.0)  # so only what is taken off remains
    kernel = numba.njit(lambda value: value + 1)
    assert trial.timed(lambda: kernel(1))[1] < 0
    assert trial.timed(lambda: kernel(1)) == (2, 0)
