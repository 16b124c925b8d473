"""Making a planned worktree, just before the first launch in it."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.store.db import Store
from pdx.store.records import scopes, worktrees
from pdx.store.records.worktrees import Worktree
from pdx.store.supervision import holdups
from pdx.store.supervision.holdups import Holdup
from pdx.store.transaction import Tx
from pdx.system.files import private_dir, sync
from pdx.workspace import checkouts, git, locks
from pdx.workspace.landing import checking
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target


def exists(worktree: Worktree) -> bool:
    return (worktree.path / ".git").exists()


def is_half_made(path: Path) -> bool:
    return _mark(path).exists()


def unmark(path: Path) -> None:
    _mark(path).unlink(missing_ok=True)


def _mark(path: Path) -> Path:
    """There from before a worktree is begun until it is whole, so before any agent starts in it."""
    return path.with_name(f".{path.name}.making")


def is_unfurnished(path: Path) -> bool:
    """Whether it was made for a run on a host, and has had no set-up here."""
    own = git.linked_dir(path)
    return bool(own and (own / git.UNFURNISHED).exists())


def make(
    store: Store, config: Config, worktree: Worktree, directory: Path, *, elsewhere: bool = False
) -> None:
    """Safe to repeat after a failure or a crash, and to call from two threads."""
    with locks.turn(config.paths, "worktree", worktree.path):
        with store.write() as tx:
            worktree = worktrees.get(tx, worktree.scope_id) or worktree
            # The disk decides, since a restored store does not know what has been done there.
            whole = exists(worktree) and not is_half_made(worktree.path)
            worktrees.move(tx, worktree.scope_id, "ready" if whole else "planned")
        if not whole:
            _build(store, config, worktree, directory, elsewhere)
            with store.write() as tx:
                worktrees.move(tx, worktree.scope_id, "ready")
        elif not elsewhere and is_unfurnished(worktree.path):
            _furnish_late(store, config, worktree, directory)


def may_lack_setup(store: Store, config: Config, worktree: Worktree, directory: Path) -> bool:
    """Whether a run can start though the set-up fails: it may be the one to put that right."""
    setup = _TrunkSetup.of(config, worktree, directory)
    tip = setup.target.tip()
    with store.read() as tx:
        if setup.is_fixed_in(tx, worktree) or checking.setup_is_known_to_fail(
            tx, tip, setup.settings
        ):
            return True
    has_commits = not git.contains(worktree.repo, tip, f"refs/heads/{worktree.branch}")
    return has_commits or bool(git.uncommitted(worktree.path))


def _furnish_late(store: Store, config: Config, worktree: Worktree, directory: Path) -> None:
    """It may hold work by now, so a failure takes nothing away."""
    setup = _TrunkSetup.of(config, worktree, directory)
    may_fail = may_lack_setup(store, config, worktree, directory)
    with store.read() as tx:
        if not may_fail and setup.has_just_failed(tx):
            raise setup.broken("")
    try:
        checkouts.furnish(worktree.repo, worktree.path, setup.settings, config.paths)
    except Invalid as error:
        if not may_fail:
            raise setup.broken(error.message) from None
    else:
        _unfurnished(worktree).unlink()


def _unfurnished(worktree: Worktree) -> Path:
    return Path(str(git.linked_dir(worktree.path)), git.UNFURNISHED)


def _build(
    store: Store, config: Config, worktree: Worktree, directory: Path, elsewhere: bool
) -> None:
    setup = _TrunkSetup.of(config, worktree, directory)
    repo, settings, target = worktree.repo, setup.settings, setup.target
    with store.read() as tx:
        is_fix = setup.is_fixed_in(tx, worktree)
        if not (is_fix or elsewhere) and setup.has_just_failed(tx):
            raise setup.broken("")
    if not is_half_made(worktree.path) and any(worktree.path.glob("*")):
        raise Invalid(f"{worktree.path} holds files, and is no worktree. Move them away.")
    tip = target.latest()
    _undo(config, worktree, tip)
    try:
        private_dir(worktree.path.parent)
        _mark(worktree.path).touch()
        start = [worktree.branch]
        if git.commit_of(repo, f"refs/heads/{worktree.branch}") is None:
            with store.write() as tx:
                worktrees.note_base(tx, worktree.scope_id, tip)
            start = ["--no-track", "-b", worktree.branch, tip]
        checkouts.add(config.paths, repo, worktree.path, *start)
        with store.read() as tx:
            is_red = checking.setup_is_known_to_fail(tx, tip, settings)
        try:
            if elsewhere:
                _unfurnished(worktree).touch()
            else:
                checkouts.furnish(repo, worktree.path, settings, config.paths)
        except Invalid as error:
            # Trunk has its alert then, and the change that fixes it needs a worktree too.
            if not (is_red or is_fix):
                has_commits = not git.contains(repo, tip, f"refs/heads/{worktree.branch}")
                raise (error if has_commits else setup.broken(error.message)) from None
        # The scope may be a folder of the repo that the trunk does not have yet.
        if directory.resolve().is_relative_to(worktree.path.resolve()):
            directory.mkdir(parents=True, exist_ok=True)
    except Exception:
        _undo(config, worktree, tip)
        raise
    _mark(worktree.path).unlink()
    # A mark that a power cut brought back would doom the work done since.
    sync(worktree.path.parent)


@dataclass(frozen=True)
class _TrunkSetup:
    target: Target
    settings: RepoSettings
    directory: Path

    @classmethod
    def of(cls, config: Config, worktree: Worktree, directory: Path) -> "_TrunkSetup":
        theirs = worktree.repo / directory.relative_to(worktree.path)
        settings = settings_for(config, theirs)
        return cls(Target.of(config.paths, worktree.repo, settings), settings, theirs)

    def is_fixed_in(self, tx: Tx, worktree: Worktree) -> bool:
        return scopes.get(tx, worktree.scope_id).description == self.fix

    def has_just_failed(self, tx: Tx) -> bool:
        """For another task. Each try may take minutes."""
        return bool(holdups.parked(tx, holdups.key(self.cause)))

    @property
    def cause(self) -> str:
        mark = checking.mark(self.settings, {"setup", "copy_files"})
        return f"setup:{locks.key(self.target.repo)}:{mark}"

    @property
    def fix(self) -> str:
        """The title of the one task that gets a worktree though the set-up fails."""
        return f"Make the set-up pass on {self.target.name}"

    def broken(self, said: str) -> Holdup:
        add = ["pdx", "add", self.fix, "--to", "execute", "--land", "--in", str(self.directory)]
        return Holdup(
            self.cause,
            f"A new worktree of {self.target.repo} cannot be set up",
            f"{said}\n\nIf {self.target.label} is at fault, this task can start all the same, "
            f"under just this title: {shlex.join(add)}",
        )


def _undo(config: Config, worktree: Worktree, tip: str) -> None:
    if worktree.path.exists():
        checkouts.stop_commands(worktree.path)
    checkouts.discard(config.paths, worktree.repo, worktree.path)
    if is_half_made(worktree.path) and not exists(worktree):
        # What git could not finish adding, or removing, for want of space.
        shutil.rmtree(worktree.path, ignore_errors=True)
    if not worktree.path.exists():
        unmark(worktree.path)
        if git.lent(worktree.path):
            checkouts.discard(config.paths, worktree.repo, worktree.path)
    drop_branch(worktree.repo, worktree.branch, tip, worktree.base_commit or tip)


def drop_branch(repo: Path, branch: str, *histories: str) -> None:
    """Delete a branch of ours if these commits contain all of it and nobody has it out."""
    commit = git.commit_of(repo, f"refs/heads/{branch}")
    beyond = ("rev-list", "-1", "--ignore-missing", commit or "", "--not", *histories, "--")
    if commit and not git.run(repo, *beyond):
        git.attempt(repo, "branch", "--delete", "--force", branch)
