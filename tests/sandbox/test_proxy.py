"""With `network = "model"`, through the real tinyproxy, to servers that the test made."""

import re
import shutil
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pdx.sandbox.network import proxy
from tests.support import sandboxes
from tests.support.harness.pinned import lacking
from tests.support.waiting import wait_until

# Prints the status that each way of asking gets from each server, or 0 for none.
ASK = """
import http.client, os, sys, urllib.request
def plain(host):
    return urllib.request.urlopen(f"http://{host}/v1?a=b", timeout=30).status
def asked(connection):
    connection.request("GET", "/")
    return connection.getresponse().status
def tunnel(host):
    connection = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].removeprefix("http://"))
    connection.set_tunnel(host)
    return asked(connection)
def direct(host):
    return asked(http.client.HTTPConnection(host))
def status(way, host):
    try:
        return way(host)
    except OSError as error:
        return getattr(error, "code", 403 if "403" in str(error).split() else 0)
for host in sys.argv[1:]:
    print(*(status(way, host) for way in (plain, tunnel, direct)))
"""


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Proxy-Authorization"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    if not (shutil.which("tinyproxy") and shutil.which("socat")):
        lacking("tinyproxy or socat is not on PATH. On Debian: apt-get install tinyproxy-bin socat")

    def start(address):
        server = servers.enter_context(ThreadingHTTPServer((address, 0), Answer))
        server.asked, server.host = [], f"{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.callback(server.shutdown)
        return server

    with ExitStack() as servers:
        yield start


def ask(box, *servers, env=None):
    confinement = sandboxes.usual(box, box.root / "work")
    hosts = (each.host for each in servers)
    done = sandboxes.run(box, confinement, sys.executable, "-c", ASK, *hosts, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.sandbox
def test_only_listed_hosts_are_reached_and_the_proxy_goes_with_the_program(box, serve):
    listed, local = serve("127.0.0.2"), serve("127.0.0.1")
    others = serve("127.0.0.2"), serve("127.0.0.3"), serve("127.0.0.1")
    sandboxes.enable(box, network="model", hosts=[listed.host, local.host])
    assert ask(box, listed, local, *others) == [
        *("200 200 0", "200 200 200"),
        *("403 403 0", "403 403 0", "0 403 0"),
    ]
    sandboxes.enable(box, hosts=[])
    assert ask(box, listed) == ["403 403 0"]
    assert [each.asked for each in others] == [[], [], []]
    wait_until(lambda: not box.processes(), state=box.processes)
    assert list((box.paths.data / "sandbox/proxies").iterdir()) == []
    sandboxes.enable(box, network="open")
    assert [line.split()[::2] for line in ask_openly(box, others)] == [["200", "200"]] * 3


def ask_openly(box, servers):
    return ask(box, *servers, env={"HTTPS_PROXY": f"http://{servers[0].host}"})


@pytest.mark.sandbox
def test_the_persons_own_proxy_is_the_way_out_and_its_login_stays_outside(box, serve):
    theirs, listed, other = serve("127.0.0.1"), serve("127.0.0.2"), serve("127.0.0.3")
    sandboxes.enable(box, network="model", hosts=[listed.host])
    env = {"https_proxy": f"http://me:hunter2@{theirs.host}"}
    assert [line.split()[0] for line in ask(box, listed, other, env=env)] == ["200", "403"]
    assert theirs.asked == [(f"http://{listed.host}/v1?a=b", "Basic bWU6aHVudGVyMg==")]
    confinement = sandboxes.usual(box, box.root / "work")
    seen = sandboxes.run(
        box, confinement, "sh", "-c", "cat /proc/*/environ /proc/1/cmdline", env=env
    )
    assert "https_proxy" in seen.stdout
    assert "hunter2" not in seen.stdout


@pytest.mark.parametrize(
    ("request_for", "passes"),
    [
        ("api.example:443", True),
        ("http://api.example/a:b?c", True),
        ("a.b.cdn.example:443", True),
        ("git.example:8443", True),
        ("api.example:22", False),
        ("git.example:443", False),
        ("cdn.example:443", False),
        ("xcdn.example:443", False),
        ("api-example:443", False),
        ("api.example.other:443", False),
        ("http://api.example@other/", False),
        ("http://api.example:80@other/", False),
        ("http://other/.cdn.example/", False),
        ("http://api.example/x.other:80/", False),
    ],
)
def test_a_host_stands_for_itself_alone(request_for, passes):
    lines = proxy.allowed(["api.example", "*.cdn.example", "git.example:8443", ".*"]).split()
    assert any(re.search(line, request_for) for line in lines) == passes
