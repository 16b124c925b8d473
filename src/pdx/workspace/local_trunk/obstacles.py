"""Whether the person is in the middle of something that a move of trunk would disturb."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pdx.system.paths import Paths
from pdx.workspace import git
from pdx.workspace.landing.source import listed
from pdx.workspace.landing_errors import MustWait
from pdx.workspace.local_trunk import index

# A file in the git dir, what it shows to be under way, and the command that ends that.
_UNDER_WAY = {
    "rebase-merge": ("rebase", "rebase --continue"),
    "rebase-apply/applying": ("`git am`", "am --continue"),
    "rebase-apply": ("rebase", "rebase --continue"),
    "MERGE_HEAD": ("merge", "merge --continue"),
    "CHERRY_PICK_HEAD": ("cherry-pick", "cherry-pick --continue"),
    "REVERT_HEAD": ("revert", "revert --continue"),
    "sequencer": ("cherry-pick", "cherry-pick --continue"),
    "BISECT_START": ("bisect", "bisect reset"),
}
# These leave HEAD detached, and name here the branch that they will return to.
_RETURNS_TO = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
# Between their steps, and while an editor is open, these hold no lock.
_SWITCHING = {"switch", "checkout", "rebase", "bisect", "stash"}
_WRITING = _SWITCHING | {"commit", "merge", "pull", "reset", "restore", "revert", "cherry-pick"}
_WRITING |= {"am", "add", "rm", "mv", "apply", "sparse-checkout"}


@dataclass(frozen=True)
class Checkout:
    path: Path
    git_dir: Path
    is_on_trunk: bool

    @property
    def lock(self) -> Path:
        return self.git_dir / "index.lock"


def concerned(paths: Paths, repo: Path, name: str) -> list[Checkout]:
    """The checkout that is on trunk. With none, each of the person's, since it could switch."""
    places = git.checkouts(repo)
    # git's list misplaces a main checkout whose .git is kept elsewhere.
    if repo not in places and git.run(repo, "rev-parse", "--is-bare-repository") == "false":
        places[repo] = git.current_branch(repo)
    # Any of them may go at any moment.
    found = [
        Checkout(path, git_dir, branch == name)
        for path, branch in places.items()
        if (git_dir := path / ".git" if (path / ".git").is_dir() else git.linked_dir(path))
    ]
    ours = (paths.worktrees.resolve(), (paths.data / "landing").resolve())
    theirs = [each for each in found if not any(map(each.path.is_relative_to, ours))]
    return [each for each in found if each.is_on_trunk] or theirs


def require_idle(name: str, places: Sequence[Checkout], locked: bool = False) -> None:
    """`locked` says that the index locks are ours."""
    running = list(_git_commands())
    for each in places:
        where = shlex.quote(str(each.path))
        if each.is_on_trunk or _will_return_to(each, name):
            for file, (what, ending) in _UNDER_WAY.items():
                if (each.git_dir / file).exists():
                    title = f"A {what} is under way in {each.path}"
                    raise _busy(name, title, "Finish it or abort it.", f"git -C {where} {ending}")
        watched = _WRITING if each.is_on_trunk else _SWITCHING
        for cwd, command in running:
            if cwd == each.path and command in watched:
                title = f"`git {command}` is running in {each.path}"
                raise _busy(name, title, "Let it finish.", f"git -C {where} status")
    if len(on_trunk := [each for each in places if each.is_on_trunk]) > 1:
        other = shlex.quote(str(on_trunk[1].path))
        title = f"{name} is checked out in both {on_trunk[0].path} and {on_trunk[1].path}"
        raise _busy(name, title, "Take one off it.", f"git -C {other} switch --detach")
    locks = [each.git_dir / "HEAD.lock" for each in on_trunk]
    locks += [] if locked else [each.lock for each in on_trunk]
    locks += [git.common_dir(each.git_dir) / f"refs/heads/{name}.lock" for each in places[:1]]
    for lock in filter(Path.exists, locks):
        raise locked_out(name, lock)


def is_switching(checkout: Path) -> bool:
    return any(cwd == checkout and command in _SWITCHING for cwd, command in _git_commands())


def locked_out(name: str, lock: Path) -> MustWait:
    detail = "If no git command or editor is at work there, a crash left it: remove it."
    return _busy(
        name, f"git's {lock.name} is taken in {lock.parent}", detail, f"rm {shlex.quote(str(lock))}"
    )


def require_clear(checkout: Checkout, name: str, base: str, new: str, draft: Path) -> None:
    """No uncommitted, untracked or ignored file is in the way. Leaves a fresh index in `draft`."""
    index.copy(checkout.git_dir, draft)
    index.attempt(checkout.path, draft, "update-index", "-q", "--refresh")
    changes = index.changes(checkout.path, base, new)
    tracked = {each.path for each in changes if each.was_there}
    added = (each.path for each in changes if not each.was_there)
    in_the_way = [file for path in added for file in _occupants(checkout.path, path, tracked)]
    dry_run = index.attempt(checkout.path, draft, *index.UPDATE, "--dry-run", base, new)
    if not in_the_way and dry_run.status == 0:
        return
    in_the_way += [file for file in git.uncommitted(checkout.path) if file in tracked]
    files = [*dict.fromkeys(in_the_way)]
    where = shlex.quote(str(checkout.path))
    if not files:
        detail = f"git said:\n\n{dry_run.stderr.strip()}\n\nPut that right."
        raise _busy(name, f"git cannot update {checkout.path}", detail, f"git -C {where} status")
    raise _busy(
        name,
        f"Your uncommitted files are in the way in {checkout.path}",
        f"The landing changes these too:\n\n{listed(files)}\n\nCommit them, or move them aside.",
        f"git -C {where} --literal-pathspecs stash push --all -- {shlex.join(files[:50])}",
    )


def _busy(name: str, title: str, advice: str, command: str) -> MustWait:
    return MustWait("checkout", title, f"{advice} {name} then moves by itself.", command)


def _occupants(root: Path, added: str, tracked: set[str]) -> Iterator[str]:
    """git would overwrite an ignored file without a word."""
    for parent in reversed(Path(added).parents[:-1]):
        if os.path.lexists(root / parent) and not _is_folder(root / parent):
            if str(parent) not in tracked:
                yield str(parent)
            return
    if _is_folder(root / added):
        inside = (each for each in (root / added).rglob("*") if not _is_folder(each))
        yield from sorted({str(each.relative_to(root)) for each in inside} - tracked)
    elif os.path.lexists(root / added) and not _is_respelling(root, added, tracked):
        yield added


def _is_respelling(root: Path, added: str, tracked: set[str]) -> bool:
    """On a disk that ignores case, a file that is renamed by case alone is there already."""
    twins = (each for each in tracked if each.casefold() == added.casefold())
    with suppress(OSError):
        return any(os.path.samefile(root / each, root / added) for each in twins)
    return False


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _will_return_to(checkout: Checkout, name: str) -> bool:
    for file in _RETURNS_TO:
        with suppress(OSError):
            branch = os.fsdecode((checkout.git_dir / file).read_bytes()).strip()
            if branch.removeprefix("refs/heads/") == name:
                return True
    return False


def _git_commands() -> Iterator[tuple[Path, str]]:
    """Each running git's directory and command. git works from a checkout's root."""
    import psutil

    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.name() != "git":
                continue
            words = iter(process.cmdline()[1:])
            for word in words:
                if word in ("-C", "-c", "--git-dir", "--work-tree"):
                    next(words, None)
                elif not word.startswith("-"):
                    yield Path(process.cwd()), word
                    break
