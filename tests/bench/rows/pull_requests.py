"""What it costs to follow pull requests while nothing happens to them."""

import socket
import socketserver
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from threading import Thread
from urllib.parse import urlsplit

from tests.bench import usage
from tests.bench.box import BenchBox
from tests.bench.figures import Figure
from tests.bench.rows.landing import add_branches
from tests.bench.timing import Broken
from tests.support.forges.gitea import Gitea
from tests.support.forges.github import GitHub

# A fifth of what GitHub allows a login in an hour.
_MOST_REQUESTS = 1000
# Two rounds, in which a new daemon reads each pull request in full.
_SETTLING_SECONDS = 65


def following(size):
    """A box for each kind of forge. They idle side by side, with the usual `poll_seconds`."""
    count = size(50)
    with ExitStack() as stack:
        gitea, github = Gitea.shared(), stack.enter_context(closing(GitHub()))
        proxy, through_proxy = stack.enter_context(_counting_proxy(gitea.site))
        boxes = {
            "Gitea": stack.enter_context(BenchBox()),
            "GitHub": stack.enter_context(BenchBox()),
        }
        requests = {"Gitea": through_proxy, "GitHub": github.seen}
        boxes["Gitea"].env["http_proxy"] = proxy
        _open(boxes["Gitea"], gitea.repo(protected=True), count)
        _open(boxes["GitHub"], github.repo(protected=True), count)
        time.sleep(_SETTLING_SECONDS)
        processes = {name: usage.own_processes(box) for name, box in boxes.items()}

        def reading(name):
            box = boxes[name]
            counts = (box.value(f"SELECT count(*) FROM {each}") for each in ("launches", "events"))
            return usage.cpu_seconds(processes[name]), len(requests[name]), *counts

        began, before = time.monotonic(), {name: reading(name) for name in boxes}
        time.sleep(max(size(300), 65))
        seconds, after = time.monotonic() - began, {name: reading(name) for name in boxes}
    for name in boxes:
        pairs = zip(before[name], after[name], strict=True)
        cpu, asked, launches, events = (late - early for early, late in pairs)
        if events or not asked:
            raise Broken(f"On {name} the box recorded {events} events, and sent {asked} requests.")
        label = f"following {count} pull requests on {name}"
        yield Figure(f"{label}: agents launched or woken", launches + events, "runs", 0)
        yield Figure(f"{label}: idle", 100 * cpu / seconds, "% of a core", 0.5)
        yield Figure(f"{label}: requests", asked * 3600 / seconds, "an hour", _MOST_REQUESTS)


def _open(box, hosted, count):
    """With every feature that asks the forge for more. CI has passed, and nobody has approved."""
    repo = hosted.clone(box.root / "repo")
    landing = {"mode": "pr", "mend": 2, "auto_merge": True, "issue_label": "pdx"}
    landing |= hosted.admit(box)
    box.write_config("supervisor.toml", {"landing": landing | {"poll_seconds": 1}})
    box.open_paused()
    add_branches(box, repo, count)
    box.resume()
    opened = "SELECT count(*) FROM pull_requests"
    box.wait(lambda: box.value(opened) == count, "the pull requests", timeout=1200)
    for pull in box.sql("SELECT pushed_commit FROM pull_requests"):
        hosted.status(pull["pushed_commit"], "success")
    passed = f"{opened} WHERE ci = 'passed'"
    box.wait(lambda: box.value(passed) == count, "CI to be seen", timeout=1200)
    box.settle()
    # The new daemon remembers no refusal, so it asks to merge them as often as it ever does.
    box.write_config("supervisor.toml", {"landing": landing})
    box.run("pdx", "daemon", "restart")


@contextmanager
def _counting_proxy(site):
    """Its address, and a list that grows by one for each connection, which is one request."""
    target, seen = urlsplit(site), []

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            seen.append(None)
            with socket.create_connection((target.hostname, target.port)) as forge:
                Thread(target=copy, args=(self.request, forge), daemon=True).start()
                copy(forge, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", seen
        finally:
            server.shutdown()
