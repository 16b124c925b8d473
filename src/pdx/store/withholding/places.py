"""Which directories are local only, from the entries under `[landing.repos]` that say."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pdx.system.files import on_disk

# Set for a command whose output goes to a model that the box did not start.
UNKNOWN_MODEL = "PDX_UNKNOWN_MODEL"

# Real paths, each with whether it is local only. The deepest one above a path decides.
Places = Mapping[str, bool]


def resolved(entries: Mapping[str, bool]) -> Places:
    """Empty if none is. A repo's linked worktrees hold its files too, wherever they are."""
    if not any(entries.values()):
        return {}
    found = {on_disk(os.path.expanduser(each)): is_on for each, is_on in entries.items()}
    linked = {
        worktree: True
        for place, is_on in found.items()
        if is_on
        for repo in (Path(place), *_folders(place))
        if covers(found, str(repo))
        for worktree in _linked_worktrees(repo)
    }
    return linked | found


def covers(places: Places, path: str) -> bool:
    """`path` is a real one."""
    while path not in places and path not in ("/", ""):
        path = os.path.dirname(path)
    return places.get(path, False)


def _folders(place: str) -> list[Path]:
    """The repos in a folder of repos."""
    with suppress(OSError):
        if not os.path.lexists(f"{place}/.git"):
            return list(Path(place).iterdir())
    return []


def _linked_worktrees(repo: Path) -> Iterator[str]:
    with suppress(OSError):
        for record in (repo / ".git" / "worktrees").iterdir():
            with suppress(OSError, ValueError):
                link = os.fsdecode((record / "gitdir").read_bytes()).rstrip("\n")
                yield os.path.dirname(os.path.realpath(record / link))
