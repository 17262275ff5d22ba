"""The console in a thread, beside a worker and a trainer that the test steps by hand."""

import threading
from contextlib import ExitStack, closing

import requests

from support.stepped import SteppedLoop
from tagloop.store import open_store
from tagloop_console.server import listen, run_console
from testbed.waiting import wait_for

LESSONS = [
    ("Why did my bread collapse?", "The dough rose, then sank in the oven.", ["bread"]),
    ("Dense loaf with a thick crust", "I knead the dough for an hour.", ["bread"]),
    ("Can dough proof overnight?", "My loaf is flat by the morning.", ["bread", "yeast"]),
    ("How long do I boil an egg?", "I want a runny yolk.", ["eggs"]),
    ("Green ring around the yolk", "It appears when I boil them hard.", ["eggs"]),
    ("Sharpening on a whetstone", "Which angle suits the blade?", ["knives"]),
    ("Rust on a carbon steel blade", "Will a whetstone remove it?", ["knives"]),
]


def lessons(site="cooking"):
    return [
        {"site": site, "id": f"lesson-{number}", "title": title, "body": body, "tags": tags}
        for number, (title, body, tags) in enumerate(LESSONS)
    ]


class Client(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url = url
        self.trust_env = False

    def request(self, method, path, **options):
        return super().request(method, self.url + path, timeout=120, **options)

    def suggest(self, title, site="cooking", **params):
        return self.post("/v1/suggest", json={"site": site, "title": title}, params=params).json()

    def events(self, topic, **params):
        return self.get("/v1/events", params={"topic": topic, **params}).json()["events"]


class Console(Client):
    def __init__(self, settings):
        self.settings = settings = settings.model_copy(update={"port": 0})
        listener = listen(settings)
        super().__init__(f"http://127.0.0.1:{listener.getsockname()[1]}")
        self._stack = stack = ExitStack()
        store = stack.enter_context(closing(open_store(settings)))
        given = {name: getattr(settings, name) for name in settings.model_fields_set - {"data"}}
        self.loop = stack.enter_context(closing(SteppedLoop(store, settings.data, **given)))
        stop = threading.Event()
        thread = threading.Thread(target=run_console, args=(settings, stop, listener))
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)

    def decisions(self):
        """The moderators' decisions that are on the bus, oldest first."""
        with closing(Client(self.url)) as client:
            client.headers = self.headers
            client.auth = self.settings.token and ("", self.settings.token.get_secret_value())
            events = client.events("confirmations")
        return sorted((each for each in events if "decision" in each), key=lambda each: each["at"])

    def teach(self, site="cooking"):
        self.loop.confirm(*lessons(site))
        self.loop.fold()
        wait_for(lambda: self.suggest("dough", site)["model"], "the model to load")
        return self

    def close(self):
        super().close()
        self._stack.close()
