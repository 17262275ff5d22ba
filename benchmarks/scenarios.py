"""Things that happen to a live site, each made of a real history and scored on later questions."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from tagloop.metrics import f1
from tagloop.questions import Question

type Questions = list[Question]
# Learns from the first questions, and returns the tags that it then chooses for the second.
type Answer = Callable[[Questions, Questions], Sequence[Sequence[str]]]

CHECKLISTS = (
    "<p>Before posting, I checked:</p><ul><li>my {} version</li><li>the {} and {} docs</li></ul>",
    "\n\n### Area\n- [ ] {}\n- [ ] {}\n- [ ] {}\n",
)


class Site(NamedTuple):
    answer: Answer
    history: Questions
    later: Questions

    def f1(self, history: Questions | None = None, later: Questions | None = None) -> float:
        asked = later or self.later
        chosen = self.answer(history or self.history, asked)
        return fmean(f1(tags, each.tags) for tags, each in zip(chosen, asked, strict=True))

    def common_tags(self) -> list[str]:
        """The tags of the latest questions, commonest first."""
        uses = Counter(tag for question in self.history[-1500:] for tag in question.tags)
        return [tag for tag, _ in uses.most_common()]


def tagged(question: Question, tags: Sequence[str]) -> Question:
    return Question(question.title, question.body, tuple(tags))


def rename(site: Site, old: str, new: str, uses: int = 50) -> tuple[float, float]:
    """Return how often the new tag and the old are chosen, as shares of how often the old was."""
    start = [at for at, question in enumerate(site.history) if old in question.tags][-uses:][0]
    history = site.history[:start] + [
        tagged(question, [new if tag == old else tag for tag in question.tags])
        for question in site.history[start:]
    ]
    asked = [question for question in site.later if old in question.tags]
    before = sum(old in tags for tags in site.answer(site.history, asked))
    after = Counter(tag for tags in site.answer(history, asked) for tag in tags)
    return after[new] / before, after[old] / before


def template(site: Site, checklist: str, learned: int = 30) -> float:
    """Return the F1 once every new body ends in a checklist that names three common tags."""
    text = checklist.format(*site.common_tags()[3:6])

    def filled(questions: Questions) -> Questions:
        return [Question(each.title, each.body + text, each.tags) for each in questions]

    return site.f1(site.history[:-learned] + filled(site.history[-learned:]), filled(site.later))


def bot_posts(site: Site, count: int = 1500) -> float:
    """Return the F1 once near-identical posts, which name the site's tags, end the history."""
    names, posts = site.common_tags()[:6], []
    for number in range(count):
        title = f"Bump {names[number % len(names)]} from 1.{number} to 1.{number + 1}"
        body = f"{title}.\nThe bot will resolve conflicts, unless you alter this change yourself."
        posts.append(Question(title, body, ("dependencies",)))
    return site.f1(site.history + posts)


def sorted_files(site: Site, files: int) -> float:
    """Return the F1 when the history is that many files, each sorted by tag, joined end to end."""
    parts = (site.history[part::files] for part in range(files))
    return site.f1([each for part in parts for each in sorted(part, key=lambda one: one.tags)])


def category_last(site: Site) -> float:
    """Return the F1 when all questions with the commonest tag come last."""
    tag = site.common_tags()[0]
    return site.f1(sorted(site.history, key=lambda question: tag in question.tags))


def shuffled(site: Site) -> Site:
    return site._replace(history=random.Random(0).sample(site.history, len(site.history)))


def flood(site: Site, tag: str, questions: Questions) -> float:
    """Return the F1 once further questions of the site have all been confirmed with one tag."""
    return site.f1(site.history + [tagged(question, [tag]) for question in questions])


def untagged_share(site: Site, questions: Questions) -> float:
    return fmean(not tags for tags in site.answer(site.history, questions))
