"""A land task in Hope's hands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pdx.config.load import Config
from pdx.domain.records import Task
from pdx.domain.text import printable
from pdx.store import claims
from pdx.store.db import Store
from pdx.store.graph import artifacts
from pdx.store.records import scopes
from pdx.store.transaction import Tx


@dataclass(frozen=True)
class Job:
    store: Store
    config: Config
    run_id: str
    task: Task

    @property
    def directory(self) -> Path:
        """Where the person would queue work for the same repo and the same check."""
        with self.store.read() as tx:
            scope = scopes.get(tx, self.task.scope_id)
        return Path(scope.repo_path)

    def beat(self, tx: Tx) -> None:
        """Raises `StaleToken` if the task has been taken away."""
        claims.heartbeat(tx, self.run_id, self.task.id, self.task.fencing_token)

    def attach(self, tx: Tx, kind: str, title: str, body: str) -> None:
        token = self.task.fencing_token
        artifacts.add(tx, self.run_id, self.task.id, token, kind, title, printable(body))

    def announce(self, tx: Tx, event: str, **payload: Any) -> None:
        tx.event(event, task_id=self.task.id, actor_run_id=self.run_id, **payload)
