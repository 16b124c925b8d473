"""A repo and a store whose agents are played by the test, in its own process."""

import json
import os
from pathlib import Path

from pdx.config.load import load
from pdx.domain.records import SYSTEM_RUN
from pdx.store import claims, repair
from pdx.store.db import Store
from pdx.store.graph import artifacts, queue
from pdx.store.landing import held, waits
from pdx.store.records import runs, scopes, tasks, worktrees
from pdx.store.supervision import endings
from pdx.workspace import hope, preconditions, work
from pdx.workspace.changes import deciding
from pdx.workspace.landing import parking
from pdx.workspace.worktrees import sweep
from tests.support.store import fresh_store


class WorkspaceDriver:
    def __init__(self, box):
        self.box = box
        self.repo = box.repo()
        self.configure()
        fresh_store(box.paths.data).close()
        self.store = Store(box.paths.database, lambda: self.config.rules)

    def configure(self, tables=None, **landing):
        self.box.write_config("supervisor.toml", {"landing": landing, **(tables or {})})
        self.reload()

    def reload(self):
        self.config = load(self.box.paths)

    def add(self, title="Change", directory=None, **wanted):
        with self.store.write() as tx:
            usual = {
                "run_id": SYSTEM_RUN,
                "origin": "agent" if "run_id" in wanted else "person",
                "scope_id": work.scope_at(tx, directory or self.repo).id,
                "capability": "execute",
                "body": title,
            }
            return work.enqueue(tx, self.box.paths, title=title, **usual | wanted)

    def task(self, task):
        with self.store.read() as tx:
            return tasks.get(tx, task.id)

    def worktree(self, task):
        with self.store.read() as tx:
            return worktrees.get(tx, task.scope_id)

    def check(self, task, role="war"):
        with self.store.read() as tx:
            scope = scopes.get(tx, task.scope_id)
        return preconditions.check(self.store, self.config, self.config.rules.roles[role], scope)

    def start(self, role, scope_id):
        with self.store.write() as tx:
            return runs.upsert(
                tx,
                agent=role,
                mode=self.config.rules.roles[role].mode,
                scope_id=scope_id,
                cwd=self.box.root,
                harness_kind="command",
                session_id=os.urandom(4).hex(),
                session_log_path="log",
            ).id

    def claim(self, task):
        """Launch a run as the supervisor would, and return its id once it holds the task."""
        role = self.config.rules.claimants(task.capability)[0].name
        assert self.check(task, role) is None
        run_id = self.start(role, task.scope_id)
        with self.store.write() as tx:
            assert claims.claim(tx, run_id, task.scope_id, task.capability).id == task.id
        return run_id

    def complete(self, task, run_id):
        with self.store.write() as tx:
            claims.complete(tx, run_id, task.id, tasks.get(tx, task.id).fencing_token, {})
            endings.cleanup(tx, run_id, "done")

    def commit(self, path, files):
        for name, text in files.items():
            (Path(path) / name).write_text(text)
        self.box.git(path, "add", "--force", *files)
        self.box.git(path, "commit", "-qm", f"Write {', '.join(files)}")

    def do(self, task, files=None):
        """Play the task's agent, who commits these files. Returns the worktree's path."""
        run_id = self.claim(task)
        worktree = self.worktree(task)
        if files:
            self.commit(worktree.path, files)
        self.complete(task, run_id)
        return worktree and worktree.path

    def verify(self, findings=None):
        """Play Doubt, who passes the change that waits for her or rejects it. Returns her brief."""
        task = self.ready("verify")
        run_id = self.claim(task)
        with self.store.write() as tx:
            held_by = (run_id, task.id, tasks.get(tx, task.id).fencing_token)
            if findings:
                claims.fail(tx, *held_by, findings)
            else:
                claims.complete(tx, *held_by, {})
            endings.cleanup(tx, run_id, "done")
            return tasks.body(tx, task.id)

    def land(self, task):
        """One launch of Hope. Returns the task as she leaves it."""
        run_id = self.start("hope", task.scope_id)
        try:
            hope.serve(self.store, self.config, run_id, task.scope_id)
        finally:
            self.end(run_id)
        return self.task(task)

    def finished(self, title="Add a", files=None, directory=None):
        """A task that has committed these files. Returns its land task, which is ready."""
        queued = self.add(title, directory, land=True)
        self.do(queued.task, files or {"a.txt": "a\n"})
        return queued.land

    def held(self, title="Add a", files=None):
        """As `finished`, but Hope has checked it and holds it."""
        queued = self.add(title, land=True, hold=True)
        self.do(queued.task, files or {"a.txt": "a\n"})
        self.drain()
        return queued.land

    def split(self, names, **wanted):
        """A request of which Toil makes a part for each file. Returns it, and their land tasks."""
        asked = self.add("Ask", capability="triage", **wanted).task
        toil = self.claim(asked)
        flags = {"run_id": toil, "worktree": True, "land": True}
        parts = [self.add(name, **flags) for name in names]
        self.complete(asked, toil)
        for part in parts:
            self.do(part.task, {part.task.title: "text\n"})
        self.drain()
        return asked, [part.land for part in parts]

    def holding(self):
        with self.store.read() as tx:
            return held.listing(tx)

    def release(self, *tasks, commit=None):
        """`pdx land`. Returns how it dealt with each."""
        ids = [task.id for task in tasks]
        return [each.how for each in deciding.land(self.store, self.config, ids, commit)]

    def ready(self, capability):
        """The one task of this kind that is first in line."""
        with self.store.read() as tx:
            [first] = [each for each in queue.ready(tx) if each.capability == capability]
            return tasks.get(tx, first.task_id)

    def end(self, run_id):
        with self.store.write() as tx:
            endings.cleanup(tx, run_id, "exited")

    def worktree_of(self, land):
        with self.store.read() as tx:
            return worktrees.get(tx, worktrees.landing(tx, land.id).scope_id)

    def result(self, land):
        return json.loads(self.box.task(land.id)["result_json"])

    def review(self):
        """The daemon's look at each cause that landings wait for, as if it were due."""
        self.box.sql("UPDATE landing_waits SET retry_at = ?", self.store.clock())
        parking.review(self.store, self.config)

    def drain(self):
        """Launch Hope for as long as a landing can be claimed."""
        while True:
            with self.store.read() as tx:
                ready = [each.task_id for each in queue.ready(tx) if each.capability == "land"]
                if not ready:
                    return
                task = tasks.get(tx, ready[0])
            self.land(task)

    def waits(self):
        with self.store.read() as tx:
            return waits.listing(tx)

    def statuses(self, *lands):
        return [self.task(land).status for land in lands]

    def replay(self, task):
        with self.store.write() as tx:
            return repair.replay_by_person(tx, task.id, "Fixed.")

    def cancel(self, task):
        with self.store.write() as tx:
            repair.cancel(tx, SYSTEM_RUN, task.id, "Not needed.")

    def sweep(self):
        """Returns why each worktree that stays is kept."""
        sweep(self.store, self.config)
        with self.store.read() as tx:
            return [each.kept_reason for each in worktrees.kept(tx)]

    def artifacts(self, task):
        with self.store.read() as tx:
            return [(a.kind, artifacts.body(tx, a.id)) for a in artifacts.listing(tx, task.id)]

    def git(self, *args):
        return self.box.git(self.repo, *args)

    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()
