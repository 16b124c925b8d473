"""What must be true of a scope before an agent starts in it."""

from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.launch_preconditions import LaunchPreconditions
from pdx.config.sections.sandbox import Sandbox
from pdx.domain.errors import Invalid, ProcessError
from pdx.domain.records import Scope
from pdx.domain.roles import READING, VERIFY, Role
from pdx.store.db import Store
from pdx.store.graph import queue
from pdx.store.landing import pull_requests
from pdx.store.records import tasks, worktrees
from pdx.store.records.worktrees import Worktree
from pdx.store.supervision import endings
from pdx.store.supervision.holdups import Holdup
from pdx.system.commands import TimedOut
from pdx.system.files import absolute
from pdx.workspace import git, making, trunk, work
from pdx.workspace.disks import mounts, shortages
from pdx.workspace.settings import settings_for
from pdx.workspace.trunk import Refusal

__all__ = ["Refusal", "check", "for_host", "for_sandbox", "for_verdict"]


def check(
    store: Store, config: Config, role: Role, scope: Scope, *, elsewhere: bool = False
) -> Refusal | None:
    """Why `role` cannot start in `scope`, if it cannot. Makes a planned worktree on the way.

    For a run that is `elsewhere`, the set-up is left to its host.
    Raises `ProcessError` when git hangs, which says nothing about the scope.
    """
    if scope.canonical_path is None:
        return None
    directory = Path(scope.canonical_path)
    with store.read() as tx:
        worktree = worktrees.get(tx, scope.id) if scope.kind == "worktree" else None
        is_proposed = worktree is not None and pull_requests.of_scope(tx, scope.id) is not None
    if holdup := _shortage(config, role, directory, worktree):
        return Refusal("held_up", holdup.message, holdup)
    if worktree and (refusal := _provide(store, config, worktree, directory, elsewhere)):
        return refusal
    if is_proposed:
        from pdx.workspace.pulls import branch

        branch.catch_up(store, config, scope.id)
    if worktree and not directory.resolve().is_relative_to(worktree.path.resolve()):
        return Refusal(
            "missing_directory",
            f"{directory} has become a link that leads out of its worktree. Put the folder back "
            "and replay the task.",
        )
    if not directory.is_dir():
        return Refusal(
            "missing_directory",
            f"The directory {directory} does not exist. Put it back and replay the task, "
            "or queue the work again in the right place.",
        )
    guarded = (
        scope.kind == "repo"
        and role.trunk_guard
        and config.section(LaunchPreconditions).enforce_repo_root_trunk
        and not directory.resolve().is_relative_to(config.paths.user.resolve())
    )
    if not guarded:
        return None
    refusal = trunk.guard(directory, settings_for(config, directory).trunk)
    if refusal and refusal.reason != "not_git_repository" and _only_reads(store, role, scope):
        return None
    return refusal


def for_sandbox(store: Store, config: Config, scope: Scope, task_id: str) -> Refusal | None:
    """Why a confined run cannot do the task in `scope`. It can write only a worktree of ours.

    A task in a repo's own checkout is moved to one, and is then refused here as "moved".
    """
    with store.read() as tx:
        task, is_ours = tasks.get(tx, task_id), worktrees.is_awaited(tx, scope.id)
    edits = work.edits(task.capability) and not config.rules.reads_only(task.capability)
    if scope.canonical_path is None or is_ours or not edits:
        return None
    with store.write() as tx:
        if work.move_to_worktree(tx, config.paths, tasks.get(tx, task_id)):
            return Refusal("moved", "It now has a worktree.")
    directory = Path(scope.canonical_path)
    shown = (absolute(each).resolve() for each in config.section(Sandbox).write)
    if not directory.is_dir() or any(map(directory.is_relative_to, shown)):
        return None
    if directory.is_relative_to(config.paths.user.resolve()):
        what, fix = "holds the box's own settings", "Make the change yourself"
    elif git.top_level(directory):
        what, fix = "is a worktree that you made", "Queue the work in its repo instead"
    else:
        what, fix = "is not a git repository", "Run `git init` and make a first commit there"
    return Refusal(
        "not_writable",
        f"{directory} {what}, and a run in the sandbox can write only a worktree that the box has "
        f"made. {fix}. Or add the directory to `write` under [sandbox] in supervisor.toml, which "
        "lets every confined run change it.",
    )


def for_host(store: Store, config: Config, scope: Scope, task_id: str) -> Refusal | None:
    """Commits come back from a host only to a worktree of ours, so a task may be "moved" to one."""
    if scope.kind != "repo":
        return None
    with store.write() as tx:
        moved = work.move_to_worktree(tx, config.paths, tasks.get(tx, task_id), elsewhere=True)
    return Refusal("moved", "It now has a worktree.") if moved else None


def for_verdict(store: Store, config: Config, scope: Scope, task_id: str) -> Refusal | None:
    """A task that was queued before `verify` was turned on would commit straight to trunk."""
    if scope.kind != "repo" or not config.rules.verifies(VERIFY):
        return None
    with store.read() as tx:
        # What an earlier attempt left is in the checkout, where the gate asks about a commit.
        is_fresh = endings.previous_attempt(tx, task_id) is None
        capability = tasks.get(tx, task_id).capability
    edits = work.edits(capability) and not config.rules.reads_only(capability)
    if edits and is_fresh and settings_for(config, Path(scope.canonical_path or "")).verify:
        return for_host(store, config, scope, task_id)
    return None


def _shortage(
    config: Config, role: Role, directory: Path, worktree: Worktree | None
) -> Holdup | None:
    """An agent would only fail there, at a price."""
    paths = config.paths
    places = (paths.worktrees, worktree.repo) if worktree else (directory,)
    for place in places:
        mounts.note(paths, place)
    if READING.issuperset(role.claims):
        return mounts.away(paths, *places)
    # A person may well give an agent a directory that is only to be read.
    return shortages.seen(paths, *places, write=worktree is not None)


def _only_reads(store: Store, role: Role, scope: Scope) -> bool:
    """Such work commits nothing, so it can start on whatever branch the person is on."""
    if not READING.issuperset(role.claims):
        return role.is_reader
    with store.read() as tx:
        first = queue.first(tx, scope.id, "triage") if "triage" in role.claims else None
        # `pdx add` has told the person at once that this one needs the trunk, or a worktree.
        return first is None or tasks.get(tx, first).origin != "person"


def _provide(
    store: Store, config: Config, worktree: Worktree, directory: Path, elsewhere: bool
) -> Refusal | None:
    is_made = worktree.state == "ready" and not making.is_half_made(worktree.path)
    if is_made and not making.exists(worktree):
        with store.write() as tx:
            worktrees.move(tx, worktree.scope_id, "missing")
        return Refusal(
            "missing_directory",
            f"The worktree {worktree.path} was deleted. What was committed there is kept on the "
            f"branch {worktree.branch} of {worktree.repo}. Replay the task, and the worktree is "
            "made again from that branch.",
        )
    if is_made and (elsewhere or not making.is_unfurnished(worktree.path)):
        return None
    try:
        making.make(store, config, worktree, directory, elsewhere=elsewhere)
    except TimedOut:
        raise
    except (Invalid, ProcessError, OSError) as error:
        said = f"Cannot make a worktree of {worktree.repo}. {error}"
        places = (config.paths.worktrees, worktree.repo)
        if why := (
            error if isinstance(error, Holdup) else shortages.behind(config.paths, said, *places)
        ):
            return Refusal("worktree_failed", said, why)
        return Refusal("worktree_failed", f"{said}\n\nOnce that is fixed, replay the task.")
    return None
