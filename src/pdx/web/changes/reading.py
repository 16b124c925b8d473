"""A task's changes, with as many of their patches as one page should hold."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import TypedDict

from pdx.domain.errors import NotFound
from pdx.domain.text import printable
from pdx.system.commands import TooMuchOutput
from pdx.system.masking import known
from pdx.views.overview.source import Source
from pdx.web.changes import tree
from pdx.workspace.changes import diffs
from pdx.workspace.changes.diffs import Diff, File

FILES = 200
# A file that is larger has a page of its own, so that it cannot crowd out the others.
_FILE_LINES = 1000
_FILE_TEXT = 100_000
_ALL_LINES = 5000


class ChangedFile(TypedDict):
    path: str
    old_path: str | None
    status: diffs.Status
    added: int
    removed: int
    is_binary: bool
    # None if it is too large to be shown among the others.
    patch: str | None


class Change(TypedDict):
    state: diffs.State
    title: str
    land_id: str | None
    commit: str | None
    checked: bool
    note: str
    repo: str
    file_count: int
    added: int
    removed: int
    files: list[ChangedFile]
    tree: tree.Tree | None


def of(source: Source, task_id: str, start: int = 0) -> list[Change]:
    """Each lists its files from the one at `start`."""
    found = []
    for diff in diffs.of(source.store, source.config, task_id):
        listed = diff.files[start : start + FILES]
        patches = _patches(diff, _small(listed))
        found.append(_change(diff, [_file(file, patches.get(file)) for file in listed]))
    return found


def one_file(source: Source, task_id: str, path: str) -> list[Change]:
    """That file's patch, whatever its size."""
    found = [
        _change(diff, [_file(file, known.masked(diffs.patch(diff, file)))])
        for diff in diffs.of(source.store, source.config, task_id)
        for file in diff.files
        if url_name(file.path) == path
    ]
    if not found:
        raise NotFound(f"The change has no file {path!r}. See: pdx diff {task_id} --stat")
    return found


def url_name(path: str) -> str:
    """A name need not be text, and a URL must be."""
    return printable(path.encode(errors="surrogateescape").decode(errors="backslashreplace"))


def _small(files: Sequence[File]) -> list[File]:
    """The smallest first, for as long as there is room. In their own order."""
    room, chosen = _ALL_LINES, set()
    for file in sorted(files, key=lambda file: file.added + file.removed):
        if (size := file.added + file.removed) <= min(room, _FILE_LINES):
            room -= size
            chosen.add(file)
    return [file for file in files if file in chosen]


def _patches(diff: Diff, files: list[File]) -> dict[File, str]:
    """From one call of git, which gives them in the same order."""
    try:
        text = known.masked(diffs.patch(diff, *files)) if files else ""
    except TooMuchOutput:
        return {}
    # A file that became a link has two parts under one header.
    parts = groupby(re.split(r"(?m)^(?=diff --git )", text)[1:], lambda p: p.partition("\n")[0])
    patches = ["".join(group) for _, group in parts]
    if len(patches) != len(files):
        # An agent is at work in it, and the list is already out of date.
        return {}
    return {file: p for file, p in zip(files, patches, strict=True) if len(p) <= _FILE_TEXT}


def _file(file: File, patch: str | None) -> ChangedFile:
    return {
        "path": file.path,
        "old_path": file.old_path,
        "status": file.status,
        "added": file.added,
        "removed": file.removed,
        "is_binary": file.is_binary,
        "patch": patch,
    }


def _change(diff: Diff, files: list[ChangedFile]) -> Change:
    return {
        "state": diff.state,
        "title": diff.title,
        "land_id": diff.land_id,
        "commit": diff.commit,
        "checked": diff.checked,
        "note": diff.note,
        "repo": str(diff.repo),
        "file_count": len(diff.files),
        "added": sum(file.added for file in diff.files),
        "removed": sum(file.removed for file in diff.files),
        "files": files,
        "tree": tree.of(diff.repo, diff.base, diff.files) if diff.base and diff.files else None,
    }
