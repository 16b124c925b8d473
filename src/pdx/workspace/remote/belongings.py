"""What goes to a far side beside the commits: git's settings and hooks, and `copy_files`."""

import os
import tarfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pdx.workspace import git
from pdx.workspace.clones import git_dirs
from pdx.workspace.clones.git_settings import Entry, GitSettings
from pdx.workspace.isolation import links

# These describe this machine's disk, or name files on it.
_OF_THIS_MACHINE = {
    f"core.{name}"
    for name in (
        *("filemode", "ignorecase", "symlinks", "precomposeunicode", "trustctime", "checkstat"),
        *("hookspath", "excludesfile", "attributesfile"),
    )
}
_PATTERNS = {"core.excludesfile": "exclude", "core.attributesfile": "attributes"}
_IDENTITY = [(who, what) for who in ("author", "committer") for what in ("name", "email")]


def settings(theirs: Path, found: GitSettings) -> list[Entry]:
    entries = [("core.repositoryformatversion", "1" if found.format else "0"), *found.format]
    entries += [entry for entry in found.entries if entry[0] not in _OF_THIS_MACHINE]
    if hooks := _hooks_in_tree(theirs, found):
        entries.append(("core.hookspath", str(hooks)))
    for who, what in _IDENTITY:
        if value := os.environ.get(f"GIT_{who}_{what}".upper()):
            entries.append((f"{who}.{what}", value))
    return entries


def add_git_files(
    tar: tarfile.TarFile,
    theirs: Path,
    checkout: Path,
    common: Path,
    found: GitSettings,
    folder: Path,
) -> None:
    """`folder` is for drafts."""
    (draft := folder / "git").mkdir()
    (draft / "info").mkdir()
    named = git_dirs.named_files(found, common)
    for key, name in _PATTERNS.items():
        # The repo's own come last, since they outrank the person's.
        sources = [
            *(Path(each) for each in named if each == found.last(key)),
            common / "info" / name,
        ]
        with (draft / "info" / name).open("wb") as patterns:
            for source in sources:
                with suppress(OSError):
                    patterns.write(source.read_bytes() + b"\n")
    setting, in_tree = found.last("core.hookspath"), _hooks_in_tree(theirs, found)
    git_dirs.copy_hooks(
        draft, common, checkout, theirs / setting if setting and not in_tree else None
    )
    for link in [
        each for each in (draft / "hooks", *draft.glob("hooks/**/*")) if each.is_symlink()
    ]:
        # A link into the tree. The far side aims it at its own.
        inner = link.readlink().relative_to(checkout)
        link.unlink()
        link.symlink_to(os.path.relpath(folder / inner, link.parent))
    add(tar, draft, "repo/.git")
    for keys in common.glob("*crypt*"):
        if keys.is_dir():
            add(tar, keys, f"repo/.git/{keys.name}")
    if in_tree and in_tree.parts and not links.has_tracked(theirs, in_tree):
        # husky's shims run the scripts beside their folder.
        is_shims = in_tree.name == "_" and in_tree.parent.parts
        _add_untracked(tar, theirs, in_tree.parent if is_shims else in_tree)


def add_copies(tar: tarfile.TarFile, theirs: Path, patterns: Iterable[str]) -> None:
    for source in sorted({source for pattern in patterns for source in theirs.glob(pattern)}):
        if not links.has_tracked(theirs, source.relative_to(theirs)):
            _add_untracked(tar, theirs, source.relative_to(theirs))


def add(tar: tarfile.TarFile, source: Path, name: str, without: Iterable[str] = ()) -> None:
    left_out = set(without)

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if member.isdev() or member.name in left_out else member

    tar.add(source, name, filter=plain)


def _add_untracked(tar: tarfile.TarFile, theirs: Path, relative: Path) -> None:
    listed = ("--literal-pathspecs", "ls-files", "-z", "--", str(relative))
    if (source := theirs / relative).exists():
        tracked = (f"repo/{name}" for name in git.run(theirs, *listed).split("\0"))
        add(tar, source.resolve(), f"repo/{relative}", tracked)


def _hooks_in_tree(theirs: Path, found: GitSettings) -> Path | None:
    """The folder of git hooks, if the settings name one in the checkout."""
    if not (setting := found.last("core.hookspath")):
        return None
    folder = Path(os.path.normpath(theirs / setting))
    is_inside = folder.is_relative_to(theirs) and not folder.is_relative_to(theirs / ".git")
    return folder.relative_to(theirs) if is_inside else None
