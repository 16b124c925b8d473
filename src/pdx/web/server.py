"""Binds a loopback port and serves the control centre until it is interrupted."""

import ipaddress
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

from pdx.domain.errors import Invalid
from pdx.system.files import write_atomic
from pdx.views.overview.source import Source

_LAST_PORT = "ui-port"


def serve(
    source: Source, host: str, port: int | None, announce: Callable[[str], None], browse: bool
) -> None:
    with _listen(source, _loopback(host), port) as listener:
        address, port = listener.getsockname()[:2]
        name = f"[{address}]" if ":" in address else address
        token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24) if browse else None
        # Connections queue until the server is up, so the URL need not wait for its imports.
        announce(f"http://{name}:{port}/?token={token}")
        if ticket:
            once = f"http://{name}:{port}/?token={ticket}"
            threading.Thread(target=webbrowser.open, args=(once,), daemon=True).start()

        import uvicorn

        from pdx.web.app import build
        from pdx.web.guard import Guard

        names = (name, "localhost")
        hosts = {f"{each}:{port}" for each in names} | set(names if port == 80 else ())
        config = uvicorn.Config(
            Guard(build(source, token), hosts, token, ticket),
            lifespan="off",
            # An access log would print the token.
            access_log=False,
            log_level="error",
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _loopback(host: str) -> str:
    with suppress(ValueError):
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host.strip("[]"))
        if address.is_loopback:
            return str(address)
    raise Invalid(
        f"--host is {host!r}, and the control centre serves loopback only. Use 127.0.0.1, ::1 or "
        "localhost. From another machine, forward the port with: ssh -L PORT:127.0.0.1:PORT HOST"
    )


def _listen(source: Source, address: str, port: int | None) -> socket.socket:
    """With no port given, the last one is tried first, so that pages left open can reconnect."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    note = source.paths.data / _LAST_PORT
    if port is None:
        with suppress(OSError, ValueError, OverflowError):
            return socket.create_server((address, int(note.read_text())), family=family)
    try:
        listener = socket.create_server((address, port or 0), family=family)
    except OSError as error:
        raise Invalid(
            f"Cannot listen on port {port or 0} of {address}: {error.strerror}. "
            "Choose another with --port, or leave it out for a free one."
        ) from None
    if port is None and source.exists:
        with suppress(OSError):
            write_atomic(note, str(listener.getsockname()[1]))
    return listener
