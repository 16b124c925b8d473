"""Hope's first step for an undo: a worktree whose one commit takes the change back.

That commit stands on the landed one and has the tree from before it, so making it cannot conflict.
It then lands like any other work, and meets there whatever trunk has gained since.
"""

from pathlib import Path

from pdx.config.load import Config
from pdx.domain.errors import Invalid
from pdx.store.db import Store
from pdx.store.records import scopes, worktrees
from pdx.store.records.worktrees import Landing
from pdx.workspace import git, making
from pdx.workspace.landing import merging

_UNDO = "\nThe undo is "


def prepare(store: Store, config: Config, record: Landing, title: str) -> None:
    """Safe to repeat. It does nothing for a landing that is no undo."""
    with store.read() as tx:
        worktree, scope = worktrees.get(tx, record.scope_id), scopes.get(tx, record.scope_id)
        # A land task that took another's place has a record of its own.
        undoes = next(filter(None, (e.undoes for e in worktrees.landings(tx, scope.id))), None)
        undone = worktrees.landing(tx, undoes) or of_commits(undoes) if undoes else None
    if undone is None or worktree is None or worktree.state not in ("planned", "removed"):
        return
    repo, landed = worktree.repo, str(undone.merge_commit)
    if git.commit_of(repo, f"refs/heads/{worktree.branch}") is None:
        commit = _inverse(repo, undone, title, record.task_id)
        with store.write() as tx:
            worktrees.note_base(tx, scope.id, landed)
            if record.released_commit == landed:
                worktrees.note_landing(tx, record.task_id, released_commit=commit)
        git.run(repo, "branch", "--no-track", worktree.branch, commit)
    making.make(store, config, worktree, Path(scope.canonical_path or worktree.path))


def of_commits(commits: str) -> Landing:
    """BASE..TIP, made in the person's checkout, as if it had been landed."""
    base, _, tip = commits.partition("..")
    return Landing(commits, "", None, tip, None, None, base)


def before(landing: Landing) -> str:
    """Trunk as it was. Store version 9 did not record that, and made only merge commits."""
    return landing.base_commit or f"{landing.merge_commit}^1"


def is_undo(repo: Path, commit: str) -> bool:
    return _UNDO in git.run(repo, "log", "-1", "--no-show-signature", "--format=%B", commit, "--")


def _inverse(repo: Path, undone: Landing, title: str, land_id: str) -> str:
    landed, base = str(undone.merge_commit), git.run(repo, "rev-parse", before(undone))
    by = f", landed by {undone.task_id}" if undone.scope_id else ""
    message = f"{title}\n\nThis reverts {base[:12]}..{landed[:12]}{by}."
    # Or a second undo of the change within a second would be the very commit that trunk has.
    message += f"{_UNDO}{land_id}."
    # commit-tree does not read this setting itself.
    signs = git.ask(repo, "config", "--type=bool", "commit.gpgSign") == "true"
    args = ("commit-tree", *["-S"] * signs, "-p", landed, "-m", message, f"{base}^{{tree}}")
    done = git.attempt(repo, *git.identity(repo), *args)
    if done.status != 0:
        said = done.stderr.strip()
        raise merging.cannot_sign(repo, said) if signs else Invalid(f"git cannot revert: {said}")
    return done.stdout.strip()
