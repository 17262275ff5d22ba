"""Running roles, the traffic sent to them, and the comparison with the oracle."""

import json
import re
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from system.faults.launcher import Launcher
from system.faults.oracle import DELETED, Oracle
from tagloop.bus import TopicReader, lag, open_bus
from tagloop.errors import DamagedError, UnavailableError
from tagloop.ledger import Ledger
from tagloop.methods import live_method
from tagloop.offsets import Offsets
from tagloop.questions import Question
from tagloop.registry.manifest import read_manifest
from tagloop.status import read_status, site_status
from tagloop.store import open_store
from tagloop.waitlists import Waitlists
from tagloop_trainer.folding.counts import WorkingCounts
from testbed.ports import free_port
from testbed.waiting import wait_for

BURST = 80
PATIENCE_SECONDS = 400  # only there to end a hang
SECONDS_BETWEEN_BURSTS = 0.4


def patiently(action):
    """The action's result, once the servers are back."""

    def attempt():
        try:
            return [action()]
        except UnavailableError:
            return None

    return wait_for(attempt, "the servers")[0]


class Deployment:
    """The test's own clients use `settings`; the roles use `role_settings`, through proxies."""

    def __init__(self, folder, settings, role_settings=None):
        self.folder = Path(folder)
        self.settings = settings
        self.role_settings = role_settings or settings
        self.topics = settings.topics
        self.tagloop = Launcher(folder)
        self.bus = open_bus(settings)
        self.store = open_store(settings)
        self.roles, self.ports = {}, {}
        self.oracle = Oracle()
        self.events_sent = 0
        self.answers = Counter()
        self.rejections = []
        self._readers = {
            topic: TopicReader(self.bus, topic)
            for topic in (self.topics.predictions, self.topics.rejected)
        }

    def use(self, traffic):
        self.traffic = traffic
        self.random = traffic.random

    def start(self, role):
        port = free_port()
        process = self.tagloop.start(role, "--metrics-port", port, settings=self.role_settings)
        self.roles[process], self.ports[process] = role, port
        return process

    def run(self, *arguments, stdout=None, status=0):
        """Run a command to its end, and return its log."""
        process = self.tagloop.start(*arguments, settings=self.settings, stdout=stdout)
        assert process.wait() == status, process.log()
        return process.log()

    def back_up(self, site):
        backup = self.folder / f"{site}.jsonl"
        backup.unlink(missing_ok=True)
        self.run("export", "--site", site, stdout=backup)
        return backup

    def running(self, role):
        return [process for process, own in self.roles.items() if own == role]

    def replace(self, process):
        process.kill()
        return self.start(self.roles.pop(process))

    def restart(self, process):
        role = self.roles.pop(process)
        assert process.stop() == 0
        return self.start(role)

    def until(self, condition, what, interval=0.05):
        def check():
            for process in self.roles:
                # A role notes that it has tripped before it kills itself, so look in this order.
                is_well = process.is_running() or (self.folder / f"tripped-{process.pid}").exists()
                assert is_well, f"a role ended by itself:\n{process.log()[-3000:]}"
            return condition()

        try:
            return wait_for(check, what, PATIENCE_SECONDS, interval)
        except AssertionError as failure:
            for process in self.roles:
                failure.add_note(f"--- {process.log_path.name}\n{process.log()[-1000:]}")
            raise

    def send_until(self, condition, what):
        """Keep traffic coming until the condition holds."""
        next_burst = 0.0

        def check():
            nonlocal next_burst
            if time.monotonic() > next_burst:
                self.send()
                next_burst = time.monotonic() + SECONDS_BETWEEN_BURSTS
            return condition()

        return self.until(check, what, interval=0.02)

    def wait_until_ready(self):
        self.until(lambda: all(" ready" in each.log() for each in self.roles), "the roles to start")

    def logs(self):
        """Those of the running roles."""
        return "".join(process.log() for process in self.roles)

    @contextmanager
    def outage(self, message="is waiting"):
        """Lasts until a role has logged the message anew."""
        seen = self.logs().count(message)
        yield
        self.until(lambda: self.logs().count(message) > seen, f"a log of {message!r}")

    def resident_megabytes(self):
        ps = ["ps", "-o", "rss=", "-p"]
        return {
            each: int(subprocess.check_output([*ps, str(each.pid)])) / 1024 for each in self.roles
        }

    def send(self, events=None, disguise=lambda event: event):
        """Publish a burst of traffic. Half has no key, so two workers race on one question.

        The oracle hears of each event as it is, and the bus gets what `disguise` makes of it.
        """
        messages = {}
        for topic, event in self.note(self.traffic.take(BURST) if events is None else events):
            key = f"{event['site']}:{event['id']}".encode() if event["at"] % 2 else None
            messages.setdefault(topic, []).append((key, json.dumps(disguise(event)).encode()))
        patiently(lambda: self.bus.publish(messages))

    def note(self, events):
        """Tell the oracle of events that are about to be sent."""
        for topic, event in events:
            self.oracle.add(topic, event)
        self.events_sent += len(events)
        return [(self.topics.resolve(topic), event) for topic, event in events]

    def status(self):
        return patiently(lambda: read_status(self.settings, self.store, self.bus))

    def lag(self):
        """Unread records by partition, with None for one that is offline."""
        return patiently(lambda: lag(self.bus, self.topics.inputs, Offsets(self.store).stored))

    def drain(self):
        """Asking the bus costs far more than asking the store, so it waits for offsets to rest."""
        before = None

        def has_drained():
            nonlocal before
            before, earlier = patiently(Offsets(self.store).bookmark), before
            is_read = before == earlier and set(self.lag().values()) <= {0}
            return is_read and not patiently(Waitlists(self.store).length)

        self.until(has_drained, "the workers to catch up", interval=0.1)

    def settle(self):
        def is_folded(site):
            return not patiently(lambda: site_status(self.settings, self.store, site))["unfolded"]

        self.drain()
        self.until(lambda: all(map(is_folded, self.traffic.sites)), "the trainers to catch up", 0.2)

    def collect(self):
        """Read the outputs so far, and return the new predictions."""
        predictions = list(map(json.loads, self._read(self.topics.predictions)))
        self.answers.update(
            (each["site"], str(each["id"])) for each in predictions if "error" not in each
        )
        self.rejections += self._read(self.topics.rejected)
        return predictions

    def problems(self):
        """Every way in which the outcome differs from the oracle's."""
        self.settle()
        self.collect()
        found = []
        if unanswered := self.oracle.asked - self.answers:
            found.append(
                f"{unanswered.total()} questions unanswered, like {next(iter(unanswered))}"
            )
        rejected = {re.search(r"broken-\d+|$", each.decode())[0] for each in self.rejections}
        if rejected != self.oracle.broken:
            found.append(f"wrongly rejected, or not: {sorted(rejected ^ self.oracle.broken)[:3]}")
        for site in self.traffic.sites:
            found += [f"{site}: {problem}" for problem in self._site_problems(site)]
        if "Traceback" in (logs := "".join(each.log() for each in self.tagloop.processes)):
            found.append(logs[logs.index("Traceback") - 200 :][:3000])
        return found

    def close(self):
        self.tagloop.close()
        for each in (*self._readers.values(), self.bus, self.store):
            each.close()

    def _site_problems(self, site):
        expected, stored = self.oracle.ledger(site), self._exported(site)
        if wrong := [id for id in expected | stored if expected.get(id) != stored.get(id)]:
            id = wrong[0]
            yield f"{len(wrong)} wrong entries; {id} is {stored.get(id)}, not {expected.get(id)}"
        confirmed = [Question(*each) for each in self.oracle.confirmed(site)]
        if (reported := self.status()["sites"][site]["confirmed"]) != len(confirmed):
            yield f"status has {reported} confirmed questions, not {len(confirmed)}"
        counts = self.until(lambda: self._stored_counts(site), "an intact model").counts
        expected_counts = live_method().load_counts(None)
        expected_counts.fold((), confirmed)
        yield from counts.differences(expected_counts)

    def _exported(self, site):
        lines = self.back_up(site).read_bytes()
        return {
            row["id"]: DELETED
            if row.get("deleted")
            else (
                row.get("title"),
                row.get("body"),
                None if row.get("never_confirmed") else tuple(row["tags"]),
            )
            for row in map(json.loads, lines.splitlines()[:-1])  # the last closes the backup
        }

    def _stored_counts(self, site):
        try:
            manifest = read_manifest(self.store, site)
            return manifest and WorkingCounts.load(
                Ledger(self.store, site), manifest, live_method()
            )
        except DamagedError:
            return None  # a newer version has just replaced it

    def _read(self, topic):
        reader, values = self._readers[topic], []
        ends = patiently(reader.ends)
        while not patiently(lambda: reader.reached(ends)):
            values += [record.value for record in patiently(lambda: reader.read(0.2, 10_000))]
        return values
