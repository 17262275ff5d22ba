"""TLS, SASL and ACLs, against a broker that asks for all three."""

import subprocess
from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from support.following import Follower, keyed, read_all
from tagloop.bus import open_bus
from tagloop.bus.kafka import config
from tagloop.errors import RefusedError, UnavailableError
from tagloop.settings import Settings
from testbed.kafka_server import KafkaServer
from testbed.ports import free_port, is_listening
from testbed.waiting import wait_for

PROPERTIES = """
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=\\
  org.apache.kafka.common.security.plain.PlainLoginModule required \\
  user_me="hunter2" user_limited="hunter2";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:me
ssl.keystore.type=PEM
ssl.keystore.location={keystore}
"""


@pytest.fixture(scope="module")
def broker(needs_kafka, tmp_path_factory):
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
    server.login = {
        "kafka": f"127.0.0.1:{port}",
        "kafka_tls": True,
        "kafka_ca_file": certificate,
        "kafka_username": "me",
        "kafka_password": "hunter2",
    }
    yield server
    server.kill()


@pytest.fixture
def secured(broker):
    return broker.login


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


DOCUMENTED_ACLS = [
    *("TOPIC READ", "TOPIC WRITE", "TOPIC DESCRIBE", "TOPIC CREATE"),
    *("GROUP READ", "GROUP DESCRIBE"),
]


def allow(broker, prefix, grants):
    def acl(resource, operation):
        pattern = ResourcePattern(ResourceType[resource], prefix, ACLResourcePatternType.PREFIXED)
        return ACL("User:limited", "*", ACLOperation[operation], ACLPermissionType.ALLOW, pattern)

    with KafkaAdminClient(bootstrap_servers=broker.address) as admin:
        assert not admin.create_acls([acl(*grant.split()) for grant in grants])["failed"]
        # A topic that is created later shows that the broker has applied what came before.
        admin.create_topics([f"after-{prefix}"], wait_for_metadata=True)


def publish_and_read(settings):
    topic = settings.topics.questions
    with closing(open_bus(settings)) as bus:
        bus.publish({topic: keyed([1])})
        with Follower(bus, [topic]) as follower:
            return follower.read(1)


def test_the_documented_acls_are_enough(broker, secured):
    allow(broker, "enough.", DOCUMENTED_ACLS)
    settings = Settings(**secured | {"kafka_username": "limited"}, topic_prefix="enough")
    assert publish_and_read(settings) == [1]


@pytest.mark.parametrize(
    "missing", ["TOPIC CREATE", "TOPIC WRITE", "TOPIC READ", "GROUP READ", "GROUP"]
)
def test_a_missing_acl_is_no_outage_and_is_named(broker, secured, missing):
    prefix = f"no-{missing.lower().replace(' ', '-')}"
    allow(broker, f"{prefix}.", [each for each in DOCUMENTED_ACLS if missing not in each])
    settings = Settings(**secured | {"kafka_username": "limited"}, topic_prefix=prefix)
    with pytest.raises(RefusedError, match=f"{prefix}.*lacks an ACL"):
        publish_and_read(settings)
