"""Who may call the server, and the headers that keep its page to itself."""

import base64
import ipaddress
from urllib.parse import urlsplit

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagloop.roles.monitor import PROBES
from tagloop.settings import Settings
from tagloop_console.access import Tokens
from tagloop_console.messages import refusal

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    b"require-trusted-types-for 'script'; trusted-types question"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    if host in ("localhost", "127.0.0.1"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


class Guard:
    """ASGI middleware that checks Host, Origin, the token and its role, in that order."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._tokens = Tokens(settings)
        self._authorities = {host.lower() for host in settings.allowed_hosts}
        self._names = set(map(_host_name, self._authorities))
        # A public server cannot know its own names; there, the token stops DNS rebinding.
        is_public = bool(settings.token_secrets) and not is_loopback(settings.host)
        self._any_host = is_public and not settings.allowed_hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        respond = self._refusal(scope) or self._app
        await respond(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name = _host_name(host)
        if not (self._any_host or is_loopback(name) or name in self._names):
            return refusal(403, "Host: not a name of this server; add it to allowed_hosts")
        if self._from_another_origin(scope, headers, host):
            return refusal(403, "Origin: a page from another origin may not call this server")
        if scope["path"] in PROBES:
            return None
        caller = scope["user"] = self._tokens.caller(_token_in(headers.get(b"authorization", b"")))
        if caller is None:
            response = refusal(401, "Authorization: send the token, as Bearer or as a password")
            response.headers["WWW-Authenticate"] = 'Basic realm="tagloop", charset="UTF-8"'
            return response
        reason = caller.why_refused(scope["method"], scope["path"])
        return refusal(403, f"Authorization: {reason}") if reason else None

    def _from_another_origin(self, scope: Scope, headers: dict[bytes, bytes], host: str) -> bool:
        if b"origin" in headers:
            authority = headers[b"origin"].decode("latin-1").lower().partition("://")[2]
            return authority != host and authority not in self._authorities
        follows_link = scope["path"] == "/" and headers.get(b"sec-fetch-dest") == b"document"
        return headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and not follows_link


def _token_in(authorization: bytes) -> bytes:
    """Servers send a bearer token. Browsers prompt for a password, and then need no cookie."""
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
