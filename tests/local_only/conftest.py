"""A box with a local-only repo and an ordinary one. No run has a process."""

import pytest

from pdx.config.load import effective
from pdx.store import claims
from pdx.store.db import Store
from pdx.store.records import runs, scopes
from pdx.store.supervision import launches
from tests.support.cli import InProcess
from tests.support.recorded_box import RecordedBox

LAPTOP = {"kind": "command", "argv": ["true"], "local": True}


class Scene(RecordedBox):
    def __init__(self, box):
        self.box, self.cli = box, InProcess(box)
        self.vault_dir, self.shop_dir = box.repo("vault").resolve(), box.repo("shop").resolve()
        self.mark(self.vault_dir)
        box.write_config("agents.toml", {"harnesses": {"laptop": LAPTOP}})
        super().__init__(box.paths.data)
        self.store = Store(box.paths.database, lambda: self.config.rules)
        self.skip_fsync()
        self.vault = self.do(scopes.upsert, "repo", self.vault_dir).id
        self.shop = self.do(scopes.upsert, "repo", self.shop_dir).id

    @property
    def config(self):
        return effective(self.paths)

    def mark(self, *directories):
        repos = {str(each): {"local_only": True} for each in directories}
        self.box.write_config("supervisor.toml", {"landing": {"repos": repos}})

    def agent(self, role, scope_id="global", *, local):
        with self.store.write() as tx:
            known = tx.rules.roles[role]
            run = runs.upsert(
                tx,
                agent=role,
                mode=known.mode,
                scope_id=scope_id,
                cwd=scopes.get(tx, scope_id).canonical_path or self.paths.data,
                harness_kind="command",
                session_id="session",
                session_log_path="",
                harness="laptop" if local else None,
                is_local=local,
            )
            launches.intend(tx, run, capability=known.claims[0], name=run.id, for_task_id=None)
            launches.started(tx, run.id, None, run.id, has_hooks=False)
        return run.id

    def take(self, role, task_id, *, local):
        """Returns (run id, task id, token), as most writes take them."""
        task = self.task(task_id)
        run = self.agent(role, task.scope_id, local=local)
        held = self.do(claims.claim, run, task.scope_id, task.capability, wanted=task_id)
        return run, task_id, held.fencing_token

    def call(self, run_id, *argv, **options):
        """All that the command printed."""
        done = self.cli.run(*argv, env={"PITHOS_RUN_ID": run_id}, check=False, **options)
        return done.stdout + done.stderr


@pytest.fixture
def scene(box):
    return Scene(box)
