"""Runs a command in a network of its own, where one more address stands for the outside.

`python island.py LOG COMMAND...`, inside a new network namespace. Each connection or datagram to
a server here is a line of LOG, with the address that it came to, and so is each request.
"""

import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]
# Kept for documentation. The namespace has no link to any other.
OUTSIDE, OTHER = "192.0.2.7", "192.0.2.8"


def note(line):
    with open(sys.argv[1], "a") as log:
        log.write(f"{line}\n")


class Page(BaseHTTPRequestHandler):
    """`?html=` is the page, and `?to=` redirects."""

    def setup(self):
        super().setup()
        self.at = self.request.getsockname()[0]
        note(f"{self.at} connection")

    def do_GET(self):
        parts = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(parts.query).items()}
        note(f"{self.at} {parts.path}")
        self.send_response(302 if "to" in query else 200)
        self.send_header("Location", query.get("to", ""))
        self.send_header("Content-Type", "text/html")
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write(query.get("html", f"<title>At {self.at}</title>").encode())

    def log_message(self, *_):
        pass


def hear_datagrams():
    with socket.socket(type=socket.SOCK_DGRAM) as heard:
        heard.bind((OUTSIDE, 3478))
        while heard.recv(2048):
            note(f"{OUTSIDE} datagram")


def main():
    # WebRTC sends nothing on a machine that has only loopback.
    steps = ["link set lo up", "link add one type veth peer two", "link set one up"]
    steps += ["link set two up", *(f"addr add {each}/24 dev one" for each in (OUTSIDE, OTHER))]
    steps += ["route add default dev one"]
    subprocess.run(["ip", "-batch", "-"], input="\n".join(steps).encode(), check=True)
    for work in (ThreadingHTTPServer(("", 80), Page).serve_forever, hear_datagrams):
        threading.Thread(target=work, daemon=True).start()
    return subprocess.call(sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
