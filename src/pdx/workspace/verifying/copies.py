"""Doubt's own checkout of what she reads, so that nothing she does can reach the change.

A confined run needs none, since it cannot write the worktree. Nothing comes back from a remote one.
"""

from contextlib import suppress
from pathlib import Path

from pdx.domain.errors import PdxError
from pdx.domain.records import HELD, Scope
from pdx.store.db import Store
from pdx.store.landing import verifications
from pdx.store.records import scopes, tasks
from pdx.store.supervision import launches
from pdx.system.paths import Paths
from pdx.workspace import checkouts, git, locks
from pdx.workspace.changes.finding import repo_of
from pdx.workspace.isolation.allotments import clear


def provide(store: Store, paths: Paths, scope: Scope, task_id: str) -> Path:
    """The directory that stands for the scope's, as it was at the commit. It is always fresh."""
    with store.read() as tx:
        asked = verifications.get(tx, task_id)
    directory = Path(scope.canonical_path or "")
    commit = asked.source_commit if asked else git.run(directory, "rev-parse", "HEAD")
    folder, repo = _home(paths) / task_id, repo_of(Path(scope.parent_repo_path or ""))
    checkout = folder / repo.name
    with locks.turn(paths, "reading", _home(paths)):
        _remove(paths, repo, folder)
        # As for a confined one, no git hook runs.
        checkouts.add(paths, repo, checkout, "--detach", commit, confined=True)
    inner = checkout / directory.relative_to(git.top_level(directory) or directory)
    # The change may have removed the folder, or made it a link.
    return inner if inner.is_dir() and inner.resolve().is_relative_to(checkout) else checkout


def sweep(store: Store, paths: Paths) -> None:
    """Remove those that no run has, or is about to be given."""
    for folder in _home(paths).glob("*"):
        with suppress(PdxError, OSError), locks.turn(paths, "reading", _home(paths)):
            with store.read() as tx:
                in_use = any(folder in Path(it.run.cwd).parents for it in launches.current(tx))
                # A restore may have left the store without its task.
                task = verifications.get(tx, folder.name) and tasks.get(tx, folder.name)
                parent = scopes.get(tx, task.scope_id).parent_repo_path if task else None
            if not in_use and not (task and task.status in ("queued", *HELD)):
                _remove(paths, git.top_level(Path(parent)) if parent else None, folder)


def _home(paths: Paths) -> Path:
    return paths.data.resolve() / "landing" / "verifying"


def _remove(paths: Paths, repo: Path | None, folder: Path) -> None:
    if repo:
        checkouts.discard(paths, repo, folder / repo.name)
    if folder.exists():
        clear(folder)
