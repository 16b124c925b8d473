"""Taking the objects of a bundle into a repo, from a maker who is not trusted."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.domain.text import one_line
from pdx.system import commands
from pdx.workspace import git

# As git does: a few objects are stored loose, so that small packs do not pile up.
_MOST_LOOSE = 100
_LONGEST_LINE = 4096


def take(git_dir: Path, bundle: Path, commits: Sequence[str], limit: int) -> None:
    """Afterwards the repo has all of `commits`. No ref moves, whatever the bundle names.

    `git fetch` would do, but checks a bundle's objects only from git 2.46 on.
    """
    with plain_file(bundle) as file, TemporaryDirectory(dir=bundle.parent.parent) as folder:
        if os.fstat(file.fileno()).st_size > limit:
            raise too_large(limit)
        while file.readline(_LONGEST_LINE) not in (b"\n", b""):
            pass
        # Checked outside the repo, so that a refusal leaves nothing in it.
        pack = Path(folder, "checked.pack")
        checks = ("--fsck-objects", f"--max-input-size={limit}")
        _feed(git_dir, file, "index-pack", "--stdin", "--fix-thin", *checks, str(pack))
        with pack.open("rb", buffering=0) as checked:
            is_few = int.from_bytes(checked.read(12)[8:]) < _MOST_LOOSE
            checked.seek(0)
            _feed(
                git_dir,
                checked,
                *(("unpack-objects", "-q") if is_few else ("index-pack", "--stdin")),
            )
    if not has_all(git_dir, commits):
        raise Invalid("The commits are refused: some of their objects are missing.")


def has_all(git_dir: Path, commits: Sequence[str]) -> bool:
    """Whether each is a commit, and the repo has everything that it leads to."""
    walk = ("rev-list", "--objects", "--quiet", "--exclude-promisor-objects")
    wanted = (f"{commit}^{{commit}}" for commit in commits)
    args = (*git.NO_FILES, *walk, *wanted, "--not", "--all", "--")
    return git.attempt(git_dir, *args, timeout=git.SLOW).status == 0


def too_large(limit: int) -> Invalid:
    fix = "Take the large files out of those commits"
    return Invalid(over("What the commits add", limit, "bundle_bytes", fix))


@contextmanager
def plain_file(path: Path) -> Iterator[BinaryIO]:
    """Whoever wrote it may have left a link or a FIFO there instead."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise Invalid(f"The commits are refused: {path.name}: {error.strerror}.") from None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise Invalid(f"The commits are refused: {path.name} is not a plain file.")
    # Unbuffered, so that git reads on from where this process stops.
    with open(descriptor, "rb", buffering=0) as file:
        yield file


def _feed(git_dir: Path, file: BinaryIO, *args: str) -> None:
    argv = ["git", "-C", str(git_dir), *git.NO_FILES, *args]
    done = commands.run(argv, timeout=git.SLOW, env=git.environment(), stdin=file)
    if done.status != 0:
        raise Invalid(f"The commits are refused. git said: {one_line(done.stderr, 500)}")
