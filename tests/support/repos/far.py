"""Real far sides on this machine, with the test as the supervisor and as each agent there."""

import os
import subprocess
import tarfile
from contextlib import ExitStack
from pathlib import Path

from pdx.config import load
from pdx.far_side import repos
from pdx.remote import dialling, places
from pdx.store import claims
from pdx.store.records import scopes
from pdx.workspace import preconditions
from pdx.workspace.remote import returning, sending
from tests.support.hosts.nearby import Nearby


class Far:
    def __init__(self, driver, monkeypatch, names=("far", "other")):
        self.driver, self.box = driver, driver.box
        self.lines = ExitStack()
        self.hosts = {name: self.lines.enter_context(Nearby(self.box, name)) for name in names}
        monkeypatch.setenv("PATH", self.box.env["PATH"])
        self.line = None
        # The members of the last cargo that was sent, and how many objects were in it.
        self.cargo, self.objects = [], 0
        self.configure()

    def configure(self, tables=None, hosts=None, **landing):
        named = hosts or {"far": {}}
        named = {name: {"kind": "ssh", **each} for name, each in named.items()}
        self.driver.configure({"hosts": named, **(tables or {})}, **landing)

    def data(self, name="far"):
        return self.hosts[name].data

    @property
    def paths(self):
        """For the far side's own functions, called in this process."""
        paths = self.hosts["far"].paths
        shared = {k: v for k, v in self.driver.config.settings.tables.items() if k == "sandbox"}
        load.impose(paths, shared)
        return paths

    def ask(self, operation, args=None, **files):
        if self.line is None or self.line.stream.lost.is_set():
            place = places.named(self.driver.config, "far")
            visit = dialling.visit(self.box.paths, place, "test", os.environ)
            self.line = self.lines.enter_context(visit)
        if cargo := files.get("send"):
            with tarfile.open(cargo) as tar:
                self.cargo = tar.getnames()
                packs = [tar.extractfile(n).read(12) for n in self.cargo if n.startswith("packs/")]
            self.objects = sum(int.from_bytes(each[8:]) for each in packs)
        return self.line.ask(operation, args or {}, **files)

    def launch(self, task, *, edits=True, confined=False, claim=True):
        driver = self.driver
        role = driver.config.rules.claimants(task.capability)[0]
        with driver.store.read() as tx:
            scope = scopes.get(tx, task.scope_id)
        refusal = preconditions.check(driver.store, driver.config, role, scope, elsewhere=True)
        assert refusal is None
        run_id = driver.start(role.name, scope.id)
        how = {"edits": edits, "confined": confined}
        try:
            sent = sending.send(self.ask, driver.store, driver.config, scope, run_id, **how)
        except BaseException:
            driver.end(run_id)
            repos.clear(self.paths, run_id)
            raise
        if claim:
            with driver.store.write() as tx:
                claims.claim(tx, run_id, scope.id, task.capability)
        return FarRun(self, task, run_id, sent)

    def left(self, name="far"):
        """What owners have on the far side. The cache is no part of that."""
        patterns = ("owners/*", "worktrees/*", "repos/*/copies/*", "repos/*/caches/*/holds/*")
        patterns += ("landing/*", "clones/*", "checkouts/*", "locks/*", "tmp/*/*", "tmp/repo-*")
        temporary = list(self.hosts[name].root.glob("tmp/*"))
        return temporary + [each for pattern in patterns for each in self.data(name).glob(pattern)]

    def close(self):
        self.lines.close()


class FarRun:
    """The test is its agent."""

    def __init__(self, far, task, run_id, sent):
        self.far, self.task, self.id, self.sent = far, task, run_id, sent
        self.root, self.far_root = Path(sent.root), Path(sent.far_root)

    def sh(self, script):
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=self.sent.far_cwd,
            env=self.far.hosts["far"].env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, name, text="text"):
        write = f"echo {text} > {name}; git add {name}"
        return self.sh(f"{write}; git commit -qm 'Write {name}'; git rev-parse HEAD")

    def bring_back(self, **how):
        return returning.bring_back(self.far.ask, self.far.box.paths, self.id, **how)

    def clear(self):
        repos.clear(self.far.paths, self.id)

    def end(self):
        """Returns the branches that were saved."""
        saved = self.bring_back(ended=True)
        self.clear()
        self.far.driver.end(self.id)
        return saved

    def complete(self):
        self.bring_back(is_finished=True)
        self.far.driver.complete(self.task, self.id)
        saved = self.bring_back(ended=True)
        self.clear()
        return saved
