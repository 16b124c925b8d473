"""A head start for a clone's submodules, whose remotes may need a login that no sandbox has.

`git submodule update` takes up a git dir that it finds, and fetches only what that lacks.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pdx.domain.errors import ProcessError
from pdx.workspace import git
from pdx.workspace.clones import git_dirs, git_settings

# Their own branches stay out, or the work would seem to have commits that are on no remote.
PUBLISHED = ("refs/remotes/", "refs/tags/")
_KEPT = ("core.repositoryformatversion", "core.filemode", "extensions.objectformat")


def under(git_dir: Path) -> Iterator[Path]:
    """The git dirs of its submodules, and of theirs."""
    for folder, inner, files in os.walk(git_dir / "modules"):
        if "HEAD" in files and "config" in files:
            inner[:] = {"modules"} & set(inner)
            yield Path(folder)


def borrowed(common: Path) -> list[str]:
    return [each for module in under(common) for each in git_dirs.borrowed(module)]


def write(new: Path, common: Path) -> None:
    """Give the git dir `new` one for each submodule that the person has, on the same objects."""
    for theirs in under(common):
        # One that git cannot read is cloned afresh, if the work needs it.
        with suppress(ProcessError):
            entries, refs = settings(theirs), git_dirs.listed(theirs, PUBLISHED)
            own = new / theirs.relative_to(common)
            git_dirs.write_refs(own, theirs, refs)
            (own / "config").write_bytes(os.fsencode(git_settings.written(entries)))


def settings(module: Path) -> list[git_settings.Entry]:
    listed = git.run(Path(os.sep), "config", "--file", str(module / "config"), "--list", "-z")
    return [
        (key, git_settings.without_logins(value))
        for key, _, value in (entry.partition("\n") for entry in listed.split("\0"))
        if key in _KEPT or (key.startswith("remote.") and git_settings.is_harmless(key))
    ]
