"""Which token is calling, and which routes and sites it may use."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route

from tagloop.roles.monitor import PROBES
from tagloop.settings import Settings

PAGE = "/"  # stands for the page and all of its files

_ANY_ROLE = ("suggest", "send", "moderate", "admin")
_SEND = ("send", "admin")
_MODERATE = ("moderate", "admin")
_ADMIN = ("admin",)

# The roles that may use each route. The server does not start if a route is missing here.
ROLES = {
    "GET /openapi.json": _ANY_ROLE,
    "POST /v1/suggest": _ANY_ROLE,
    "GET /v1/sites": _ANY_ROLE,
    "GET /v1/tags": _ANY_ROLE,
    "POST /v1/questions": _SEND,
    "POST /v1/confirmations": _SEND,
    "GET /v1/events": _SEND,
    f"GET {PAGE}": _MODERATE,
    "GET /v1/status": _MODERATE,
    "GET /v1/review": _MODERATE,
    "GET /v1/review/question": _MODERATE,
    "GET /v1/review/recent": _MODERATE,
    "POST /v1/review/open": _MODERATE,
    "POST /v1/review/confirm": _MODERATE,
    "POST /v1/review/undo": _MODERATE,
    "GET /v1/audit": _MODERATE,
    "POST /v1/audit/actions": _MODERATE,
    "GET /v1/rules": _MODERATE,
    "POST /v1/rules": _MODERATE,
    "GET /v1/models": _MODERATE,
    "POST /v1/models": _ADMIN,
    "GET /metrics": _ADMIN,
}
_ABOUT_EVERY_SITE = ("GET /metrics",)


@dataclass(frozen=True)
class Caller:
    """Whoever sent a request. Without a `name`, the server has no tokens and all may do all."""

    name: str | None = None
    role: str = "admin"
    sites: frozenset[str] | None = None  # None stands for every site

    @property
    def may_read_questions(self) -> bool:
        """A token that may only suggest could be in any visitor's browser."""
        return self.role != "suggest"

    def sees(self, site: str) -> bool:
        return self.sites is None or site in self.sites

    def check(self, site: str) -> str:
        """Return the site if it is the caller's. A refusal does not tell whether it exists."""
        if not self.sees(site):
            raise HTTPException(403, f"site: the token {self.name!r} is not for {site!r}")
        return site

    def why_refused(self, method: str, path: str) -> str | None:
        """Why the caller may not use a route, if so."""
        if self.role == "admin" and self.sites is None:
            return None
        route = _route_name(method, path)
        if self.role not in ROLES.get(route, ()):
            return f"the token {self.name!r} has the role {self.role}, which may not use this route"
        if route in _ABOUT_EVERY_SITE:
            return f"the token {self.name!r} is not for every site, and this route tells of all"
        return None


class Tokens:
    """The tokens in the settings."""

    def __init__(self, settings: Settings) -> None:
        self._callers = {
            token.secret.get_secret_value().encode(): Caller(
                name, token.role, None if "*" in token.sites else frozenset(token.sites)
            )
            for name, token in settings.tokens.items()
        }
        if settings.token:
            self._callers[settings.token.get_secret_value().encode()] = Caller("TAGLOOP_TOKEN")

    def caller(self, secret: bytes) -> Caller | None:
        """Who has this secret. None if there are tokens and it is not one of them."""
        if not self._callers:
            return Caller()
        found = [who for known, who in self._callers.items() if hmac.compare_digest(secret, known)]
        return found[0] if found else None


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["user"]
    return caller


def route_names(routes: Iterable[Route]) -> set[str]:
    """The names that `ROLES` must have for these routes."""
    return {
        _route_name(method, route.path)
        for route in routes
        for method in route.methods or ["ANY"]
        if route.path not in PROBES
    }


def _route_name(method: str, path: str) -> str:
    return f"{'GET' if method == 'HEAD' else method} {PAGE if path.startswith('/page/') else path}"
