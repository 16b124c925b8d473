"""Requests to an API server, as plain JSON. The client's typed models would cost 20 MB and 1 s."""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import websocket
from kubernetes.client.exceptions import ApiException
from kubernetes.client.rest import should_bypass_proxies
from urllib3.exceptions import HTTPError, ProtocolError

from pdx.domain.text import one_line
from pdx.remote.errors import Refused, Unreachable
from pdx.remote.kubernetes import login
from pdx.remote.kubernetes.login import Login

T = TypeVar("T")
Json = dict[str, Any]

WEBHOOK = "failed calling webhook"
_JSON = {"Accept": "application/json", "Content-Type": "application/json"}
_EXEC_PROTOCOLS = ["v5.channel.k8s.io", "v4.channel.k8s.io"]
_WATCH_SECONDS = 15
# Every stream keeps reconnecting, and a login program may take a second or open a browser.
_FIRST_PAUSE, _LONGEST_PAUSE = 1, 30


class Denied(Refused):
    """The API server's own answer, and not that of something in front of it."""

    def __init__(self, said: str, status: Mapping[str, Any] = {}) -> None:
        super().__init__(said)
        self.said, self.fix = said, ""
        self.http: int = status.get("code", 0)
        self.reason: str = status.get("reason", "")
        self.kind: str = (status.get("details") or {}).get("kind", "")

    def advise(self, fix: str) -> None:
        self.fix, self.message = fix, f"{self.said} {fix}"
        self.args = (self.message,)


class _Rejected(Exception):
    def __init__(self, http: int, body: bytes) -> None:
        self.http, self.body = http, body


class Api:
    """One for each kubeconfig and context, for as long as this process lives."""

    def __init__(self, files: Sequence[str], context: str, env: Mapping[str, str]) -> None:
        self._files, self._context, self._env = files, context, env
        self._login: Login | None = None
        self._failure: tuple[float, Unreachable] | None = None
        self._pause = _FIRST_PAUSE
        self._reading = threading.Lock()

    def login(self, *, instead_of: Login | None = None) -> Login:
        with self._reading:
            if self._login and self._login is not instead_of and not self._login.is_stale:
                return self._login
            if self._failure and time.monotonic() < self._failure[0]:
                raise type(self._failure[1])(self._failure[1].message)
            try:
                self._login = login.read(self._files, self._context, self._env)
            except Unreachable as error:
                self._failure = time.monotonic() + self._pause, error
                self._pause = min(self._pause * 2, _LONGEST_PAUSE)
                raise
            self._pause = _FIRST_PAUSE
            return self._login

    def call(self, method: str, path: str, seconds: float, body: Json | None = None) -> Json:
        data = self._tried(lambda me: _request(me, method, path, seconds, body).data, seconds)
        if not (answer := _object(data)):
            raise Unreachable(f"What answers at {self.login().server} is not an API server.")
        return answer

    @contextmanager
    def watch(self, path: str, seconds: float) -> Iterator[Iterator[Json | None]]:
        """Its events for a while, and None for each second that has none."""
        path = f"{path}&watch=true&timeoutSeconds={_WATCH_SECONDS}"
        patience = seconds + _WATCH_SECONDS
        response = self._tried(lambda me: _request(me, "GET", path, patience), seconds)
        lines: SimpleQueue[bytes] = SimpleQueue()

        def read() -> None:
            with suppress(HTTPError, OSError, ValueError):
                for line in response:
                    lines.put(line)
            lines.put(b"")
            response.close()
            response.release_conn()

        def events() -> Iterator[Json | None]:
            while True:
                try:
                    event = _object(lines.get(timeout=1))
                except Empty:
                    yield None
                    continue
                if event.get("type") in (None, "ERROR"):
                    return
                yield event

        threading.Thread(target=read, daemon=True).start()
        try:
            yield events()
        finally:
            with suppress(OSError, ValueError, RuntimeError):
                response.shutdown()

    def upgrade(self, path: str, seconds: float) -> socket.socket:
        """A socket on which a WebSocket has just been opened."""
        return self._tried(lambda me: _upgrade(me, path, seconds), seconds)

    def _tried(self, attempt: Callable[[Login], T], seconds: float) -> T:
        me = self.login()
        try:
            try:
                return attempt(me)
            except (ProtocolError, ConnectionError):
                # A connection that was kept may have died unseen. Every request is safe to repeat.
                pass
            except _Rejected as rejected:
                if rejected.http == 401:
                    me = self.login(instead_of=me)
                elif rejected.http == 403:
                    _require_ready(me, seconds)
                else:
                    raise
            return attempt(me)
        except _Rejected as rejected:
            raise _explained(rejected, me) from None
        except (HTTPError, OSError, ApiException, websocket.WebSocketException) as error:
            raise _unanswered(error, me) from None


def _request(me: Login, method: str, path: str, seconds: float, body: Json | None = None) -> Any:
    headers = {**_JSON, **me.headers()}
    sent = me.client.call_api(method, me.server + path, headers, body, None, (seconds, seconds))
    if sent.status >= 300:
        raise _Rejected(sent.status, sent.read())
    return sent.response


def _upgrade(me: Login, path: str, seconds: float) -> socket.socket:
    """The client's own stream has no deadline, keeps all that it reads, and suits one thread."""
    settings = me.client.configuration
    options: Json = {"http_no_proxy": ["*"]}
    if settings.proxy and not should_bypass_proxies(me.server, settings.no_proxy or ""):
        proxy = urlsplit(settings.proxy)
        options = {"http_proxy_host": proxy.hostname, "http_proxy_port": proxy.port or 80}
        options["proxy_type"] = proxy.scheme if proxy.scheme.startswith("socks") else "http"
        if proxy.username:
            options["http_proxy_auth"] = unquote(proxy.username), unquote(proxy.password or "")
    try:
        opened = websocket.create_connection(
            f"ws{me.server.removeprefix('http')}{path}",
            timeout=seconds,
            header=me.headers(),
            subprotocols=_EXEC_PROTOCOLS,
            sslopt={"context": me.tls, "server_hostname": settings.tls_server_name},
            suppress_origin=True,
            redirect_limit=0,
            **options,
        )
    except websocket.WebSocketBadStatusException as error:
        raise _Rejected(error.status_code, error.resp_body or b"") from None
    connection: socket.socket | None = opened.sock
    assert connection
    return connection


def _require_ready(me: Login, seconds: float) -> None:
    """One that is starting forbids everything, until it has read the roles."""
    try:
        _request(me, "GET", "/readyz", seconds).read()
    except _Rejected as rejected:
        raise Unreachable(
            f"The API server at {me.server} is not ready (HTTP {rejected.http})."
        ) from None


def _explained(rejected: _Rejected, me: Login) -> Unreachable:
    status = _object(rejected.body)
    if rejected.http == 401:
        return Refused(
            f"The cluster does not accept the login of the context {me.context}. Log in again."
        )
    said = one_line(str(status.get("message") or rejected.body.decode(errors="replace")), 900)
    # With a broken webhook the cluster answers all else, so nothing else would tell of it.
    is_passing = rejected.http in (408, 429) or (rejected.http >= 500 and WEBHOOK not in said)
    if status.get("kind") == "Status" and not is_passing:
        return Denied(f"Kubernetes says: {said.rstrip('.')}.", status)
    return Unreachable(f"The API server at {me.server} answered HTTP {rejected.http}: {said}")


def _unanswered(error: BaseException, me: Login) -> Unreachable:
    while cause := error.__cause__ or error.__context__:
        error = cause
    if why := getattr(error, "verify_message", None):
        return Refused(
            f"The certificate of {me.server} is not trusted: {why.rstrip('.')}. "
            "Get a new kubeconfig from the cluster."
        )
    why = one_line(getattr(error, "strerror", None) or str(error), 200).rstrip(".")
    return Unreachable(f"The API server at {me.server} does not answer: {why}.")


def _object(data: bytes) -> Json:
    try:
        found = json.loads(data)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
