"""A pull request that Hope has opened on a forge, followed a round at a time by the test."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from pdx.forges import finding
from pdx.integrations.pull_requests.rounds import Memory, Round
from pdx.integrations.pull_requests.watched import Surveyor
from pdx.store.landing import pull_requests
from tests.support.cli import InProcess


class Following:
    """`driver` is a WorkspaceDriver. Its repo becomes a clone of `hosted`."""

    def __init__(self, driver, hosted, monkeypatch):
        self.driver, self.hosted, self.box = driver, hosted, driver.box
        driver.repo = hosted.clone(self.box.root / "shop")
        self._usual = {"mode": "pr", **hosted.admit(self.box)}
        for name, value in self.box.env.items():
            monkeypatch.setenv(name, value)
        self.configure()
        self.memory, self.now = Memory(), 1.0

    def configure(self, tables=None, **landing):
        self.driver.configure(tables, **self._usual | landing)

    def open(self, files=None, **landing):
        self.configure(**landing)
        self.land = self.driver.finished("Add a", files)
        self.driver.drain()
        return self.pull

    @property
    def pull(self):
        scope_id = self.driver.worktree_of(self.land).scope_id
        with self.driver.store.read() as tx:
            return pull_requests.of_scope(tx, scope_id)

    def round(self, times=1):
        """Each is a beat after the last."""
        store, config = self.driver.store, self.driver.config
        for _ in range(times):
            self.now += 30
            for where, watched in Surveyor().survey(store, config).repos.items():
                forge = finding.connect(config, where)
                Round(store, config, forge, watched, self.memory, self.now).run()

    def until(self, condition, what=None):
        """A forge takes a moment to notice a push."""
        return self.box.wait(lambda: self.round() or condition(), what)

    def mends(self):
        sql = "SELECT * FROM tasks WHERE capability = 'execute' ORDER BY seq"
        return self.box.sql(sql)[1:]

    def mend(self, files=None):
        """Play War, and let Hope push what she has made. Returns the body of her task."""
        self.until(lambda: [e for e in self.mends() if e["status"] == "queued"], "a task for War")
        task = self.driver.ready("execute")
        self.driver.do(task, files)
        self.driver.drain()
        return self.box.task(task.id)["body"]

    def waiting(self):
        return InProcess(self.box).json("pdx", "status", "--json")["waiting"]


@contextmanager
def log_server(text):
    """The address of a CI job's log, on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/log"
        finally:
            server.shutdown()
