"""A site on loopback that answers as it is told to, and the ways in which one answers badly."""

import json
import select
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace


@contextmanager
def site(fault=None):
    """`fault` answers each request, and may be replaced. `seen` has their paths and headers."""
    state = SimpleNamespace(fault=fault, seen=[])

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.seen.append((self.path, dict(self.headers)))
            state.fault(self)

        do_GET = do_POST = do_PUT = do_PATCH = answer

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield state
        finally:
            server.shutdown()


def says(status, body="", **headers):
    """A body that is not text is sent as JSON. In a header's name, `_` stands for `-`."""
    is_text = isinstance(body, str)
    content = (body if is_text else json.dumps(body)).encode()
    usual = {"Content_Type": "text/html" if is_text else "application/json"}

    def answer(request):
        request.send_response_only(status)
        for name, value in {**usual, "Content_Length": len(content), **headers}.items():
            request.send_header(name.replace("_", "-"), value)
        request.end_headers()
        with suppress(OSError):
            request.wfile.write(content)

    return answer


def hangs(request):
    """Until the caller gives up."""
    select.select([request.connection], [], [], 120)


def trickles(request):
    with suppress(OSError):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not select.select([request.connection], [], [], 0.05)[0]:
            request.wfile.write(b"a")


def hangs_up(request):
    request.close_connection = True


def never_ends(request):
    with suppress(OSError):
        request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n")
        while True:
            request.wfile.write(b" " * (1 << 16))
