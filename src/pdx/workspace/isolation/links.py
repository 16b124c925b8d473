"""Links in a tree, which whoever commits can aim anywhere. The box copies nothing through one."""

import os
from pathlib import Path

from pdx.workspace import git


def leads_out(checkout: Path, relative: Path) -> bool:
    return not Path(os.path.realpath(checkout / relative)).is_relative_to(checkout.resolve())


def is_tracked(checkout: Path, relative: Path) -> bool:
    """Whether it is a link, and came with a commit."""
    listed = ("--literal-pathspecs", "ls-files", "--recurse-submodules", "--", str(relative))
    return (checkout / relative).is_symlink() and bool(git.attempt(checkout, *listed).stdout)


def has_tracked(checkout: Path, relative: Path) -> bool:
    """Whether the path is such a link, or goes through one."""
    return any(is_tracked(checkout, each) for each in (relative, *relative.parents[:-1]))
