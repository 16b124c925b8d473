"""A copy stands for the person's checkout, for one run or one check: its owner.

It has refs, settings, git hooks and `copy_files` of its own, on the objects of the cache. So
owners share nothing that they can change, and all that is new in a copy is its owner's work.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pdx.domain.errors import Invalid
from pdx.far_side.repos import caches
from pdx.hosts.shim.identity import birth
from pdx.sandbox import clearing
from pdx.system.files import private_dir, write_atomic
from pdx.system.locks import locked, locked_briefly
from pdx.system.paths import Paths
from pdx.workspace import checkouts, git, locks
from pdx.workspace.clones import loans
from pdx.workspace.isolation.allotments import Allotment


@dataclass(frozen=True)
class Copy:
    """It is written down before anything is made, so that `clear` finds all of it."""

    paths: Paths
    owner: str
    # The box's key for the repo, and the name of its folder.
    key: str
    name: str
    # For a check: the pid and the birth of the far side with which it is to go.
    process: list[Any] = field(default_factory=list)
    # The name of a run's checkout, once it has one.
    worktree: str = ""
    # What git calls that among the copy's worktrees. The run may add others, and delete `.git`.
    registered: str = ""
    # The one branch whose commits go back.
    branch: str | None = None
    # Refs as the box last gave them.
    given: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        """All that the far side has of the repo."""
        return caches.home(self.paths) / self.key

    @property
    def repo(self) -> Path:
        return self.folder / "copies" / self.owner / self.name

    @property
    def git_dir(self) -> Path:
        return self.repo / ".git"

    @property
    def checkout(self) -> Path:
        return self.paths.worktrees / self.worktree

    def save(self) -> "Copy":
        facts = {key: value for key, value in vars(self).items() if key not in ("paths", "owner")}
        write_atomic(_file(self.paths, self.owner), json.dumps(facts))
        return self

    def with_worktree(self, name: str, branch: str | None) -> "Copy":
        """By that name if it is free, since a harness and a build's cache go by the path."""
        with locked(_home(self.paths)):
            taken = {each.worktree for each in listing(self.paths) if each.owner != self.owner}
            if name in taken or (self.paths.worktrees / name).exists():
                name = f"{name}-{self.owner}"
            return replace(self, worktree=name, branch=branch).save()


def read(paths: Paths, owner: str) -> Copy | None:
    with suppress(FileNotFoundError):
        return Copy(paths, owner, **json.loads(_file(paths, owner).read_bytes()))
    return None


def listing(paths: Paths) -> list[Copy]:
    return [copy for file in _home(paths).glob("*.json") if (copy := read(paths, file.stem))]


@contextmanager
def turn(paths: Paths, owner: str) -> Iterator[Copy | None]:
    with locked_briefly(_file(paths, owner).with_suffix(".lock")):
        yield read(paths, owner)


def clear(paths: Paths, owner: str) -> None:
    """Ends what its set-up or check left running, and removes it. Safe to repeat."""
    if (copy := read(paths, owner)) is None:
        return
    # A set-up that is under way holds the turn.
    for checkout in _checkouts(copy):
        checkouts.stop_commands(checkout)
    with turn(paths, owner) as copy:
        if copy is None:
            return
        empty(copy)
        with caches.turn(copy.folder):
            caches.release(paths, copy.folder, owner)
        _file(paths, owner).unlink()
    for folder in filter(caches.is_forgotten, caches.home(paths).glob("[!.]*")):
        with caches.turn(folder):
            caches.release(paths, folder, owner)


def clear_abandoned(paths: Paths) -> None:
    """Those of checks whose far side was killed."""
    for copy in listing(paths):
        if copy.process and birth(copy.process[0]) != copy.process[1]:
            clear(paths, copy.owner)


def empty(copy: Copy) -> None:
    """In its turn. No git runs, so whatever state its owner has left it in, it goes."""
    paths, key = copy.paths, locks.key(copy.repo)
    for checkout in _checkouts(copy):
        checkouts.stop_commands(checkout)
        allotment = Allotment.of(paths, checkout)
        loan = loans.Loan(checkout, copy.git_dir, paths, None)
        clearing.remove(loan.home)
        clearing.remove(checkout)
        git.loan_file(checkout).unlink(missing_ok=True)
        allotment.release()
    clearing.remove(paths.data / "landing" / key)
    (paths.data / "locks" / f"registry-{key}").unlink(missing_ok=True)
    clearing.remove(copy.repo.parent)


def _checkouts(copy: Copy) -> list[Path]:
    scratch = (copy.paths.data / "landing" / locks.key(copy.repo)).glob("merge-*")
    return [*[copy.checkout] * bool(copy.worktree), *(each / each.name for each in scratch)]


def _file(paths: Paths, owner: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]*", owner):
        raise Invalid(f"{owner!r} is not the name of a run or a check.")
    return _home(paths) / f"{owner}.json"


def _home(paths: Paths) -> Path:
    return private_dir(paths.data / "owners")
