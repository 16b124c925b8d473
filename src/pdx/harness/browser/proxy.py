"""The browser's only way to the network: a SOCKS5 proxy that asks the gate about each host.

Every connection comes through here, whatever made it, and names are looked up only once allowed.
The sandbox's tinyproxy would not do: its list is fixed, and it tells nobody what it refused.
"""

import base64
import http.client
import json
import socket
import socketserver
import subprocess
import threading
import urllib.request
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from pdx.domain.errors import Invalid
from pdx.gate.browsing.addresses import Address

EVENT = "BrowserConnect"
# In one tool call. Each costs a process, and a page can name any number.
MOST_HOSTS = 50
_CONNECT_SECONDS = 30
_GATE_SECONDS = 90
_CONNECT, _BY_NAME = 1, 3
_DONE, _FORBIDDEN, _REFUSED = 0, 2, 5


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, hook: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.url = f"socks5://127.0.0.1:{self.server_address[1]}"
        self._hook = hook
        self._asking, self._noting = threading.Lock(), threading.Lock()
        # Why each host is refused, or None if it is not.
        self._answers: dict[str, str | None] = {}
        self._failures: dict[str, str] = {}

    def refusal(self, address: Address) -> str | None:
        if address.is_loopback:
            return None
        with self._asking:
            answers = self._answers
            if address.host not in answers:
                if len(answers) >= MOST_HOSTS:
                    return f"The page tried more than {MOST_HOSTS} hosts at once."
                answers[address.host] = self._ask(address.host)
            return answers[address.host]

    def forget(self) -> None:
        """A person may have approved a host since, or changed a rule."""
        self._answers = {}

    def note(self, host: str, why: str | None) -> None:
        """With no reason it has been reached, and an earlier failure is no longer news."""
        with self._noting:
            if why is None:
                self._failures.pop(host, None)
            elif len(self._failures) < MOST_HOSTS:
                self._failures[host] = why

    def failures(self) -> dict[str, str]:
        """Since they were last taken."""
        with self._noting:
            taken, self._failures = self._failures, {}
        return taken

    def _ask(self, host: str) -> str | None:
        event = json.dumps({"host": host}).encode()
        with suppress(OSError, subprocess.SubprocessError, ValueError, KeyError, TypeError):
            argv = [*self._hook, EVENT]
            done = subprocess.run(argv, input=event, stdout=subprocess.PIPE, timeout=_GATE_SECONDS)
            said = json.loads(done.stdout)["hookSpecificOutput"]
            is_allowed = said["permissionDecision"] == "allow"
            return None if is_allowed else str(said["permissionDecisionReason"])
        return "The gate could not decide."


class _Connection(socketserver.BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        with suppress(OSError, ValueError, Invalid):
            address = self._greet()
            if why := self.server.refusal(address):
                self.server.note(address.host, why)
                self._reply(_FORBIDDEN)
                return
            try:
                far = _connect(address)
            except (OSError, http.client.HTTPException) as error:
                # The browser itself would say only that the proxy failed.
                self.server.note(address.host, f"Cannot connect: {error}")
                self._reply(_REFUSED)
                return
            with far:
                far.settimeout(None)
                self.server.note(address.host, None)
                self._reply(_DONE)
                back = threading.Thread(target=_pour, args=(far, self.request), daemon=True)
                back.start()
                _pour(self.request, far)
                back.join()

    def _greet(self) -> Address:
        """RFC 1928, as far as Chromium uses it: no login, and numbers are sent as names."""
        _, methods = self._read(2)
        self._read(methods)
        self.request.sendall(b"\5\0")
        _, command, _, form, length = self._read(5)
        if (command, form) != (_CONNECT, _BY_NAME):
            raise ValueError("It does not ask to connect to a name.")
        name = self._read(length).decode("ascii")
        return Address.of(name, int.from_bytes(self._read(2)))

    def _read(self, count: int) -> bytes:
        if len(data := bytes(self.request.recv(count, socket.MSG_WAITALL))) < count:
            raise ValueError("It hung up.")
        return data

    def _reply(self, status: int) -> None:
        self.request.sendall(bytes([5, status, 0, 1, *bytes(6)]))


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _connect(address: Address) -> socket.socket:
    if address.is_localhost:
        # No name server gets a say in where these lead.
        with suppress(OSError):
            return socket.create_connection(("::1", address.port), _CONNECT_SECONDS)
        return socket.create_connection(("127.0.0.1", address.port), _CONNECT_SECONDS)
    named = urllib.request.getproxies_environment()
    way = named.get("https") or named.get("http")
    if not way or address.is_loopback or urllib.request.proxy_bypass(address.name):
        return socket.create_connection(address, _CONNECT_SECONDS)
    return _through(way, address)


def _through(way: str, address: Address) -> socket.socket:
    """The person's own proxy, or the sandbox's, which has the last word."""
    parts, headers = urlsplit(way if "://" in way else f"http://{way}"), {}
    if parts.username:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Proxy-Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    tunnel = http.client.HTTPConnection(parts.hostname or "", parts.port, _CONNECT_SECONDS)
    tunnel.set_tunnel(*address, headers)
    try:
        tunnel.connect()
    except OSError as error:
        tunnel.close()
        raise OSError(
            f"the proxy of this machine or sandbox did not pass it on ({error}). A sandbox's "
            "needs the host in `hosts` under [sandbox]."
        ) from None
    connected: socket.socket = tunnel.sock
    return connected
