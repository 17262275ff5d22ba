"""TLS and SASL, against a broker that asks for both."""

import subprocess
from contextlib import closing

import pytest

from support.following import keyed, read_all
from tagloop.bus import open_bus
from tagloop.bus.kafka import config
from tagloop.errors import UnavailableError
from tagloop.settings import Settings
from testbed.kafka_server import KafkaServer
from testbed.ports import free_port, is_listening
from testbed.waiting import wait_for

PROPERTIES = """
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=\\
  org.apache.kafka.common.security.plain.PlainLoginModule required user_me="hunter2";
ssl.keystore.type=PEM
ssl.keystore.location={keystore}
"""


@pytest.fixture(scope="module")
def secured(needs_kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    key, certificate, keystore = (folder / f"{name}.pem" for name in ("key", "cert", "both"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    names = ("-addext", "subjectAltName=IP:127.0.0.1")
    subprocess.run([*request.split(), *names, "-keyout", key, "-out", certificate], check=True)
    keystore.write_text(key.read_text() + certificate.read_text())
    port = free_port()
    server = KafkaServer(folder, {"SASL_SSL": (port, port)}, PROPERTIES.format(keystore=keystore))
    server.start()
    wait_for(lambda: is_listening(port))
    yield {
        "kafka": f"127.0.0.1:{port}",
        "kafka_tls": True,
        "kafka_ca_file": certificate,
        "kafka_username": "me",
        "kafka_password": "hunter2",
    }
    server.kill()


def test_the_right_certificate_and_password_get_through(secured):
    with closing(open_bus(Settings(**secured))) as bus:
        bus.publish({"secured": keyed([1])})
        assert [record.value for record in read_all(bus, "secured")] == [b"1"]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"kafka_password": "hunter3"}, "user name or password"),
        ({"kafka_ca_file": None}, "certificate verify failed"),
    ],
)
def test_a_wrong_one_is_named_as_the_cause(secured, monkeypatch, mistake, cause):
    monkeypatch.setattr(config, "CONNECT_TIMEOUT_MS", 2_000)
    with pytest.raises(UnavailableError, match=cause) as caught:
        open_bus(Settings(**secured | mistake)).create_topics(["secured"])
    assert "hunter" not in str(caught.value)
