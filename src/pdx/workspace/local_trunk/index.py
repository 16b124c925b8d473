"""Working on a checkout's files through a draft of its index, which git's own lock leaves free."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pdx.system import commands
from pdx.system.commands import Finished
from pdx.workspace import git

# From one commit's files to another's, keeping all that is staged or edited.
UPDATE = ("read-tree", "-m", "-u", "--no-recurse-submodules")
_ABSENT, _SUBMODULE = "000000", "160000"


@dataclass(frozen=True)
class Changed:
    path: str
    old_mode: str
    new_mode: str
    new_blob: str

    @property
    def was_there(self) -> bool:
        return self.old_mode != _ABSENT


def attempt(checkout: Path, draft: Path, *args: str, stdin: bytes | None = None) -> Finished:
    env = git.environment() | {"GIT_INDEX_FILE": str(draft)}
    argv = ["git", "-C", str(checkout), *args]
    with git.guarded(checkout, args, env) as env:
        return commands.run(argv, timeout=git.SLOW, env=env, stdin=stdin)


def copy(git_dir: Path, draft: Path) -> None:
    discard(draft)
    # With its time, by which git tells the files that may have changed unseen.
    with suppress(FileNotFoundError):
        shutil.copy2(git_dir / "index", draft)


def discard(draft: Path) -> None:
    draft.unlink(missing_ok=True)
    Path(f"{draft}.lock").unlink(missing_ok=True)


def changes(repo: Path, old: str, new: str) -> list[Changed]:
    flags = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    fields = git.run(repo, "diff-tree", *flags, old, new, timeout=git.SLOW).split("\0")
    found = []
    for about, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, _, new_blob, _ = about.removeprefix(":").split()
        found.append(Changed(path, old_mode, new_mode, new_blob))
    return found


def put_back(checkout: Path, git_dir: Path, draft: Path, old: str, new: str) -> None:
    """Undo an update from `old` to `new` that was cut short. A file edited since is left alone."""
    changed = changes(checkout, old, new)
    written = [each for each in changed if each.new_mode not in (_ABSENT, _SUBMODULE)]
    discard(draft)
    entries = [f"{each.new_mode} {each.new_blob}\t{each.path}" for each in written]
    attempt(checkout, draft, "update-index", "-z", "--index-info", stdin=_joined(entries))
    attempt(checkout, draft, "update-index", "-q", "--refresh")
    args = ("diff-files", "--name-only", "-z")
    if (differing := attempt(checkout, draft, *args)).status != 0:
        raise git.failure(checkout, args, differing)
    not_new = set(differing.stdout.split("\0"))
    for each in written:
        file = checkout / each.path
        with suppress(OSError):
            # git makes a file and then fills it, so a kill can leave an empty one.
            if each.path not in not_new or file.lstat().st_size == 0:
                file.unlink()
                os.removedirs(file.parent)
    copy(git_dir, draft)
    # A sparse checkout lacks its other files on purpose.
    listed = attempt(checkout, draft, "ls-files", "-z", "--deleted").stdout.split("\0")
    missing = {each.path for each in changed}.intersection(listed)
    attempt(checkout, draft, "checkout-index", "-q", "-z", "--stdin", stdin=_joined([*missing]))


def _joined(lines: list[str]) -> bytes:
    return os.fsencode("".join(f"{line}\0" for line in lines))
