"""Facts about a git repository, read from its files so that a decision starts no process."""

import os
from contextlib import suppress

_TRUNKS = {"main", "master", "trunk"}


def top(directory: str) -> str | None:
    while not os.path.lexists(os.path.join(directory, ".git")):
        if directory == os.path.dirname(directory):
            return None
        directory = os.path.dirname(directory)
    return directory


def branch(directory: str) -> str | None:
    head = _line(os.path.join(_git_dir(directory), "HEAD"))
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None


def trunks(directory: str) -> set[str]:
    """The usual names, and whatever each remote calls its default branch."""
    own = _git_dir(directory)
    remotes = os.path.join(own, _line(os.path.join(own, "commondir")), "refs", "remotes")
    names = set(_TRUNKS)
    with suppress(OSError):
        for remote in os.listdir(remotes):
            head = _line(os.path.join(remotes, remote, "HEAD"))
            names.add(head.removeprefix(f"ref: refs/remotes/{remote}/"))
    return names - {""}


def _git_dir(directory: str) -> str:
    root = top(directory) or directory
    link = _line(os.path.join(root, ".git"))
    return os.path.join(root, link.removeprefix("gitdir: ") if link else ".git")


def _line(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.readline(4096).strip()
    return ""
