"""Facts about a git repository, read from its files so that a decision starts no process.

Git itself is asked only for the refs of a reftable repo, which are not plain files.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress

from pdx.gate.probes import Probes

_TRUNKS = {"main", "master", "trunk"}
# What a reftable repo leaves in the file HEAD, for older programs.
_IN_REFTABLE = "refs/heads/.invalid"


def top(directory: str) -> str | None:
    return _nearest(directory, lambda each: os.path.lexists(os.path.join(each, ".git")))


def branch(directory: str, probes: Probes | None = None) -> str | None:
    own = _git_dir(directory)
    head = _head(own)
    if head == _IN_REFTABLE:
        head = _ask(probes, own, "symbolic-ref", "--quiet", "HEAD")
    return head.removeprefix("refs/heads/") if head.startswith("refs/heads/") else None


def trunks(directory: str, probes: Probes | None = None) -> set[str]:
    """The usual names, and whatever each remote calls its default branch."""
    own = _git_dir(directory)
    remotes = os.path.join(common_dir(directory), "refs", "remotes")
    heads = []
    if _head(own) == _IN_REFTABLE:
        listed = _ask(probes, own, "for-each-ref", "--format=%(symref)", "refs/remotes/*/HEAD")
        heads = listed.split()
    else:
        with suppress(OSError):
            heads = [_head(os.path.join(remotes, name)) for name in os.listdir(remotes)]
    found = (re.fullmatch(r"refs/remotes/[^/]+/(.+)", head) for head in heads)
    return _TRUNKS | {each[1] for each in found if each}


def common_dir(directory: str) -> str:
    """Where the settings and git hooks are, which all of a repo's worktrees share."""
    own = _git_dir(directory)
    return os.path.join(own, _line(os.path.join(own, "commondir")))


def _head(folder: str) -> str:
    head = os.path.join(folder, "HEAD")
    # core.preferSymlinkRefs makes it a link.
    return os.readlink(head) if os.path.islink(head) else _line(head).removeprefix("ref: ")


def _ask(probes: Probes | None, own: str, *args: str) -> str:
    return (probes or Probes(os.environ)).output("git", f"--git-dir={own}", *args)


def _git_dir(directory: str) -> str:
    root = _nearest(directory, _is_repository) or directory
    if not os.path.lexists(os.path.join(root, ".git")) and _is_repository(root):
        return root
    link = _line(os.path.join(root, ".git"))
    return os.path.join(root, link.removeprefix("gitdir: ") if link else ".git")


def _is_repository(directory: str) -> bool:
    """A checkout, or a git dir itself: a bare repo's, or a worktree's."""
    return any(
        all(os.path.lexists(os.path.join(directory, name)) for name in names)
        for names in ([".git"], ["HEAD", "objects"], ["HEAD", "commondir"])
    )


def _nearest(directory: str, fits: Callable[[str], bool]) -> str | None:
    while not fits(directory):
        if directory == os.path.dirname(directory):
            return None
        directory = os.path.dirname(directory)
    return directory


def _line(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.readline(4096).strip()
    return ""
