"""What the promises say must come of some events. It shares no code with tagloop."""

from collections import Counter, defaultdict

DELETED = "deleted"


class Oracle:
    def __init__(self):
        self.history = defaultdict(list)
        self.asked = Counter()
        self.broken = set()

    def add(self, topic, event):
        key = event["site"], str(event["id"])
        if isinstance(event.get("title"), list):
            self.broken.add(event["title"][0])
        elif not event.get("automatic"):
            self.history[key].append(event)
            self.asked[key] += topic == "questions"

    def ledger(self, site):
        """By id: `DELETED`, or the title, body and tags, each None if no event gave one."""
        return {id: _outcome(events) for (own, id), events in self.history.items() if own == site}

    def confirmed(self, site):
        outcomes = [each for each in self.ledger(site).values() if each != DELETED]
        return [
            (title or "", body or "", tuple(tag.lower() for tag in tags))
            for title, body, tags in outcomes
            if tags and (title or body)
        ]


def _outcome(events):
    latest = {}
    for event in sorted(events, key=lambda event: event["at"]):
        latest |= event
    if latest.get("deleted"):
        return DELETED
    tags = latest.get("tags")
    if tags is not None:
        tags = tuple(dict.fromkeys(tag.strip() for tag in tags))
    return latest.get("title"), latest.get("body"), tags
