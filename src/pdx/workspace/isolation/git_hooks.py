"""Making the repo's git hooks run in our checkouts.

A relative `core.hooksPath` is looked up in each checkout, and a new one has only tracked files.
"""

import os
import shutil
from pathlib import Path

from pdx.config import sandboxing
from pdx.workspace import git
from pdx.workspace.isolation import links

# `git hook run` came with 2.36. As there, a hook that works on another repo is not aimed at this.
_RUN_HOOK = ("-c", "alias.pdx-hook=!unset GIT_DIR GIT_WORK_TREE; exec", "pdx-hook")


def carry(theirs: Path, checkout: Path) -> None:
    """Safe to repeat. A copy is best: it works whoever runs git, and runs this tree's scripts."""
    setting = git.ask(theirs, "config", "--type=path", "core.hooksPath")
    if not setting or os.path.isabs(setting) or not (theirs / setting).is_dir():
        return
    relative = Path(os.path.normpath(setting))
    # A sandbox would be shown whatever such a link names.
    if git.lent(checkout) or (sandboxing.in_force() and links.has_tracked(theirs, relative)):
        return
    if not _copy_untracked(theirs, checkout, relative):
        file = git.overrides(checkout)
        if file is not None:
            folder = str((theirs / setting).resolve())
            git.run(checkout, "config", "--file", str(file), "core.hooksPath", folder)


def announce(checkout: Path) -> None:
    """Run post-checkout as `git worktree add` does, now that the git hooks are in place."""
    file = git.hooks_dir(checkout) / "post-checkout"
    if file.is_file() and os.access(file, os.X_OK):
        head = git.run(checkout, "rev-parse", "HEAD")
        args = (str(file), "0" * len(head), head, "1")
        done = git.attempt(checkout, *_RUN_HOOK, *args, timeout=git.SLOW)
        if done.status != 0:
            raise git.failure(checkout, ("hook", "post-checkout"), done)


def _copy_untracked(theirs: Path, checkout: Path, folder: Path) -> bool:
    """False if copies cannot do: the folder is outside the tree, or git would not ignore them."""
    if not folder.parts or folder.parts[0] in ("..", ".git"):
        return False
    if (theirs / folder).resolve() != theirs.resolve() / folder:
        return False
    # husky's shims run the scripts beside their folder, which need not be tracked either.
    if folder.name == "_" and folder.parent.parts:
        folder = folder.parent
    names = [n for n in _others(theirs, folder) if not os.path.lexists(checkout / n)]
    if any(links.leads_out(checkout, Path(name)) for name in names):
        return False
    for name in names:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        if (theirs / name).is_file():
            shutil.copy2(theirs / name, checkout / name)
    visible = set(names) & set(_others(checkout, folder, "--exclude-standard"))
    for name in visible:
        (checkout / name).unlink()
    return not visible


def _others(checkout: Path, folder: Path, *flags: str) -> list[str]:
    args = ("--literal-pathspecs", "ls-files", "-z", "--others", *flags, "--", str(folder))
    return [name for name in git.run(checkout, *args).split("\0") if name]
