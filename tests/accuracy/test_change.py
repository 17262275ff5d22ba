"""The scenarios of a changing site, on the ends of real training splits."""

import pytest

from benchmarks import scenarios
from benchmarks.change import after_training, in_the_live_loop, site_of
from tagloop.methods import live_method
from tagloop.methods.screening import screen
from tagloop.questions import Question


@pytest.fixture(scope="module")
def site(corpus):
    def make(name, last=4000):
        whole = site_of(corpus(name, "train").parent, after_training, tuning=True)
        return whole._replace(history=whole.history[-last:])

    return make


@pytest.mark.parametrize(
    ("name", "rank"), [("devops", 0), ("cooking", 1), ("rust-issues", 2), ("trec6", 0)]
)
def test_a_new_tag_takes_the_place_of_one_that_people_have_dropped(site, name, rank):
    each = site(name)
    new, old = scenarios.rename(each, each.common_tags()[rank], "zq7")
    assert new >= 0.7
    assert old <= 0.2


def test_the_live_loop_follows_that_long_before_a_regular_refit(site):
    each = site("devops")._replace(answer=in_the_live_loop)
    new, old = scenarios.rename(each, "docker", "oci")
    assert new >= 0.7
    assert old <= 0.2


@pytest.mark.parametrize("name", ["devops", "cooking"])
def test_a_template_or_a_bot_costs_little(site, name):
    each = site(name)
    before = each.f1()
    assert all(scenarios.template(each, text) > before - 0.015 for text in scenarios.CHECKLISTS)
    assert scenarios.bot_posts(each) > before - 0.015


@pytest.mark.parametrize("name", ["trec6", "banking77"])
def test_the_order_of_a_file_costs_little(site, name):
    each = site(name)
    least = scenarios.shuffled(each).f1() - 0.015
    assert scenarios.category_last(each) > least
    assert scenarios.sorted_files(each, 1) > least
    assert scenarios.sorted_files(each, 4) > least


@pytest.mark.parametrize("tag", ["spam", "baking"])
def test_a_flood_is_not_learned(site, tag):
    each = site("cooking", 5000)
    small = each._replace(history=each.history[:3000])
    assert scenarios.flood(small, tag, each.history[3000:]) > small.f1() - 0.04


@pytest.mark.parametrize("name", ["rust-issues", "kinds-bitcoin", "japanese", "korean", "finnish"])
def test_a_real_history_has_no_flood(site, name):
    assert screen(site(name, 20_000).history, "english").floods == {}


def test_off_topic_and_empty_questions_get_no_tags(site):
    devops = site("devops")
    assert scenarios.untagged_share(devops, site("cooking").later) >= 0.7
    assert scenarios.untagged_share(devops, devops.later) <= 0.015
    empty = [Question("???"), Question("How do I"), Question("", "<p>!</p>")]
    answers = live_method().train(devops.history).predict(empty, 5).predictions()
    assert all(answer.suggestions and not answer.tags for answer in answers)


def test_a_body_without_a_title_counts_as_a_title(site):
    each = site("banking77")
    bodies = ([Question("", q.title, q.tags) for q in side] for side in (each.history, each.later))
    assert each.f1(*bodies) == pytest.approx(each.f1(), abs=0.005)
