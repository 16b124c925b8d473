"""A real scratch box whose agents are a few lines of shell."""

import json
import os
import select
import shutil
import sys
import tempfile
import time
from collections import defaultdict, deque
from pathlib import Path

from pdx.config.load import effective
from pdx.domain.records import SYSTEM_RUN
from pdx.store import enqueue
from pdx.store.db import Store
from pdx.store.records import runs, scopes
from pdx.store.supervision import pauses
from tests.bench.timing import Broken, call
from tests.support.box import BIN, Box

AGENT = Path(__file__).with_name("agent.sh")
_PATIENCE_SECONDS = 120


class BenchBox(Box):
    def __init__(self, manner="think", **war_harness):
        super().__init__(tempfile.mkdtemp(prefix="pdx-bench-"))
        self.notes = self.root / "notes.pipe"
        os.mkfifo(self.notes)
        self._notes = os.open(self.notes, os.O_RDWR)
        self._heard = defaultdict(deque)
        self._partial = b""
        agent = {"kind": "command", "argv": ["/bin/sh", str(AGENT), manner, str(self.notes)]}
        harnesses = dict.fromkeys(("envy", "toil", "greed"), agent)
        harnesses["war"] = war_harness or agent
        harnesses["pandora"] = {"kind": "command", "argv": ["sleep", "86400"]}
        roles = {role: {"harness": harness} for role, harness in harnesses.items()}
        roles["envy"]["max_per_scope"] = 4
        self.write_config("agents.toml", {"agents": roles})
        self.store = Store(self.paths.database, lambda: effective(self.paths).rules)
        # The two ways in: what pip or uv installs, and what the box puts on an agent's PATH.
        self.entry_points = {"installed": BIN, "launcher": self.paths.bin}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.store.close()
        self.destroy()
        os.close(self._notes)
        shutil.rmtree(self.root, ignore_errors=True)

    def bare(self):
        """B."""
        return call([sys.executable, "-c", "pass"], self.env).seconds

    def command(self, tool, *args, entry_point="launcher", warm=True, **options):
        """A warm call fails rather than run cold, so a figure is never of the wrong path."""
        env = {**self.env, "PDX_WARM": "require"} if warm else self.env
        return call([self.entry_points[entry_point] / tool, *args], env, **options)

    def init(self):
        self.run("pdx", "init")

    def open_paused(self, *flags):
        """Everything runs but launches, so the benchmark's own runs get the tasks."""
        self.init()
        with self.store.write() as tx:
            pauses.pause(tx, pauses.BOX, "benchmark")
        self.open(*flags)

    def resume(self):
        with self.store.write() as tx:
            pauses.resume(tx, pauses.BOX)

    def repo_scope(self, name="repo"):
        repo = self.repo(name)
        with self.store.write() as tx:
            return scopes.upsert(tx, "repo", str(repo)).id

    def register(self):
        with self.store.write() as tx:
            return register(tx)

    def queue(self, count=1, **options):
        with self.store.write() as tx:
            return [queue(tx, **options) for _ in range(count)]

    def claim(self, run_id, **options):
        """The call, and the arguments that complete its task."""
        words = ("task", "claim", "--scope", "global", "--capability", "triage", "--run", run_id)
        done = self.command("pithos", *words, **options)
        task = json.loads(done.output)["task"]
        return done, ("task", "complete", task["id"], "--token", task["token"], "--run", run_id)

    def hear(self, word):
        """Wait for an agent's next note of this kind. Returns when it came, and from which run."""
        while not self._heard[word]:
            if not select.select([self._notes], [], [], _PATIENCE_SECONDS)[0]:
                raise Broken(f"No agent said {word!r}.\n{self.describe()[-4000:]}")
            now = time.time()
            *lines, self._partial = (self._partial + os.read(self._notes, 65536)).split(b"\n")
            for said, run_id in (line.decode().split() for line in lines):
                self._heard[said].append((now, run_id))
        return self._heard[word].popleft()

    def settle(self):
        """Wait until only Pandora runs."""
        others = "SELECT count(*) - 1 FROM launches WHERE phase != 'gone'"
        self.wait(lambda: not self.value(others), "the agents to end")

    def value(self, sql, *params):
        with self.store.read() as tx:
            return tx.value(sql, params)


def register(tx, agent="toil", scope_id="global"):
    return runs.upsert(
        tx,
        agent=agent,
        mode="afk",
        scope_id=scope_id,
        cwd="/",
        harness_kind="command",
        session_id="bench",
        session_log_path="",
    ).id


def queue(tx, capability="triage", scope_id="global", title="Retry a payment once", **options):
    return enqueue.enqueue(
        tx,
        run_id=SYSTEM_RUN,
        origin="person",
        scope_id=scope_id,
        capability=capability,
        title=title,
        body="Checkout charges twice when the payment provider times out.",
        **options,
    ).task.id
