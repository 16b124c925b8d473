"""Checks the Host, the Origin and the token of every request, and sets each answer's policy."""

import hmac
import secrets
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pdx.web import locked

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # A request carries the token in its URL.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class Guard:
    """There is no cookie: a browser would send one to every other port of the loopback address."""

    def __init__(
        self, app: ASGIApp, hosts: Collection[str], token: str, ticket: str | None = None
    ) -> None:
        self._app, self._hosts, self._token = app, hosts, token
        # Good once, in exchange for the token. A browser's command line is there for all to read.
        self._ticket = ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = HTTPConnection(scope)
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        given = request.query_params.get("token") or bearer
        foreign = self._foreign(request)
        refusal, answer = foreign, self._app
        if refusal is None and self._ticket and _same(given, self._ticket):
            self._ticket, answer = None, RedirectResponse(f"/?token={self._token}", 303)
        elif refusal is None and not (_same(given, self._token) or self._has_key(request)):
            refusal = "The token is missing or is an old one. Open the URL that `pdx ui` printed."
        if scope["type"] == "websocket" and (refusal or answer is not self._app):
            await send({"type": "websocket.close", "code": 1008})
            return
        if refusal:
            error = {"code": "VALIDATION_ERROR", "message": refusal}
            answer = JSONResponse({"ok": False, "error": error}, 403)
            if "text/html" in request.headers.get("accept", ""):
                answer = (
                    PlainTextResponse(refusal, 403) if foreign else locked.page(request, refusal)
                )
        await answer(scope, receive, with_policy)

    def _has_key(self, request: HTTPConnection) -> bool:
        given = request.query_params.get("key", "")
        return _same(given, key_to(request.scope["path"], self._token))

    def _foreign(self, request: HTTPConnection) -> str | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if host not in self._hosts:
            return "That Host is not this server's. Open the URL that `pdx ui` printed."
        if origin is not None and origin != f"http://{host}":
            return "A page of another origin may not call this server."
        return None


def key_to(path: str, token: str) -> str:
    """It opens this one path, and tells nothing of the token."""
    return hmac.new(token.encode(), path.encode(errors="replace"), "sha256").hexdigest()[:32]


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
