"""Giving a run on a host its checkout, and having that set up there."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.domain.records import Scope
from pdx.domain.text import printable
from pdx.remote.requests import Ask
from pdx.store.db import Store
from pdx.store.records import worktrees
from pdx.store.records.worktrees import Worktree
from pdx.system.files import write_atomic
from pdx.system.masking import known
from pdx.system.paths import Paths
from pdx.workspace import git, making
from pdx.workspace.clones import lending, returning
from pdx.workspace.clones.loans import Loan
from pdx.workspace.confined.furnishing import JUDGES
from pdx.workspace.remote import cargo, packs, snapshots, trips
from pdx.workspace.remote.cargo import Cargo
from pdx.workspace.remote.trips import Trip
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target

_OF_COMMANDS = {"setup", "setup_seconds", "check", "check_seconds", "copy_files"}


@dataclass(frozen=True)
class Sent:
    # The top of the checkout, in the box and on the far side.
    root: str
    far_root: str
    far_cwd: str
    # What stands there for the person's checkout.
    far_repo: str
    # For the agent's first message.
    note: str = ""


def send(
    ask: Ask,
    store: Store,
    config: Config,
    scope: Scope,
    run_id: str,
    *,
    edits: bool,
    confined: bool,
) -> Sent:
    """Safe to repeat until the run has started."""
    paths, directory = config.paths, Path(scope.canonical_path or "")
    with store.read() as tx:
        ours = worktrees.get(tx, scope.id)
    root = ours.path if ours else git.top_level(directory)
    if root is None or (edits and not ours):
        raise Invalid(
            f"{directory} is not a worktree that the box has made, so work that is done on a host "
            "cannot come back to it. Queue the work in a git repo, with --land."
        )
    theirs = git.persons_checkout(ours.repo) if ours else root
    settings = settings_for(config, Path(scope.parent_repo_path or directory))
    trips.forget(paths, run_id)
    if ours and edits:
        _make_ready(paths, ours, confined)
    head = git.commit_of(root, "HEAD") or _empty_commit(root)
    files = snapshots.take(paths, root) if edits else None
    on = git.current_branch(root)
    target = target_of(paths, theirs, settings)
    refs = cargo.refs_for(root, head, on and f"refs/heads/{on}", target)
    # As here, only a worktree of ours is set up.
    commands = settings if ours else RepoSettings()
    note_secrets(paths, theirs, commands)
    # A rebase needs the trunk's files too.
    commits = [head, *([target.tip()] if files and target else []), files.commit if files else head]
    args = {
        "folder": root.name,
        "inner": str(directory.relative_to(root)),
        "branch": ours.branch if ours and edits else None,
        "files": commits[-1],
        "settings": commands_of(commands),
    }
    load = Cargo(run_id, theirs, root, refs, commits, commands.copy_files)
    answer = cargo.deliver(ask, paths, load, "repos.make", args)
    far_root, far_repo, failure, hooks = texts(answer, "root", "repo", "failure", "hooks")
    if failure and ours and edits and not making.may_lack_setup(store, config, ours, directory):
        raise Invalid(f"The checkout on the host cannot be set up. {shown(failure)}")
    if ours and files:
        _note_hooks(root, hooks.split())
        given = sorted({id for ref, id in refs.direct.items() if not ref.startswith("refs/tags/")})
        common = cargo.common_of(root)
        trips.write(
            paths, run_id, Trip(root, theirs, common, ours.branch, head, [files.tree], given)
        )
    note = failure and f"Your checkout is not fully set up. {shown(failure)}"
    far_cwd = PurePosixPath(far_root, directory.relative_to(root))
    return Sent(str(root), far_root, str(far_cwd), far_repo, note)


def target_of(paths: Paths, repo: Path, settings: RepoSettings) -> Target | None:
    """A role that only reads can do without a trunk."""
    with suppress(Invalid):
        return Target.of(paths, repo, settings)
    return None


def commands_of(settings: RepoSettings) -> dict[str, Any]:
    return settings.model_dump(include=_OF_COMMANDS)


def note_secrets(paths: Paths, theirs: Path, settings: RepoSettings) -> None:
    """So that they are masked in whatever comes back."""
    known.note(paths.data, *known.env_files(theirs, settings.copy_files), place=theirs)


def texts(answer: Any, *keys: str) -> list[str]:
    if not isinstance(answer, dict) or not all(isinstance(answer.get(key), str) for key in keys):
        raise cargo.nonsense()
    return [answer[key] for key in keys]


def shown(said: str) -> str:
    return printable(known.masked(said))


def _make_ready(paths: Paths, ours: Worktree, confined: bool) -> None:
    """Afterwards the worktree is on its branch, which has all that earlier runs committed."""
    if loan := git.lent(ours.path):
        with suppress(returning.Diverged):
            returning.bring_back(loan)
    if git.current_branch(ours.path) != ours.branch:
        own = Loan(ours.path, Path(str(git.linked_dir(ours.path))), paths, ours.branch)
        lending.rejoin(own, git.run(ours.path, "rev-parse", "HEAD"))
    if confined and not (loan and loan.branch):
        # What comes back is no safer than what a run in the sandbox writes here.
        lending.lend(paths, ours.path, ours.branch)


def _note_hooks(root: Path, installed: list[str]) -> None:
    """A landing must know that the set-up installs any, or it would run none."""
    if names := [name for name in JUDGES if name in installed]:
        write_atomic(Path(str(git.linked_dir(root)), git.INSTALLED_HOOKS), " ".join(names))


def _empty_commit(root: Path) -> str:
    """For a repo that has none yet."""
    common = cargo.common_of(root)
    tree = packs.run(common, "mktree", lines=())
    return packs.run(
        common, *git.identity(root), "commit-tree", "--no-gpg-sign", "-m", "Empty", tree
    )
