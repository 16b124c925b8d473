"""A real store for in-process tests, made in about a millisecond by copying an empty one."""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from pdx.domain.records import SYSTEM_RUN
from pdx.domain.roles import Role, Rules
from pdx.store import claims, enqueue
from pdx.store.db import Store
from pdx.store.records import runs, tasks

ROLES = (
    Role("pdx", "afk", (), ("escalate", "intake")),
    Role(
        "pandora",
        "hitl",
        ("escalate",),
        ("clarify", "triage", "design", "review", "escalate"),
        resident=True,
    ),
    Role("envy", "afk", ("intake", "clarify"), ("clarify", "triage", "design", "escalate")),
    Role(
        "toil", "afk", ("triage",), ("clarify", "triage", "design", "execute", "review", "escalate")
    ),
    Role("greed", "hitl", ("design", "review"), ("triage", "design", "escalate")),
    Role("war", "afk", ("execute",), ("escalate",)),
)
RULES = Rules(
    roles={role.name: role for role in ROLES},
    scope_kinds={"intake": ("global",), "escalate": ("global",), "execute": ("repo", "worktree")},
)


class Clock:
    """A clock that moves only when a test sets or advances it."""

    def __init__(self, now=1_800_000_000.0):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


@cache
def empty_store():
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "empty.sqlite", lambda: RULES, create=True)
        store.open()
        store.close()
        return store.path.read_bytes()


def fresh_store(folder, clock=None, rules=RULES, **limits):
    """An empty store at `folder/pithos.sqlite`. `limits` are fields of Rules."""
    path = Path(folder) / "pithos.sqlite"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(0o600, exist_ok=False)
    path.write_bytes(empty_store())
    rules = replace(rules, **limits)
    return Store(path, lambda: rules, **({"clock": clock} if clock else {}))


class StoreDriver:
    """A store with short ways to do what agents do. Each call is one transaction."""

    def __init__(self, folder, **limits):
        self.clock = Clock()
        self.store = fresh_store(folder, self.clock, **limits)

    def skip_fsync(self):
        """For a test of logic that makes thousands of commits."""
        with self.store.read() as tx:
            db = tx.db
        db.execute("PRAGMA synchronous=OFF")

    def do(self, function, *args, **options):
        with self.store.write() as tx:
            return function(tx, *args, **options)

    def sql(self, query, *params):
        with self.store.write() as tx:
            return [dict(row) for row in tx.all(query, params)]

    def task(self, task_id):
        return self.do(tasks.get, task_id)

    def run(self, agent="toil", scope_id="global", **options):
        """Register a run, and return its id."""
        given = {"mode": "afk", "cwd": "/", "harness_kind": "command", "session_id": "session"}
        given |= {"session_log_path": "", "agent": agent, "scope_id": scope_id, **options}
        return self.do(runs.upsert, **given).id

    def enqueue(self, capability="triage", by=None, **options):
        """Queue as the run `by`, or else as a person."""
        author = {"run_id": by} if by else {"run_id": SYSTEM_RUN, "origin": "person"}
        given = {"scope_id": "global", "title": "A task", "body": "Details.", **author, **options}
        return self.do(enqueue.enqueue, capability=capability, **given)

    def add(self, capability="triage", by=None, **options):
        return self.enqueue(capability, by, **options).task.id

    def claim(self, capability="triage", scope_id="global", run=None):
        """Claim with a new run. Returns (run id, task id, token), as most writes take them."""
        run = run or self.run(RULES.claimants(capability)[0].name, scope_id)
        task = self.do(claims.claim, run, scope_id, capability)
        return run, task.id, task.fencing_token

    def finish(self, capability="triage"):
        return self.do(claims.complete, *self.claim(capability), {}).id

    def fail(self, capability="triage", reason="It broke."):
        return self.do(claims.fail, *self.claim(capability), reason).id

    def alerts(self):
        return self.sql("SELECT * FROM repair_alerts JOIN tasks ON id = task_id ORDER BY seq")

    def dump(self):
        """Every row of the store, to show that a refusal changed nothing."""
        with self.store.read() as tx:
            names = tx.all("SELECT name FROM sqlite_master WHERE type = 'table'")
            return {name: list(map(tuple, tx.all(f"SELECT * FROM {name}"))) for (name,) in names}
