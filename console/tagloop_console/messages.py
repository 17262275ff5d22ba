"""Reading requests and writing responses."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from tagloop.errors import ConflictError, InputError, TagloopError, UnavailableError
from tagloop.events import MAX_EVENT_BYTES, EventError, check_site, parse_json
from tagloop.ledger import SITES
from tagloop.store import Store
from tagloop_console.access import caller_of

type Fields = dict[str, Any]


class ListItemError(InputError):
    """One event of a list is refused, and with it the whole request."""

    def __init__(self, index: int, cause: EventError) -> None:
        super().__init__(f"event {index}: {cause}")
        self.index = index
        self.field = cause.field


def answer(content: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")


def refusal(status: int, error: str, **details: object) -> Response:
    return answer({"error": error, **details}, status)


async def error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = refusal(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, ListItemError):
        return refusal(400, str(error), field=error.field, index=error.index)
    if isinstance(error, EventError):
        return refusal(413 if error.field == "size" else 400, str(error), field=error.field)
    if isinstance(error, ConflictError):
        return refusal(409, str(error))
    return refusal(503 if isinstance(error, UnavailableError) else 400, str(error))


ERROR_HANDLERS: Mapping[Any, Any] = dict.fromkeys(
    (HTTPException, TagloopError, ClientDisconnect), error_response
)


async def read_body(request: Request) -> bytes:
    """The request's body; one past the limit is refused before it is read, or as soon as seen."""
    size = int(request.headers.get("content-length", 0))
    body = bytearray()
    if size <= MAX_EVENT_BYTES:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_EVENT_BYTES:
                break
        else:
            return bytes(body)
    raise EventError("size", f"the request is over the limit of {MAX_EVENT_BYTES:,} bytes")


def query_site(request: Request) -> str:
    """The site that the query names, which must be one of the caller's."""
    return caller_of(request).check(check_site(request.query_params.get("site")))


async def read_fields(request: Request) -> tuple[str, Fields]:
    """The JSON object in the body, and the site that it names, which must be the caller's."""
    fields = parse_json(await read_body(request))
    if not isinstance(fields, dict):
        raise EventError("json", "expected an object")
    return caller_of(request).check(check_site(fields.get("site"))), fields


def posted(
    handle: Callable[[Request, str, Fields], Response],
) -> Callable[[Request], Awaitable[Response]]:
    """An endpoint that reads the body's site and fields, and handles them in a thread."""

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(handle, request, *await read_fields(request))

    return endpoint


def existing_site(store: Store, site: str) -> str:
    if store.get(SITES, [site]) == [None]:
        raise HTTPException(404, f"site: {site!r} has had no event yet, or has been deleted")
    return site


def one_of(fields: Fields, choices: tuple[str, ...], name: str = "action") -> str:
    if fields.get(name) not in choices:
        raise EventError(name, f"expected one of {', '.join(choices)}")
    return str(fields[name])


def query_flag(request: Request, name: str) -> bool:
    value = request.query_params.get(name, "false").lower()
    if value not in ("true", "false", "1", "0"):
        raise EventError(name, "expected true or false")
    return value in ("true", "1")


def query_limit(request: Request, default: int, most: int) -> int:
    value = request.query_params.get("limit", str(default))
    if not (value.isdecimal() and len(value) < 10 and 1 <= int(value) <= most):
        raise EventError("limit", f"expected an integer from 1 to {most}")
    return int(value)
