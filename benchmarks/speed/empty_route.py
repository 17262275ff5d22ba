"""Starlette on uvicorn with a route that reads its request and does nothing. Argument: the port."""

import sys

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route


async def empty(request: Request) -> Response:
    await request.body()
    return Response(b"{}", media_type="application/json")


if __name__ == "__main__":
    app = Starlette(routes=[Route("/{path:path}", empty, methods=["POST"])])
    print("ready", flush=True)
    uvicorn.run(app, port=int(sys.argv[1]), access_log=False, proxy_headers=False, ws="none")
