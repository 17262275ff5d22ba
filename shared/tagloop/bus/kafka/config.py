"""Configuring kafka-python's clients, and naming what goes wrong with them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kafka import errors
from kafka.errors import KafkaError

from tagloop.bus.kafka import patches
from tagloop.errors import RefusedError, UnavailableError
from tagloop.settings import Settings

CONNECT_TIMEOUT_MS = 5_000
METADATA_AGE_MS = 5_000  # how soon added partitions are noticed
PLAIN_CAUSES = {
    "ECONNREFUSED": "connection refused",
    "SaslAuthenticationFailed": "it refused the user name or password",
    "socket disconnected": "it hung up; check kafka_tls, and the user name or password",
}
LASTING_ERRORS = {
    errors.AuthorizationError: "the user lacks an ACL; docs/configuration.md lists those needed",
    errors.InvalidSessionTimeoutError: "group_timeout is outside the brokers' limits",
    errors.InvalidConfigurationError: "create the topic yourself",
    errors.PolicyViolationError: "change partitions or replicas, or create the topic yourself",
    errors.InvalidTopicError: "choose another name",
    errors.UnsupportedVersionError: "the brokers are too old",
}


class _ConnectionFailures(logging.Filter):
    """Keeps the reason why a connection failed, which the client logs but does not raise."""

    first: str | None = None  # the last attempt just runs out of time

    def filter(self, record: logging.LogRecord) -> bool:
        if self.first is None and (reason := record.getMessage().partition("Connection lost: ")[2]):
            self.first = reason.removeprefix("KafkaConnectionError: ")
        return logging.getLogger("kafka").isEnabledFor(logging.INFO)

    def cause(self) -> str:
        reason = self.first or "no answer"
        return next((plain for sign, plain in PLAIN_CAUSES.items() if sign in reason), reason)


_failures = _ConnectionFailures()
logging.getLogger("kafka.net.connection").addFilter(_failures)
logging.getLogger("kafka.net.connection").setLevel(logging.ERROR)


def connect(client_type: Callable[..., Any], settings: Settings, **config: Any) -> Any:
    """A connected producer, consumer or admin client. Raises UnavailableError."""
    _failures.first = None
    try:
        return patches.construct(client_type, _common_config(settings) | config)
    except KafkaError as error:
        raise UnavailableError(
            f"cannot reach Kafka at {settings.kafka}: {_failures.cause()}"
        ) from error


@contextmanager
def as_outage(settings: Settings, discard_client: Callable[[], None]) -> Iterator[None]:
    """Report the client's errors as an outage, unless waiting cannot help, and discard it."""
    try:
        yield
    except (KafkaError, OSError, RuntimeError) as error:
        discard_client()  # its state may be stale
        cause = str(error)[:200]
        for kind, advice in LASTING_ERRORS.items():
            if isinstance(error, kind):
                raise RefusedError(
                    f"Kafka at {settings.kafka} refused: {cause}; {advice}"
                ) from error
        raise UnavailableError(f"Kafka at {settings.kafka}: {cause}") from error


def group_of(settings: Settings) -> str:
    return f"{settings.topic_prefix}.workers"


def close_quietly(close: Callable[..., None], **arguments: Any) -> None:
    with suppress(KafkaError, OSError, RuntimeError):
        close(**arguments)


def _common_config(settings: Settings) -> dict[str, Any]:
    files = {
        "ssl_cafile": settings.kafka_ca_file,
        "ssl_certfile": settings.kafka_cert_file,
        "ssl_keyfile": settings.kafka_key_file,
    }
    protocol = "SSL" if settings.kafka_tls or any(files.values()) else "PLAINTEXT"
    config = {
        "bootstrap_servers": [server.strip() for server in str(settings.kafka).split(",")],
        "client_id": "tagloop",
        "bootstrap_timeout_ms": CONNECT_TIMEOUT_MS,
        "request_timeout_ms": int(settings.send_timeout * 1000 / 2),
        "reconnect_backoff_max_ms": 1_000,
        "metadata_max_age_ms": METADATA_AGE_MS,
        "security_protocol": protocol,
        **{name: str(path) for name, path in files.items() if path},
    }
    if settings.kafka_password:
        config |= {
            "security_protocol": f"SASL_{protocol}",
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return config
