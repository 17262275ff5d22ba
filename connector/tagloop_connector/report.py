"""What the first run says about a site's history."""

from collections import Counter

from tagloop.evaluation.trial import TEST_SHARE, run_trial
from tagloop.ledger import Ledger
from tagloop.methods import live_method
from tagloop.registry.stored_rules import read_rules
from tagloop.registry.track_records import read_track_records
from tagloop.rules import Rules
from tagloop.settings import Settings
from tagloop.store import Store

MIN_QUESTIONS, MAX_QUESTIONS = 20, 5000


def describe_history(settings: Settings, store: Store, site: str) -> list[str]:
    """Say how well a model of the older questions tags the newest."""
    own, rules = settings.site(site), read_rules(store, site)
    latest = Ledger(store, site).history(MAX_QUESTIONS).values()
    history = [question for question in latest if rules.canonical(question.tags)]
    if len(history) < MIN_QUESTIONS:
        return [f"{site}: {len(history)} tagged questions are too few to measure a model on."]
    cut = round(len(history) * (1 - TEST_SHARE))
    method = live_method(own.method, own.language, own.encoder)
    scores = run_trial(
        own.method, method, history[:cut], history[cut:], own.max_tags, rules
    ).measures
    uses = Counter(tag for each in history for tag in each.tags if not rules.is_ignored(tag))
    summary = scores.summary()
    return [
        f"{site}: trained on {cut:,} questions and tested on the {len(history) - cut:,} newest, "
        "the model has F1 {f1:.3f}, precision {precision:.3f} and recall {recall:.3f}.".format(
            **summary
        ),
        *_earned(store, site, own.auto_threshold, rules),
        "Commonest tags: " + ", ".join(f"{tag} ({n:,})" for tag, n in uses.most_common(10)) + ".",
        "If any of them marks a workflow and not a topic, run `tagloop tags ignore TAG`.",
    ]


def _earned(store: Store, site: str, threshold: float | None, rules: Rules) -> list[str]:
    if threshold is None:
        return []
    verdicts = read_track_records(store, site, rules).verdicts(threshold)
    tags = ", ".join(each.tag for each in verdicts if each.applied) or "none yet"
    return [f"Tags that have earned being added at {threshold}: {tags}. `tagloop status` says why."]
