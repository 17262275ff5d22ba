import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.console import Client, lessons
from tagloop.errors import UnavailableError
from tagloop.events import MAX_EVENT_BYTES
from tagloop.registry import cache
from tagloop_console.server import listen, run_console
from testbed.waiting import wait_for

QUESTION = {"site": "cooking", "id": 7, "title": "My dough never rises", "body": "A flat loaf."}


def test_suggest_answers_as_a_worker_does_and_stores_nothing(console):
    suggested = console.post("/v1/suggest", json=QUESTION).json()
    assert suggested["tags"][0] == "bread"
    assert console.events("questions") == []

    assert console.post("/v1/questions", json=QUESTION).status_code == 202
    console.loop.drain()
    assert console.events("predictions") == [suggested]


def test_a_draft_needs_no_id_and_a_site_no_model(console):
    empty = {"site": "new", "id": None, "tags": [], "model": None, "suggestions": []}
    assert console.suggest("Hello", site="new") == empty
    assert console.get("/v1/sites").json()["sites"] == ["cooking"]


def test_a_megabyte_is_answered(console):
    long = QUESTION | {"body": "yolk " * 200_000}
    assert "eggs" in console.post("/v1/suggest", json=long).text


def test_taking_out_the_explaining_words_lowers_the_probability(console):
    title = "Rust on my Whetstone again"
    best = console.suggest(title, explain="true")["suggestions"][0]
    assert (best["tag"], best["name_appears"]) == ("knives", False)
    assert "Whetstone" in best["words"]

    without = console.suggest(" ".join(word for word in title.split() if word not in best["words"]))
    after = {each["tag"]: each["probability"] for each in without["suggestions"]}
    assert after.get("knives", 0) < best["probability"]


def test_invalid_input_is_refused_by_field(console):
    for path, body, field in [
        ("/v1/suggest", '{"title": []}', "title"),
        ("/v1/suggest?explain=maybe", '{"title": "a"}', "explain"),
        ("/v1/suggest", "7", "event"),
        ("/v1/suggest", '{"title": "a", "limit": 0}', "limit"),
        ("/v1/suggest", '{"title": "a", "exclude": "E-*"}', "exclude"),
        ("/v1/suggest", '{"title": "a", "chosen": [1]}', "chosen"),
        ("/v1/questions", '{"title": "a"}', "id"),
        ("/v1/questions", "title=a", "json"),
        ("/v1/questions", '{"id": 1, "title": "a", "x": ' + "[" * 500 + "]" * 500 + "}", "json"),
        ("/v1/confirmations", '{"id": 1, "tags": "a"}', "tags"),
        ("/v1/events?topic=payroll", None, "topic"),
        ("/v1/events?topic=review&after=x y", None, "after"),
        ("/v1/events?topic=review&limit=0", None, "limit"),
    ]:
        response = console.request("POST" if body else "GET", path, data=body)
        assert (response.status_code, response.json()["field"]) == (400, field), path
        assert response.json()["error"].startswith(f"{field}: ")


def test_one_bad_event_stops_its_whole_list(console):
    response = console.post("/v1/questions", json=[QUESTION, QUESTION | {"id": None}])
    assert response.json() == {"error": "event 1: id: is missing", "field": "id", "index": 1}
    assert console.events("questions") == []


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversize_body_gets_413(start_console, chunked):
    body = b" " * (MAX_EVENT_BYTES + 1)
    response = start_console().post("/v1/questions", data=iter([body]) if chunked else body)
    assert response.status_code == 413


def test_what_is_not_an_event_is_read_among_the_rejections(console):
    console.loop.ask(b"\xff", b"[]", QUESTION)
    assert console.events("questions") == [QUESTION]
    assert len(console.events("tagloop.rejected")) == 2


def test_cursors_give_each_event_once(settings):
    listener, stop = listen(settings.model_copy(update={"port": 0})), threading.Event()
    client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}")
    thread = threading.Thread(target=run_console, args=(settings, stop, listener))
    thread.start()

    def page(after):
        query = {"topic": "questions", "after": after, "limit": 7}
        return client.get("/v1/events", params=query).json()

    def send(ids):
        events = [QUESTION | {"id": number} for number in ids]
        assert client.post("/v1/questions", json=events).json() == {"accepted": len(ids)}

    def ids_after(cursor):
        ids = []
        while (read := page(cursor))["events"]:
            assert len(read["events"]) <= 7
            ids += [event["id"] for event in read["events"]]
            cursor = read["cursor"]
        return sorted(ids)

    try:
        with closing(client):
            while_empty = page("now")["cursor"]
            send(range(20))
            halfway = page("now")["cursor"]
            send(range(20, 30))
            assert ids_after(halfway) == list(range(20, 30))
            assert ids_after(while_empty) == list(range(30))
    finally:
        stop.set()
        thread.join()


def test_health_and_metrics(console, monkeypatch):
    assert console.get("/healthz").json() == {"status": "ok", "stuck": []}
    counter = 'tagloop_http_requests_total{route="/v1/suggest",status="200"}'
    assert counter in console.get("/metrics").text

    monkeypatch.setattr("tagloop.roles.monitor.stuck_loops", lambda after: ["worker"])
    wait_for(lambda: console.get("/healthz").status_code == 503)


def test_while_the_store_is_down_loaded_models_serve_and_the_rest_gets_503(console, monkeypatch):
    def down(*_, **__):
        raise UnavailableError("the store is down")

    for method in ("now", "get", "get_many", "keys"):
        monkeypatch.setattr(type(console.loop.store), method, down)
    response = console.get("/v1/status")
    assert (response.status_code, response.json()) == (503, {"error": "the store is down"})
    assert console.suggest("runny yolk")["tags"][0] == "eggs"
    monkeypatch.undo()
    assert console.get("/v1/status").status_code == 200


def test_a_site_that_is_loading_delays_no_other(console, monkeypatch):
    has_begun, may_finish = threading.Event(), threading.Event()
    load = cache.load

    def slow_load(store, site, *rest):
        if site == "large":
            has_begun.set()
            may_finish.wait()
        return load(store, site, *rest)

    console.loop.confirm(*lessons("large"))
    console.loop.fold()
    monkeypatch.setattr(cache, "load", slow_load)
    with Client(console.url) as other, ThreadPoolExecutor() as threads:
        waiting = threads.submit(other.suggest, "dough", "large")
        try:
            assert has_begun.wait(60)
            assert console.suggest("dough", explain="true")["model"]
            console.post("/v1/rules", json={"site": "cooking", "action": "block", "tag": "bread"})
            wait_for(lambda: "bread" not in console.suggest("dough")["tags"])
        finally:
            may_finish.set()
        assert "bread" in waiting.result()["tags"]
