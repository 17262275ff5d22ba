"""Seeded traffic: real questions, and all that happens to them, out of order and repeated."""

import gzip
import heapq
import itertools
import json
import random

START = 1_700_000_000


def read_questions(path):
    with gzip.open(path, "rt") as lines:
        return [json.loads(line) for line in lines]


class Traffic:
    """`take` gives (topic, event) pairs. Once `allowed` questions are out, old ones change."""

    def __init__(self, questions_by_site, seed):
        self.random = random.Random(seed)
        self.questions = [
            (site, question) for site, each in questions_by_site.items() for question in each
        ]
        self.random.shuffle(self.questions)
        self.sites = list(questions_by_site)
        self.asked, self.allowed = 0, len(self.questions)
        self._asked_by_site = {site: [] for site in self.sites}
        self._chances = [1 / len(each) for each in questions_by_site.values()]
        self._clock = itertools.count(START)  # no two events tie, apart from repeats
        self._due = []
        self._taken = 0

    def take(self, count, site=None):
        """With a `site`, the changes that are planned meanwhile all fall on that one."""
        events = []
        while len(events) < count:
            if self._due and self._due[0][0] <= self._taken:
                events.append(heapq.heappop(self._due)[2:])
            else:
                self._taken += 1
                self._plan(site)
        return events

    @property
    def is_exhausted(self):
        return self.asked == len(self.questions)

    def choose_site(self):
        """Mostly a small one, since a fault that works through a whole site is then quick."""
        return self.random.choices(self.sites, self._chances)[0]

    def now(self):
        """A time for an event of the caller's own, later than every event so far."""
        return next(self._clock)

    def rest(self):
        """What is planned but not yet sent."""
        due, self._due = sorted(self._due), []
        return [each[2:] for each in due]

    def _plan(self, only):
        chance = self.random.random
        is_new = self.asked < self.allowed
        if is_new:
            site, question = self.questions[self.asked]
            self.asked += 1
            self._asked_by_site[site].append((site, question))
            text = {"title": question["title"], "body": question["body"]}
            self._schedule("questions", site, question, text)
            if chance() < 0.85:
                tags = {"tags": question["tags"]}
                self._schedule(
                    "confirmations", site, question, tags | (text if chance() < 0.1 else {})
                )
        if not is_new or chance() < 0.6:
            site, question = self.questions[self.random.randrange(self.asked)]
            if self._asked_by_site.get(only):
                site, question = self.random.choice(self._asked_by_site[only])
            topic, fields = self._change(question)
            self._schedule(topic, site, question, fields)

    def _change(self, question):
        _, other = self.random.choice(self.questions)
        changes = {
            "new title": (3, "questions", {"title": other["title"]}),
            "new body": (3, "questions", {"body": f"{question['body']}<p>{other['title']}</p>"}),
            "retag": (6, "confirmations", {"tags": question["tags"][1:] + other["tags"][:1]}),
            "loose spelling": (1, "confirmations", {"tags": [f" {other['tags'][0].upper()}"]}),
            "unconfirm": (1, "confirmations", {"tags": []}),
            "delete": (0.3, "confirmations", {"deleted": True}),
            "echo": (1, "confirmations", {"tags": other["tags"], "automatic": True}),
            "broken": (0.3, "questions", {"title": [f"broken-{self.random.getrandbits(64)}"]}),
        }.values()
        return self.random.choices(list(changes), [each[0] for each in changes])[0][1:]

    def _schedule(self, topic, site, question, fields):
        """One event in ten is late, often behind those that follow it; one in ten comes twice."""
        event = {"site": site, "id": question["id"], "at": next(self._clock), **fields}
        delay = self.random.randrange(1000) if self.random.random() < 0.1 else 0
        delays = [delay, self.random.randrange(1000)] if self.random.random() < 0.1 else [delay]
        for each in delays:
            heapq.heappush(
                self._due, (self._taken + each, (event["at"], self.random.random()), topic, event)
            )
