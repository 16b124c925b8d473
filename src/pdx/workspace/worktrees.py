"""Clearing worktrees away. One goes only when it is clean and its commits have landed."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from pdx.config.load import Config, effective
from pdx.domain.errors import Invalid, PdxError
from pdx.domain.text import one_line
from pdx.store.db import Store
from pdx.store.graph import alerts
from pdx.store.records import scopes, worktrees
from pdx.store.records.worktrees import Worktree
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.workspace import checkouts, git, kept, land_tasks, locks, making, trunk
from pdx.workspace.changes import merged_by_hand
from pdx.workspace.disks import mounts
from pdx.workspace.settings import settings_for
from pdx.workspace.target import tracking_ref

_LEFT_DETACHED = re.compile(r"^checkout: moving from ([0-9a-f]{40,}) to ", re.MULTILINE)
_FILES_NAMED = 5


def sweep(store: Store, config: Config, memory: kept.Kept | None = None) -> None:
    """Remove the worktrees that are finished with, and record why each other idle one stays."""
    memory = memory or kept.Kept()
    mounts.note(config.paths, config.paths.worktrees)
    _record(store, config.paths, list(filter(memory.is_new, unrecorded(store, config.paths))))
    merged_by_hand.notice(store, config, memory)
    with store.read() as tx:
        idle = [w for w in worktrees.listing(tx) if not worktrees.in_use(tx, w.scope_id)]
        stored = [kept.stored(tx, each) for each in idle]
        parents = [scopes.get(tx, w.scope_id).parent_repo_path or str(w.repo) for w in idle]
    memory.begin(idle)
    settings = {parent: settings_for(config, Path(parent)) for parent in set(parents)}
    for worktree, facts, parent in zip(idle, stored, parents, strict=True):
        names = (settings[parent].trunk, settings[parent].remote)
        if memory.has_changed(worktree, facts, names, partial(_trunk_tips, worktree.repo, *names)):
            tidy(store, config, worktree)


def tidy(store: Store, config: Config, worktree: Worktree) -> None:
    """Remove an idle one that is finished with, or record why it stays."""
    try:
        reason = _clear(store, config, worktree, spare_branch=False)
    except (PdxError, OSError) as error:
        reason = one_line(f"it could not be checked or removed: {error}", 300)
    if reason is not None:
        with store.write() as tx:
            worktrees.keep(tx, worktree.scope_id, reason)


def rediscover(store: Store, paths: Paths) -> None:
    """Record each worktree of ours that is on disk and not in the store, as after a restore."""
    _record(store, paths, unrecorded(store, paths))


def unrecorded(store: Store, paths: Paths) -> list[Path]:
    """The folders among the worktrees that the store does not list. Nothing removes them."""
    with store.read() as tx:
        known = {each.path.name for each in worktrees.listing(tx)}
    return [path for path in _on_disk(paths) if path.name not in known and any(path.glob("*"))]


def _record(store: Store, paths: Paths, folders: list[Path]) -> None:
    for path in folders:
        if (path / ".git").exists():
            with suppress(PdxError, OSError):
                _rediscover(store, paths, paths.worktrees.resolve() / path.name)


def _rediscover(store: Store, paths: Paths, path: Path) -> None:
    with locks.turn(paths, "worktree", path):
        listed = git.run(path, "branch", "--list", "--format=%(refname:lstrip=2)", f"{trunk.OURS}*")
        # Its folder is named after its branch, whatever an agent has checked out since.
        own = [b for b in listed.split() if path.name.endswith(b.removeprefix(trunk.OURS))]
        repo = git.persons_checkout(git.main_checkout(path))
        with store.write() as tx:
            if recorded := worktrees.at(tx, path):
                if recorded.state == "removed":
                    worktrees.move(tx, recorded.scope_id, "ready")
            elif own and repo != path:
                scope_id = scopes.upsert(tx, "worktree", path, repo).id
                worktrees.plan(tx, scope_id, repo, path, max(own, key=len))
                worktrees.move(tx, scope_id, "ready")


def remove(store: Store, config: Config, worktree: Worktree) -> None:
    """A person's request: commits that have not landed stay on the branch, so nothing is lost."""
    reason = _clear(store, config, worktree, spare_branch=True)
    with store.read() as tx:
        now = worktrees.get(tx, worktree.scope_id)
    if now is not None and now.state != "removed":
        raise Invalid(
            f"The worktree {worktree.path} stays: {reason or 'a task or a run still needs it'}. "
            "Deal with that, then remove it again."
        )


def saved_branches(worktree: Worktree) -> list[str]:
    """Those that hold the stashes and side branches of its clone, once that has gone."""
    if not worktree.repo.is_dir():
        return []
    named = f"refs/heads/{worktree.branch}{trunk.SAVED}*"
    return git.run(worktree.repo, "for-each-ref", "--format=%(refname:lstrip=2)", named).split()


def with_unlanded_work(paths: Paths, store: Store | None = None) -> list[Path]:
    """The worktrees on disk that hold anything unlanded, or might.

    Only a store knows what was squashed or rebased, and which trunk each repo lands on.
    """
    return [path for path in _on_disk(paths) if not _is_spare(paths, store, path)]


def remove_spare(paths: Paths) -> None:
    """Remove every other one, with its branch, so that no repo is left with a dead record."""
    for path in filter(partial(_is_spare, paths, None), _on_disk(paths)):
        with suppress(PdxError):
            repo = Path(git.run(path, "rev-parse", "--path-format=absolute", "--git-common-dir"))
            branch = git.current_branch(path) or ""
            checkouts.remove(paths, repo, path)
            making.unmark(path)
            if branch.startswith(trunk.OURS):
                making.drop_branch(repo, branch, *_trunk_tips(repo))


def name_files(files: list[str]) -> str:
    more = len(files) - _FILES_NAMED
    return ", ".join(files[:_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")


def _clear(store: Store, config: Config, worktree: Worktree, spare_branch: bool) -> str | None:
    """Remove it if it may go. Otherwise return why not, or None if it is simply in use."""
    with locks.turn(config.paths, "worktree", worktree.path):
        with store.read() as tx:
            worktree = worktrees.get(tx, worktree.scope_id) or worktree
            broken = worktrees.tasks_with(tx, worktree.scope_id, "failed", "dead_letter")
            queued = worktrees.tasks_with(tx, worktree.scope_id, "queued")
            parent = scopes.get(tx, worktree.scope_id).parent_repo_path
        repo, present = worktree.repo, making.exists(worktree)
        if away := mounts.away(config.paths, config.paths.worktrees, repo):
            return f"its disk is away: {away.title}"
        if not present and any(worktree.path.glob("*")):
            return "it holds files, and git no longer knows it as a worktree"
        if not present and (worktree.state == "planned" or not repo.is_dir()):
            with store.write() as tx:
                if not worktrees.in_use(tx, worktree.scope_id):
                    _forget(tx, worktree)
            return None
        if only_there := _only_in_clone(worktree.path, will_save=spare_branch):
            return only_there
        settings = settings_for(config, Path(parent or repo))
        tips = _trunk_tips(repo, settings.trunk, settings.remote)
        tips += _accounted_for(store, worktree, tips)
        if present and (loose := _loose_work(worktree.path)):
            return loose
        if not spare_branch:
            ahead = _ahead(repo, tips, f"refs/heads/{worktree.branch}")
            if ahead and not present:
                return _note_missing(store, worktree, alerted=bool(broken))
            if ahead := max(ahead, _ahead(worktree.path, tips, "HEAD") if present else 0):
                return _unlanded(store, worktree, ahead, broken)
            if present and (broken or queued):
                return f"{(broken or queued)[0]} cannot go on until a broken task is repaired"
        if present and (names := _inner_repos_with_work(worktree.path)):
            return f"it holds other repos with work that is on no remote: {name_files(names)}"
        # From here on, a launch waits for the lock and then makes the worktree afresh.
        with store.write() as tx:
            if worktrees.in_use(tx, worktree.scope_id):
                return None
            worktrees.move(tx, worktree.scope_id, "removing")
        (checkouts.remove if present else checkouts.discard)(config.paths, repo, worktree.path)
        making.unmark(worktree.path)
        making.drop_branch(repo, worktree.branch, *tips)
        with store.write() as tx:
            _forget(tx, worktree)
        return None


def _forget(tx: Tx, worktree: Worktree) -> None:
    scope_id = worktree.scope_id
    worktrees.move(tx, scope_id, "removed")
    alerts.settle(tx, f"worktree_missing:{scope_id}", "removed")
    # An archived scope would refuse the replay of a broken task.
    unfinished = worktrees.tasks_with(tx, scope_id, "queued", "failed", "dead_letter", "cancelled")
    if not unfinished and not worktrees.in_use(tx, scope_id):
        scopes.archive(tx, scope_id)


def _note_missing(store: Store, worktree: Worktree, alerted: bool) -> str:
    with store.write() as tx:
        if worktree.state == "ready" and not alerted:
            alerts.raise_alert(
                tx,
                "worktree_missing",
                f"The worktree of {worktree.branch} was deleted",
                f"{worktree.path} is gone. What was committed there is kept on the branch "
                f"{worktree.branch} of {worktree.repo}, and has not landed.\n\n"
                f"To land it: `pdx worktree land {worktree.path.name}`\n"
                f"To let it go: `pdx worktree remove {worktree.path.name}`",
                key=f"worktree_missing:{worktree.scope_id}",
                quotes=worktree.scope_id,
            )
        worktrees.move(tx, worktree.scope_id, "missing")
    return f"it was deleted by hand; its commits are kept on {worktree.branch}"


def _note_stranded(store: Store, worktree: Worktree, land_id: str, cancelled_id: str) -> None:
    """A cancel raises no alert, so without this one finished work would wait unseen."""
    with store.write() as tx:
        alerts.raise_alert(
            tx,
            "landing_stuck",
            f"The commits on {worktree.branch} cannot land",
            f"{land_id} waits for {cancelled_id}, which was cancelled, so the commits in "
            f"{worktree.path} will never land as things stand.\n\n"
            f"To read them: `pdx diff {land_id}`\n"
            f"To land them as they are: `pdx land {land_id}`\n"
            f"To let them go: `pdx task drop {land_id}`",
            key=f"landing_stuck:{land_id}",
            quotes=worktree.scope_id,
        )


def _unlanded(store: Store, worktree: Worktree, ahead: int, broken: list[str]) -> str:
    with store.read() as tx:
        proposed = [e for e in worktrees.landings(tx, worktree.scope_id) if e.pull_request_url]
        stranded = land_tasks.stranded(tx, worktree.scope_id)
    commits = "1 commit has" if ahead == 1 else f"{ahead} commits have"
    if broken:
        return f"{commits} not landed, because {broken[0]} failed"
    if stranded:
        _note_stranded(store, worktree, *stranded)
        return f"{commits} not landed, because {stranded[1]} was cancelled"
    if proposed and proposed[-1].landed_at:
        return f"{commits} not landed; they came after the merge of {proposed[-1].pull_request_url}"
    if proposed:
        return f"{commits} not landed; the pull request is {proposed[-1].pull_request_url}"
    return f"{commits} not landed"


def _only_in_clone(path: Path, will_save: bool = False) -> str | None:
    """Its clone's commits come back first, in case that failed when their run ended."""
    if (loan := git.lent(path)) is None:
        return None
    from pdx.workspace.clones import returning, side_work

    try:
        returning.bring_back(loan)
    except Invalid as error:
        if not (will_save and isinstance(error, returning.Diverged)):
            return one_line(f"its commits are still in the sandbox. {error.message}", 600)
    if not will_save and (names := side_work.names(loan)):
        return (
            f"only its clone has {name_files(names)}; "
            f"`pdx worktree remove {path.name}` saves that as branches"
        )
    return None


def _loose_work(path: Path) -> str | None:
    """What exists only in this worktree, and would go with it."""
    if files := git.uncommitted(path) or _hidden_edits(path):
        return f"it has uncommitted changes: {name_files(files)}"
    real = path.resolve()
    # A harness may make worktrees of its own in an ignored folder.
    if inner := [
        str(each) for each in git.checkouts(path) if real in each.parents and each.exists()
    ]:
        return f"it holds other worktrees: {name_files(inner)}"
    if names := git.unpushed_submodules(path):
        return f"it has submodule commits that are on no remote: {name_files(names)}"
    left = _LEFT_DETACHED.findall(git.run(path, "reflog", "--format=%gs", "HEAD", "--"))
    refs = ("--branches", "--tags", "--remotes")
    stray = git.run(path, "rev-list", "-1", "--ignore-missing", "HEAD", *left, "--not", *refs, "--")
    return f"commit {stray[:12]} is on no branch" if stray else None


def _inner_repos_with_work(path: Path) -> list[str]:
    """Clones in its ignored folders. This reads all of those, so it is asked last."""
    flags = ("-z", "--others", "--ignored", "--exclude-standard")
    # git lists another repo as a folder, and all else file by file.
    names = git.run(path, "ls-files", *flags, timeout=git.SLOW).split("\0")
    unpushed = ("rev-list", "-1", "--branches", "--not", "--remotes", "--tags", "--")
    # Not files that are new there, which a build of it leaves too.
    edited = ("status", "--porcelain", "--untracked-files=no")
    return [
        name
        for name in names
        if name.endswith("/")
        and (path / name / ".git").is_dir()
        and (git.run(path / name, *unpushed) or git.run(path / name, *edited))
    ]


def _hidden_edits(path: Path) -> list[str]:
    """To files that git was told to take as unchanged, which neither status nor remove sees."""
    edited = []
    for entry in git.run(path, "ls-files", "-z", "-v", "--stage").split("\0"):
        if entry[:1] == "S" or entry[:1].islower():
            facts, _, name = entry.partition("\t")
            is_file = (path / name).is_file() and not (path / name).is_symlink()
            if is_file and git.run(path, "hash-object", "--", name) != facts.split()[2]:
                edited.append(name)
    return edited


def _trunk_tips(repo: Path, configured: str | None = None, remote: str = "origin") -> list[str]:
    """A pull request lands on the remote's trunk, so that counts too."""
    name = trunk.name(repo, configured)
    fetched = git.commit_of(repo, tracking_ref(remote, name))
    return [trunk.tip(repo, name), *([fetched] if fetched else [])]


def _accounted_for(store: Store, worktree: Worktree, tips: list[str]) -> list[str]:
    """Commits of its branch that may be on no trunk, and are still no work of its own to keep."""
    repo = worktree.repo
    with store.read() as tx:
        landed = [each for each in worktrees.landings(tx, worktree.scope_id) if each.landed_at]
    # A squash or a rebase puts other commits on trunk than the branch's own.
    copied = [
        each.source_commit
        for each in landed
        if (result := each.merge_commit and git.commit_of(repo, each.merge_commit))
        and not _ahead(repo, tips, result)
    ]
    return [commit for commit in (worktree.base_commit, *copied) if commit]


def _ahead(repo: Path, tips: list[str], ref: str) -> int:
    return int(git.run(repo, "rev-list", "--count", "--ignore-missing", ref, "--not", *tips, "--"))


def _on_disk(paths: Paths) -> list[Path]:
    return sorted(path for path in paths.worktrees.glob("*") if path.is_dir())


def _landed_tips(paths: Paths, store: Store | None, path: Path) -> list[str]:
    if store:
        with suppress(PdxError):
            with store.read() as tx:
                scope = scopes.at(tx, path)
                worktree = worktrees.get(tx, scope.id) if scope else None
            if scope and worktree:
                directory = Path(scope.parent_repo_path or worktree.repo)
                settings = settings_for(effective(paths), directory)
                tips = _trunk_tips(worktree.repo, settings.trunk, settings.remote)
                return tips + _accounted_for(store, worktree, tips)
    return _trunk_tips(path)


def _is_spare(paths: Paths, store: Store | None, path: Path) -> bool:
    try:
        if not (path / ".git").exists():
            return not any(path.iterdir())
        if _only_in_clone(path) or _loose_work(path):
            return False
        unlanded = _ahead(path, _landed_tips(paths, store, path), "HEAD")
        return not unlanded and not _inner_repos_with_work(path)
    except (PdxError, OSError):
        return False
