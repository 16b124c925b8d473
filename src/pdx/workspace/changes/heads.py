"""Notes where the person's checkout stands as a task begins or ends there.

The reflog's whole seconds are too coarse for that. Every claim comes this way, so as a rule it
starts no process, and shares the claim's commit.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pdx.domain.errors import PdxError
from pdx.domain.records import Task
from pdx.domain.roles import ESCALATE, READING
from pdx.store.db import Store
from pdx.store.landing import stays
from pdx.store.records import tasks
from pdx.store.transaction import Tx

_NO_EDITS = (*READING, ESCALATE, "land")


def directory_of(task: Task) -> Path | None:
    """Where it edits, if that is not a worktree."""
    kind, _, path = task.scope_id.partition(":")
    return Path(path) if kind == "repo" and task.capability not in _NO_EDITS else None


@contextmanager
def writing(store: Store) -> Iterator[tuple[Tx, Callable[[Task], None]]]:
    """A transaction, and what to call with the task that it has just claimed or completed."""
    for_git: list[tuple[Task, Path]] = []

    def look(task: Task) -> None:
        if (directory := directory_of(task)) and not tasks.is_reading(tx, task.id):
            if commit := _in_plain_files(directory / ".git"):
                stays.note(tx, task.id, commit)
            else:
                for_git.append((task, directory))

    with store.write() as tx:
        yield tx, look
    for task, directory in for_git:
        from pdx.workspace import git

        with suppress(PdxError, OSError):
            if commit := git.commit_of(directory, "HEAD"):
                with store.write() as tx:
                    stays.note(tx, task.id, commit)


def _in_plain_files(git_dir: Path) -> str | None:
    """None where only git can say, as when its refs are packed."""
    with suppress(OSError, ValueError):
        said = (git_dir / "HEAD").read_text(encoding="utf-8").strip()
        if said.startswith("ref: refs/"):
            said = (git_dir / said.removeprefix("ref: ")).read_text(encoding="utf-8").strip()
        return said if re.fullmatch("[0-9a-f]{40,64}", said) else None
    return None
