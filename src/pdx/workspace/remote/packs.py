"""The objects that one end has and the other lacks, as a file. Both ends use this."""

import re
from collections.abc import Iterable
from pathlib import Path

from pdx.domain.errors import ProcessError
from pdx.domain.text import one_line
from pdx.system import commands
from pdx.workspace import git

ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
# With this first, a pack is a bundle that names no ref.
BUNDLE = b"# v2 git bundle\n\n"
# Whether or not its work tree is still there.
_BARE = (*git.NO_FILES, "--work-tree=.")


def run(git_dir: Path, *args: str, lines: Iterable[str] | None = None) -> str:
    """Git on the refs and objects of a git dir."""
    stdin = None if lines is None else _joined(lines)
    return git.run(git_dir, *_BARE, *args, stdin=stdin, timeout=git.SLOW)


def commits_among(git_dir: Path, ids: Iterable[str]) -> list[str]:
    """Those that it has. A partial clone fetches nothing for this."""
    flags = ("--no-walk", "--missing=allow-any", "--ignore-missing", "--stdin")
    return run(git_dir, "rev-list", *flags, lines=ids).split()


def write(
    git_dir: Path, wanted: Iterable[str], had: Iterable[str], file: Path, thin: bool = True
) -> None:
    """Adds to `file` all that `wanted` leads to and `had` does not."""
    revisions = [*wanted, *(f"^{each}" for each in commits_among(git_dir, had))]
    pack(git_dir, revisions, file, "--revs", "--missing=allow-promisor", *["--thin"] * thin)


def pack(git_dir: Path, lines: Iterable[str], file: Path, *flags: str) -> None:
    packing = ["pack-objects", "--stdout", "-q", "--delta-base-offset", *flags]
    argv = ["sh", "-c", 'exec "$@" >> "$0"', str(file), "git", "-C", str(git_dir), *_BARE, *packing]
    done = commands.run(argv, timeout=git.SLOW, env=git.environment(), stdin=_joined(lines))
    if done.status != 0:
        raise ProcessError(
            f"git cannot pack the commits of {git_dir}: {one_line(done.stderr, 500)}"
        )


def _joined(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
