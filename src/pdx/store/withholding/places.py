"""Which directories are local only, from the entries under `[landing.repos]` that say."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pdx.system.files import on_disk

# Set for a command whose output goes to a model that the box did not start.
UNKNOWN_MODEL = "PDX_UNKNOWN_MODEL"

# Real paths, each with whether it is local only. The deepest one above a path decides.
Places = Mapping[str, bool]
# Of a word of a command, or of a shell line that is one word.
_PATHS = re.compile(r"""[^\s=;|&<>()'"]+""")
_LINK_BYTES = 8192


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


def traced(places: Places, path: str) -> str | None:
    """The local-only path that this one is, or that a symlink or a worktree's link leads to.

    It prefers a path in the repo itself, which stays local only when the worktree has gone.
    """
    if not (places and path):
        return None
    leads = [path]
    with suppress(OSError, ValueError):
        leads.append(real := on_disk(path))
        upward = (Path(real), *Path(real).parents)
        root = next((each for each in upward if os.path.lexists(each / ".git")), None)
        if root and places.get(str(root), True) and (root / ".git").is_file():
            with (root / ".git").open("rb") as file:
                link = os.fsdecode(file.readline(_LINK_BYTES)).removeprefix("gitdir: ")
            leads.append(on_disk(root / link.rstrip("\r\n")))
    return next((each for each in reversed(leads) if covers(places, each)), None)


def keeps(places: Places, directory: str) -> bool:
    """Whether work there is local only. A harness shows its model what lies below it, unasked."""
    below = f"{directory.rstrip('/')}/"
    encloses = directory and any(is_on and at.startswith(below) for at, is_on in places.items())
    return bool(encloses or traced(places, directory))


def named_by(places: Places, argv: Sequence[str], cwd: str) -> str | None:
    """The local-only path that a command runs in, or else the first that it names."""
    words = (part for word in argv for part in (word, *_PATHS.findall(word)))
    spelt = (re.sub(r"^\$(HOME\b|\{HOME\})", "~", word) for word in words)
    paths = (os.path.normpath(os.path.join(cwd, os.path.expanduser(each))) for each in spelt)
    return next(filter(None, (traced(places, each) for each in (cwd, *paths))), None)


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
