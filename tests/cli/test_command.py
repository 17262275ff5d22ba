import gzip
import json
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from support.following import read_all
from tagloop.bus import MAX_RECORD_BYTES, open_bus
from tagloop_cli.main import COMMANDS
from testbed.ports import free_port
from testbed.processes import environment
from testbed.waiting import wait_for


def published(settings, topic):
    with closing(open_bus(settings)) as bus:
        return [(record.key, record.value) for record in read_all(bus, topic)]


def test_help_lists_every_command_without_importing_anything_heavy():
    run = [sys.executable, "-X", "importtime", "-m", "tagloop_cli", "--help"]
    result = subprocess.run(run, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "kafka", "redis", "pydantic", "starlette", "tqdm"}
    assert [name for name in COMMANDS if f"\n  {name} " not in result.stdout] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["send", "questions", "missing.jsonl"], "'missing.jsonl': No such file"),
        (["send", "answers", "-"], "'answers' is not one of"),
        (["tail", "predictoins"], "no topic named predictoins"),
        (["tail", "review", "--data", "/dev/null/x"], "Not a directory"),
        (["tail", "review", "--config", "none.toml"], "none.toml: No such file"),
        (["stauts"], "'status'"),
    ],
)
def test_a_mistake_gets_one_line(tagloop, arguments, cause):
    (tagloop.folder / "tagloop-data").mkdir()  # A new store would get a line of its own.
    (tagloop.folder / "tagloop-data" / "store.sqlite").touch()
    result = tagloop.run(*arguments, check=False, input="")
    assert result.returncode != 0 and result.stdout == ""
    assert len(result.stderr.splitlines()) == 1 and cause in result.stderr


def test_an_unreachable_kafka_gets_one_line(tagloop):
    address = f"127.0.0.1:{free_port()}"
    result = tagloop.run("send", "questions", "-", "--kafka", address, check=False, input="{}")
    assert result.returncode == 1
    assert result.stderr == f"tagloop: cannot reach Kafka at {address}: connection refused\n"


def test_send_publishes_each_line_as_it_is_under_its_key(tagloop, settings):
    lines = [b'\xef\xbb\xbf{"id": 7}', b'{"site": "a", "id": "b"}', b"\xff not json", b"[1]"]
    tagloop.run("send", "confirmations", "-", settings=settings, input=b"\r\n\r\n".join(lines))
    expected = set(zip([b"default:7", b"a:b", None, None], lines, strict=True))
    assert set(published(settings, settings.topics.confirmations)) == expected
    printed = tagloop.run("tail", "confirmations", "--no-follow", settings=settings).stdout
    assert {"site": "a", "id": "b"} in map(json.loads, printed.splitlines())
    assert len(printed.splitlines()) == 4


def test_send_names_a_line_that_is_too_long_and_sends_the_rest(tagloop, embedded_settings):
    lines = [b"1", b"x" * 2 * MAX_RECORD_BYTES, b"3"]
    (tagloop.folder / "lines").write_bytes(gzip.compress(b"\n".join(lines), 1))
    result = tagloop.run("send", "questions", "lines", settings=embedded_settings, check=False)
    assert result.returncode == 1 and "the first on line 2" in result.stderr
    assert published(embedded_settings, "tagloop.questions") == [(None, b"1"), (None, b"3")]


def test_send_does_not_wait_for_a_pipe_to_close(tagloop, embedded_settings):
    run = [*tagloop.COMMAND, "send", "questions", "-"]
    with subprocess.Popen(run, stdin=subprocess.PIPE, env=environment(embedded_settings)) as send:
        send.stdin.write(b"1\n")
        send.stdin.flush()
        assert wait_for(lambda: published(embedded_settings, "tagloop.questions")) == [(None, b"1")]


def test_tail_follows_keeps_text_as_text_and_stops_quietly(tagloop, embedded_settings):
    event = {"id": "a\u009b2J\u202e é"}
    with closing(open_bus(embedded_settings)) as bus:
        bus.publish({"tagloop.review": [(None, b'"old"')]})
        tail = tagloop.start("tail", "review", settings=embedded_settings)
        message = (None, json.dumps(event, ensure_ascii=False, indent=1).encode())
        wait_for(lambda: bus.publish({"tagloop.review": [message]}) or tail.log())
    tail.popen.send_signal(signal.SIGINT)
    assert tail.popen.wait() == 130
    (line,) = set(filter(None, tail.log().splitlines()))
    assert json.loads(line) == event and line.isprintable()


def test_a_closed_pipe_is_quiet(tagloop, embedded_settings):
    tagloop.run("send", "questions", "-", settings=embedded_settings, input="[1]\n" * 50_000)
    run = [*tagloop.COMMAND, "tail", "questions", "--no-follow"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(run, env=environment(embedded_settings), **pipes) as tail:
        assert tail.stdout.readline() == b"[1]\n"
        tail.stdout.close()
        assert tail.stderr.read() == b""
