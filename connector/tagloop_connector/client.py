"""Requests to one service: its token, redirects, rate limits and failures."""

import logging
import time
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec
import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from tagloop.errors import InputError, TagloopError
from tagloop.events import check_url

log = logging.getLogger(__name__)


TIMEOUT_SECONDS = 30
MAX_REDIRECTS = 5
UNNAMED_LIMIT_SECONDS = 60.0  # GitHub asks for a minute, and for more each time that it recurs.
MAX_LIMIT_SECONDS = 3600.0
_RETRY = Retry(
    total=2,
    backoff_factor=0.5,
    allowed_methods=["GET"],
    status_forcelist=[502, 503, 504],
    respect_retry_after_header=False,
    raise_on_status=False,
)


class ServiceError(TagloopError):
    """A request that failed. `status` is that of the reply, or None if none came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_refusal(self) -> bool:
        """Whether the service has certainly not acted on the request."""
        return self.status is not None and 300 <= self.status < 500


class RateLimitError(ServiceError):
    """A write that was not made. By the end of the wait, what it was based on may have changed."""


class Client:
    """`token` is asked for each request, so that it can be replaced. `pause` waits some seconds."""

    def __init__(
        self, url: str, token: Callable[[], str], pause: Callable[[float], object]
    ) -> None:
        parts = urlsplit(url) if check_url(url) else None
        if not parts or "@" in parts.netloc or parts.query or parts.fragment:
            raise InputError(
                "--url: expected an address like https://example.org, with no password"
            )
        self.url = url.rstrip("/")
        self._token = token
        self._pause = pause
        self._not_before = 0.0
        self._limits_in_a_row = 0
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"tagloop/{version('tagloop')}"
        self._session.mount(f"{parts.scheme}://", HTTPAdapter(max_retries=_RETRY))

    def authorize(self, headers: Callable[[str], Mapping[str, str]]) -> None:
        """Name the headers that carry the token, with any others that every request needs."""

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers.update(headers(self._token()))
            return request

        self._session.auth = sign

    def get(self, path: str, **query: object) -> requests.Response:
        """Read, through rate limits and redirects. The token never goes to another host."""
        url, redirects = self.url + path, 0
        while True:
            try:
                reply = self._send("GET", url, params=query)
            except RateLimitError:
                continue
            if not reply.is_redirect:
                return _checked(reply)
            url, query, redirects = urljoin(reply.url, reply.headers["Location"]), {}, redirects + 1
            if urlsplit(url)[:2] != urlsplit(self.url)[:2] or redirects > MAX_REDIRECTS:
                raise ServiceError(
                    f"{_named(reply)} redirects to {url}: check --url", reply.status_code
                )

    def get_if_allowed[Shape](self, path: str, shape: type[Shape]) -> Shape | None:
        """Read what may be missing, or closed to this token."""
        try:
            return parse(self.get(path), shape)
        except ServiceError as error:
            if error.status not in (403, 404):
                raise
            return None

    def write(self, method: str, url: str, body: object = None) -> None:
        """Send one request, once. A redirect fails, because it may lead to another question."""
        _checked(self._send(method, url, json=body))

    def _send(self, method: str, url: str, **options: Any) -> requests.Response:
        self._pause(max(0.0, self._not_before - time.monotonic()))
        try:
            reply = self._session.request(
                method, url, timeout=TIMEOUT_SECONDS, allow_redirects=False, **options
            )
        except requests.RequestException as error:
            cause: BaseException = error
            while cause.__context__:
                cause = cause.__context__
            raise ServiceError(f"{method} {url}: {cause}") from None
        except InputError as error:  # The token's file may be in the middle of being replaced.
            raise ServiceError(str(error), 401) from None
        if not _is_rate_limit(reply):
            self._limits_in_a_row = 0
            return reply
        seconds = _named_wait(reply) or UNNAMED_LIMIT_SECONDS * 2**self._limits_in_a_row
        seconds = min(seconds, MAX_LIMIT_SECONDS)
        self._limits_in_a_row = min(self._limits_in_a_row + 1, 10)
        self._not_before = time.monotonic() + seconds
        log.info("%s limits the rate of requests: waiting %.0f s", self.url, seconds)
        raise RateLimitError(f"{_named(reply)}: over the rate limit", reply.status_code)


def parse[Shape](reply: requests.Response, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(reply.content, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ServiceError(f"{_named(reply)}: not the expected reply ({error})", 200) from None


def _checked(reply: requests.Response) -> requests.Response:
    if reply.status_code < 300:
        return reply
    said = (
        " ".join(reply.text[:200].split())
        if "json" in reply.headers.get("Content-Type", "")
        else ""
    )
    advice = "; the token is wrong or has expired" if reply.status_code == 401 else ""
    message = f"{_named(reply)}: {reply.status_code} {said or reply.reason}{advice}"
    raise ServiceError(message, reply.status_code)


def _named(reply: requests.Response) -> str:
    return f"{reply.request.method} {reply.url.partition('?')[0]}"


def _is_rate_limit(reply: requests.Response) -> bool:
    """GitHub also uses 403, and may say only in its message that a limit is meant."""
    if reply.status_code != 403:
        return reply.status_code == 429
    return bool(_named_wait(reply)) or "rate limit" in reply.text.lower()


def _named_wait(reply: requests.Response) -> float | None:
    headers = reply.headers
    try:
        if "Retry-After" in headers:
            return max(1.0, _RETRY.parse_retry_after(headers["Retry-After"]))
        if headers.get("X-RateLimit-Remaining") == "0":
            return max(1.0, float(headers.get("X-RateLimit-Reset", "")) - time.time() + 1)
    except InvalidHeader, ValueError:
        pass
    return None
