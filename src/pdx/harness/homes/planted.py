"""Harness settings that confined code has left in a worktree, for a later session to load."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pdx.config.harnesses import gather
from pdx.config.load import effective
from pdx.domain.errors import PdxError
from pdx.harness.homes.plan import small_file
from pdx.system.files import private_dir
from pdx.system.paths import RunFiles
from pdx.workspace import git, trunk
from pdx.workspace.settings import settings_for

if TYPE_CHECKING:
    from pdx.workspace.clones.loans import Loan

SET_ASIDE = "set-aside"
_AS_IT_IS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_DEEPEST = 20
_LARGEST = 1 << 24


class _Found(NamedTuple):
    # From the top of the checkout.
    path: Path
    # Open until the next one is found.
    folder: int
    # A link's is its target. None if it is neither that nor a plain file that can be read.
    content: bytes | None


def is_in(cwd: Path, names: tuple[str, ...]) -> bool:
    """Whether any of these, for a session in `cwd`, is neither the person's own nor the trunk's."""
    if (loan := git.lent(cwd)) is None:
        return False
    if not Path(os.path.realpath(cwd)).is_relative_to(loan.checkout):
        return True
    strange = {each.path: each.content for each in _not_the_persons(loan, cwd, names)}
    try:
        known = _committed(loan, _bases(loan), cwd, names) if strange else {}
    except PdxError:
        return True
    return any(not _ids(content) & known.get(path, set()) for path, content in strange.items())


def set_aside(cwd: Path, files: RunFiles) -> None:
    """Those in no commit. No diff shows them, so a person would start a harness there unawares."""
    names, committed = gather(lambda each: each.files.in_project), None
    with suppress(PdxError):
        if (loan := git.lent(cwd)) is None:
            return
        for each in _not_the_persons(loan, cwd, names):
            committed = _committed(loan, ["HEAD"], cwd, names) if committed is None else committed
            if each.path not in committed:
                with suppress(OSError):
                    place = private_dir(files.dir / SET_ASIDE / each.path.parent)
                    os.rename(each.path.name, place / each.path.name, src_dir_fd=each.folder)


def _repo(loan: "Loan") -> Path:
    return git.main_checkout(loan.checkout)


def _way_down(loan: "Loan", cwd: Path) -> tuple[str, ...]:
    """The folders from the top of the checkout to `cwd`. A harness reads those of each."""
    real = Path(os.path.realpath(cwd))
    return real.relative_to(loan.checkout).parts if real.is_relative_to(loan.checkout) else ()


def _not_the_persons(loan: "Loan", cwd: Path, names: tuple[str, ...]) -> Iterator[_Found]:
    repo, below, place = _repo(loan), _way_down(loan, cwd), Path()
    with suppress(OSError), ExitStack() as opened:
        folder = None
        for step in (str(loan.checkout), *below):
            place = place if folder is None else place / step
            folder = os.open(step, _AS_IT_IS, dir_fd=folder)
            opened.callback(os.close, folder)
            for each in (each for name in names for each in _walk(folder, place / name)):
                if each.content is None or each.content != _content(repo / each.path):
                    yield each


def _content(file: Path) -> bytes | None:
    if os.path.islink(file):
        return os.readlink(os.fsencode(file))
    return small_file(file) if os.path.isfile(file) else None


def _walk(folder: int, path: Path) -> Iterator[_Found]:
    content = None
    try:
        found = os.stat(path.name, dir_fd=folder, follow_symlinks=False)
    except OSError:
        return
    with suppress(OSError), ExitStack() as opened:
        if stat.S_ISLNK(found.st_mode):
            content = os.readlink(os.fsencode(path.name), dir_fd=folder)
        else:
            opened.callback(os.close, it := os.open(path.name, _AS_IT_IS, dir_fd=folder))
            if stat.S_ISDIR(found.st_mode) and len(path.parts) < _DEEPEST:
                for name in os.listdir(it):
                    yield from _walk(it, path / name)
                return
            if stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST:
                content = os.read(it, found.st_size + 1)
    yield _Found(path, folder, content)


def _bases(loan: "Loan") -> list[str]:
    """The newest commits of the trunk that the checkout's branch has."""
    repo = _repo(loan)
    name = trunk.name(repo, settings_for(effective(loan.paths), repo).trunk)
    refs = (f"refs/heads/{name}", f"refs/remotes/origin/{name}")
    tips = filter(None, (git.commit_of(repo, ref) for ref in refs))
    return [base for tip in tips if (base := git.ask(loan.checkout, "merge-base", "HEAD", tip))]


def _committed(
    loan: "Loan", commits: list[str], cwd: Path, names: tuple[str, ...]
) -> dict[Path, set[str]]:
    """The ids that these commits have for each file."""
    below = _way_down(loan, cwd)
    paths = ["/".join((*below[:depth], name)) for depth in range(len(below) + 1) for name in names]
    ids: dict[Path, set[str]] = {}
    for commit in commits:
        listed = git.run(loan.checkout, "ls-tree", "-rz", "--full-tree", commit, "--", *paths)
        for entry in filter(None, listed.split("\0")):
            facts, _, path = entry.partition("\t")
            ids.setdefault(Path(path), set()).add(facts.split()[-1])
    return ids


def _ids(content: bytes | None) -> set[str]:
    """What git calls it, in either of its formats."""
    if content is None:
        return set()
    blob = b"blob %d\0%b" % (len(content), content)
    return {hashlib.new(kind, blob).hexdigest() for kind in ("sha1", "sha256")}
