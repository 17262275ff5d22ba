"""Every setting, with its type and default."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import parse_qs, unquote, urlsplit

import Stemmer
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from tagloop.tags import tag_key
from tagloop.topics import Topics, check_topic_name

PREFIX = "TAGLOOP_"

Probability = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(gt=0, le=30 * 86_400)]
Port = Annotated[int, Field(ge=0, le=65_535)]
TopicName = Annotated[str, AfterValidator(check_topic_name)]


class SiteSettings(BaseModel):
    """What may differ from site to site. At the top level these are every site's defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    language: str = "english"
    max_tags: Annotated[int, Field(ge=1, le=20)] = 5
    method: Literal["default", "nb", "nb-entropy"] = "default"
    encoder: str | None = None
    review_threshold: Probability = 0.5
    auto_threshold: Probability | None = None

    @field_validator("encoder")
    @classmethod
    def _may_be_none(cls, encoder: str | None) -> str | None:
        """A file or a flag cannot say None, and a site may have to undo the top-level setting."""
        return None if (encoder or "").strip().lower() in ("", "none") else encoder

    @field_validator("language")
    @classmethod
    def _has_a_stemmer(cls, language: str) -> str:
        known = ["none", *Stemmer.algorithms()]
        if language.lower() not in known:
            raise ValueError(f"expected one of {', '.join(known)}")
        return language.lower()


class Route(BaseModel):
    """Copies a prediction to `topic` if it has a matching tag that is probable enough."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    topic: TopicName
    site: str | None = None  # None: every site
    tag: str = "*"
    min_probability: Probability | None = None  # None: the tag must be among the chosen ones

    def matches_tag(self, tag: str) -> bool:
        return fnmatchcase(tag_key(tag), tag_key(self.tag.strip()))


class Token(BaseModel):
    """A named token. `role` says which routes it may use, and `sites` for which sites."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    secret: Annotated[SecretStr, Field(min_length=1)]
    role: Literal["suggest", "send", "moderate", "admin"]
    sites: Annotated[tuple[str, ...], Field(min_length=1)]  # "*" stands for every site


class Settings(BaseSettings, SiteSettings):
    """Every setting. `Settings(data=folder)` ignores the environment; `load_settings` reads it."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
    )

    kafka: str | None = None
    redis: SecretStr | None = None
    data: Path = Path("tagloop-data")

    topic_prefix: TopicName = "tagloop"
    partitions: Annotated[int, Field(ge=1, le=1000)] = 6
    replicas: Annotated[int, Field(ge=1, le=10)] = 3
    kafka_tls: bool = False
    kafka_ca_file: FilePath | None = None
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None

    fold_interval: Seconds = 0.25
    lease: Seconds = 5
    group_timeout: Seconds = 10
    send_timeout: Annotated[float, Field(ge=1, le=600)] = 15
    stuck_after: Seconds = 120
    max_sites: Annotated[int, Field(ge=1)] = 1000
    keep_unconfirmed: Seconds = 30 * 86_400

    host: str = "127.0.0.1"
    port: Port = 8000
    token: SecretStr | None = None
    tokens: dict[str, Token] = {}
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    poll_interval: Seconds = 15
    webhook_host: str = "127.0.0.1"
    webhook_port: Port | None = None
    webhook_secret: SecretStr | None = None
    metrics_host: str = "127.0.0.1"
    metrics_port: Port | None = None
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    sites: dict[str, SiteSettings] = {}
    routes: tuple[Route, ...] = ()

    @property
    def topics(self) -> Topics:
        return Topics.with_prefix(self.topic_prefix)

    def site(self, name: str) -> SiteSettings:
        """Return a site's settings, with the top-level ones wherever it sets none of its own."""
        own = self.sites.get(name)
        if own is None:
            return self
        unset = SiteSettings.model_fields.keys() - own.model_fields_set
        return own.model_copy(update={field: getattr(self, field) for field in unset})

    @property
    def redis_address(self) -> str | None:
        """The Redis URL without its credentials, fit to show."""
        if self.redis is None:
            return None
        url = urlsplit(self.redis.get_secret_value())
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    @property
    def token_secrets(self) -> list[SecretStr]:
        """The secret of every token, named or not. With none, the API is open."""
        return [*filter(None, [self.token]), *(token.secret for token in self.tokens.values())]

    @property
    def secrets(self) -> list[str]:
        """Every password and token, for the logs to leave out."""
        found = [
            value.get_secret_value()
            for value in (self.kafka_password, self.webhook_secret, *self.token_secrets)
            if value
        ]
        if self.redis:
            url = urlsplit(self.redis.get_secret_value())
            found += [url.password or "", unquote(url.password or "")]
            options = parse_qs(url.query)
            found += options.get("password", []) + options.get("sentinel_password", [])
        return [secret for secret in found if secret]

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, hosts: object) -> object:
        return re.findall(r"[^\s,]+", hosts) if isinstance(hosts, str) else hosts

    @field_validator("kafka", mode="before")
    @classmethod
    def _join_servers(cls, servers: object) -> object:
        return ",".join(map(str, servers)) if isinstance(servers, list) else servers

    @field_validator("kafka")
    @classmethod
    def _lists_servers(cls, servers: str | None) -> str | None:
        for server in servers.split(",") if servers is not None else ():
            if not re.fullmatch(r"([\w.-]+|\[[\w:.]+\])(:\d{1,5})?", server.strip()):
                raise ValueError("expected host:port, or several with commas between")
        return servers

    @field_validator("redis")
    @classmethod
    def _is_a_redis_url(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None and not _is_redis_url(secret.get_secret_value()):
            raise ValueError(
                "expected a URL like redis://:password@host:6379/0, the password percent-encoded,"
                " or like redis+sentinel://host:26379,host:26379/service/0"
            )
        return secret

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.kafka_username is None) != (self.kafka_password is None):
            raise ValueError("kafka_username and kafka_password go together")
        if self.kafka_key_file and not self.kafka_cert_file:
            raise ValueError("kafka_key_file needs kafka_cert_file")
        if len(set(self.token_secrets)) < len(self.token_secrets):
            raise ValueError("tokens: two tokens have the same secret")
        for route in self.routes:
            if route.topic in self.topics:
                raise ValueError(f"routes: {route.topic} is one of tagloop's own topics")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        *_: PydanticBaseSettingsSource,
        **__: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def _is_redis_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        hosts = [urlsplit(f"//{host}") for host in url.netloc.rpartition("@")[2].split(",")]
        # A bad port raises, with part of the password in the message.
        has_hosts = all(host.port != 0 and host.hostname for host in hosts)
    except ValueError:
        return False
    if url.fragment or "@" in url.query:  # the rest of a password that was not encoded
        return False
    if url.scheme == "unix":
        return bool(url.path)
    if url.scheme in ("redis+sentinel", "rediss+sentinel"):
        return has_hosts and bool(re.fullmatch(r"/[\w.-]+(/\d*)?", url.path))
    database = url.path.strip("/") or "0"
    return url.scheme in ("redis", "rediss") and database.isdigit() and has_hosts and not hosts[1:]
