"""Where in a repo's tree some files are."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TypedDict

from pdx.workspace import git
from pdx.workspace.changes.diffs import File

# Past this many files, only their folders are drawn, and only the first few levels.
_MOST_FILES = 200
_FOLDER_LEVELS = 2


class Branch(TypedDict):
    name: str
    path: str
    is_folder: bool
    # Of the files under it that changed.
    files: int
    added: int
    removed: int
    children: list["Branch"]


class Tree(TypedDict):
    changed: list[Branch]
    # The folders at the top of the repo in which nothing changed.
    untouched: list[str]


def of(repo: Path, commit: str, files: Sequence[File]) -> Tree:
    touched = {file.path.partition("/")[0] for file in files}
    listed = git.run(repo, "ls-tree", "--full-tree", "-d", "-z", "--name-only", commit)
    levels = _FOLDER_LEVELS if len(files) > _MOST_FILES else None
    return {
        "changed": _branches(files, "", levels),
        "untouched": [name for name in listed.split("\0") if name and name not in touched],
    }


def _branches(files: Iterable[File], folder: str, levels: int | None) -> list[Branch]:
    def step(file: File) -> tuple[bool, str]:
        name, slash, _ = file.path.removeprefix(folder).partition("/")
        return not slash, name + slash

    found: list[Branch] = []
    for (is_file, name), group in groupby(sorted(files, key=step), step):
        under, path = list(group), folder + name
        if is_file and levels is not None and folder:
            continue
        deeper = None if levels is None else levels - 1
        children = [] if is_file or deeper == 0 else _branches(under, path, deeper)
        branch: Branch = {
            "name": name,
            "path": path,
            "is_folder": not is_file,
            "files": len(under),
            "added": sum(file.added for file in under),
            "removed": sum(file.removed for file in under),
            "children": children,
        }
        only = children[0] if len(children) == 1 else None
        if only and only["is_folder"] and only["files"] == len(under):
            # A folder that holds only a folder takes no line of its own.
            branch = {**only, "name": name + only["name"]}
        found.append(branch)
    return found
