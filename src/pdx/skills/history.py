"""Changing skills and memory so that every state they were in can be had again."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from pdx.config import limits
from pdx.domain.errors import Invalid, UserError
from pdx.skills import disk, repository
from pdx.skills.repository import File, Repository
from pdx.system.files import private_dir
from pdx.system.locks import locked
from pdx.system.masking import known
from pdx.system.paths import Paths
from pdx.system.text import decode, verbatim

# The last line of every message. It is the box's own, so no quoted text can pass for it.
ORIGIN = "Origin: "
BY_HAND, APPROVED, ROLLBACK = "hand", "approved", "rollback"


class Outdated(UserError):
    """A file is no longer as it was when the change was drawn up."""


def current(paths: Paths, name: str) -> str | None:
    """The text of a file, by its path in the user dir. None if there is none."""
    from pdx.config.files.toml_file import read_text

    _part_of(name)
    return read_text(paths.user / name, limits.in_force().config_bytes)


def commit_change(
    paths: Paths,
    files: Mapping[str, str | None],
    message: str,
    *,
    expected: Mapping[str, str | None],
) -> str:
    """Write the files, or with None remove them, all or nothing. Returns the commit's id."""
    parts = sorted({_part_of(name) for name in files})
    with repository.opened(paths) as history, ExitStack() as held:
        # `pithos remember` takes the same lock.
        memories = (paths.user / part for part in parts if not part.startswith("skills/"))
        for folder in sorted({Path(os.path.realpath(each)).parent for each in memories}):
            held.enter_context(locked(private_dir(folder)))
        for name, text in expected.items():
            if current(paths, name) != text:
                raise Outdated(
                    f"{paths.user / name} has changed since this was drawn up, so nothing was "
                    "written. Make the change by hand, if you still want it."
                )
        old = {part: catch_up(history, paths, part) for part in parts}
        new = {part: dict(found) for part, found in old.items()}
        for name, text in files.items():
            was = new[_part_of(name)].pop(name, None)
            if text is not None:
                new[_part_of(name)][name] = _saved_like(was, text, name)
        return apply(history, paths, old, new, f"{known.masked(message)}\n\n{ORIGIN}{APPROVED}")


def catch_up(history: Repository, paths: Paths, part: str) -> dict[str, File]:
    """Record what was done to a part by hand, as a version of its own. Returns its files."""
    files = disk.read(paths.user, part)
    recorded = history.entries(history.head(), part)
    if recorded != {name: file.entry for name, file in files.items()}:
        done = "Removed" if not files else "Edited" if recorded else "Written"
        how = "by hand" if part.startswith("skills/") else "by hand, or by `pithos remember`"
        history.commit({part: files}, f"{done} {how}\n\n{ORIGIN}{BY_HAND}")
    return files


def apply(
    history: Repository,
    paths: Paths,
    old: Mapping[str, Mapping[str, File]],
    new: Mapping[str, Mapping[str, File]],
    message: str,
) -> str:
    with ExitStack() as undo:
        for part, files in new.items():
            disk.rewrite(paths.user, old[part], files, undo)
        commit = history.commit(new, message)
        undo.pop_all()
    return commit


def _part_of(name: str) -> str:
    """What has versions: a skill's whole folder, or one memory file."""
    steps = name.split("/")
    if "\0" not in name and not {"", ".", "..", ".git"} & set(steps):
        if steps[0] == "skills" and len(steps) > 2:
            return "/".join(steps[:2])
        if name == "MEMORY.md" or steps[::2] == ["memory", "MEMORY.md"]:
            return name
    raise Invalid(f"{name!r} is not a file of a skill, or a memory file. Name one of those.")


def _saved_like(was: File | None, text: str, name: str) -> File:
    """With the encoding and the line endings that the person's editor gave the file."""
    if was is None:
        return File(text.encode(errors="replace"))
    read = verbatim(was.data, name)
    if decode(was.data, name) == text:
        return was
    ending = "\r\n" if "\r\n" in read.text else "\n"
    return File(read.encode(text.replace("\n", ending)), was.executable)
