"""Logs on standard error: readable, or JSON on request, and never with a password."""

import json
import logging
from collections.abc import Iterable
from datetime import UTC, datetime

from tagloop.settings import Settings
from tagloop.terminal import printable

STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class LogFormatter(logging.Formatter):
    """A record is one line, apart from a traceback. JSON also carries its `extra` fields."""

    def __init__(self, *, as_json: bool, secrets: Iterable[str]) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets = sorted(secrets, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        level = record.levelname.lower()
        message = self._redact(record.getMessage())
        traceback = self._redact(self.formatException(record.exc_info)) if record.exc_info else ""
        if not self._as_json:
            line = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {level:<7} {message}"
            return "\n".join(map(printable, [line, *traceback.splitlines()]))
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": level,
            "logger": record.name,
            "message": message,
            **{name: value for name, value in vars(record).items() if name not in STANDARD_FIELDS},
        }
        return json.dumps(entry | {"traceback": traceback} if traceback else entry, default=str)

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def configure_logs(settings: Settings) -> None:
    handler = logging.StreamHandler()
    as_json = settings.log_format == "json"
    handler.setFormatter(LogFormatter(as_json=as_json, secrets=settings.secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in (
        "tagloop",
        "tagloop_cli",
        "tagloop_connector",
        "tagloop_console",
        "tagloop_trainer",
        "tagloop_worker",
    ):
        logging.getLogger(package).setLevel(settings.log_level.upper())
    # The Kafka client logs every retry; an outage is reported once, by the loop that meets it.
    is_debugging = settings.log_level == "debug"
    logging.getLogger("kafka").setLevel(logging.INFO if is_debugging else logging.CRITICAL + 1)


def log_storage(settings: Settings) -> None:
    """Say which bus and store a role uses. One server without the other may be an oversight."""
    embedded = f"embedded in {settings.data.absolute()}"
    bus = f"Kafka at {settings.kafka}" if settings.kafka else embedded
    store = f"Redis at {settings.redis_address}" if settings.redis else embedded
    is_mixed = bool(settings.kafka) != bool(settings.redis)
    remark = ", so every role must run on this machine" if is_mixed else ""
    level = logging.WARNING if is_mixed else logging.INFO
    logging.getLogger(__name__).log(level, "bus: %s; store: %s%s", bus, store, remark)
