"""Middleware that checks the token, the host and the limits before a request's body is read."""

import asyncio
import hmac
import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mtgauge.server.limits import Limits, Reservation

_PUBLIC_PATHS = ("/health", "/docs", "/openapi.json")
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)


class Guard:
    """It gives routes the request's `Reservation` as `scope["reservation"]`."""

    def __init__(self, app: ASGIApp, token: str | None, limits: Limits) -> None:
        self._app, self._token, self._limits = app, token, limits
        self._pool: set[Reservation] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["method"] == "GET" and scope["path"] in _PUBLIC_PATHS):
            return await self._app(scope, receive, send)
        headers, reservation = Headers(scope=scope), Reservation(self._limits)
        try:
            self._authorise_request(headers)
            # A chunked body has no Content-Length, and is counted as it arrives.
            reservation.acquire(self._pool, int(headers.get("content-length", 0)))
        except HTTPException as error:
            response = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            return await response(scope, receive, send)
        deadline: float | None = asyncio.get_running_loop().time() + self._limits.upload_timeout_seconds
        received_bytes = 0

        async def receive_within_limits() -> Message:
            nonlocal deadline, received_bytes
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload timed out. Send the request again.") from None
            received_bytes += len(message.get("body", b""))
            if received_bytes > reservation.byte_count:
                reservation.acquire(self._pool, received_bytes)
            if not message.get("more_body"):
                deadline = None  # A later call waits for the client to disconnect.
            return message

        try:
            await self._app({**scope, "reservation": reservation}, receive_within_limits, send)
        finally:
            reservation.release()

    def _authorise_request(self, headers: Headers) -> None:
        if self._token:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode(), self._token.encode()):
                detail = "send the server's token, as the header Authorization: Bearer TOKEN."
                raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        # Prevents DNS rebinding, in which a web page resolves its own host name to 127.0.0.1.
        elif not _LOOPBACK_HOST.fullmatch(headers.get("host", "")):
            raise HTTPException(403, "without a token, only localhost is served. Start the server with one.")
