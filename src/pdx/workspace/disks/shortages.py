"""Whether a failure is the machine's: by a look at the disks, and by what the program said."""

import errno
import os
import re
import tempfile
from pathlib import Path

from pdx.store.supervision.holdups import Holdup
from pdx.system.paths import Paths
from pdx.workspace.disks import mounts

# With less than this, nothing of use can be written.
_LEAST_BYTES, _LEAST_INODES = 256 * 1024, 16
# A program that found no space may have cleared away this much behind it.
_CLEARED_BYTES = 4 * 1024**3
_QUOTED = 1500
# Only where a program gives them as a cause. A title, a branch or a test's name may hold them too.
_CAUSE = r"(:\s+|\] | - |\()"
_NO_SPACE = re.compile(
    rf"{_CAUSE}no space left on device|disk that holds .* is full", re.IGNORECASE
)
# git gives no cause for these, so a disk must always bear them out.
_NOT_WRITTEN = re.compile(
    r"error: unable to write file (?!.*: )|unable to write new.index file|out of diskspace",
    re.IGNORECASE,
)
_NO_WRITING = re.compile(r"read-only file system|dis[kc] quota exceeded", re.IGNORECASE)
_NO_ROOM = re.compile(
    rf"{_CAUSE}(too many open files|cannot allocate memory|can't start new thread"
    r"|(cannot|unable to) fork)"
    r"|(fork|spawn|thread|cannot run|could not start|errno \d+).*resource temporarily unavailable",
    re.IGNORECASE,
)
_REFUSALS = {
    errno.ENOSPC: ("is out of space", "Free some space there."),
    errno.EDQUOT: ("is out of space under your quota", "Free some space, or have it raised."),
    errno.EROFS: ("is read-only", "Mount it for writing again."),
}


def seen(paths: Paths, *places: Path, write: bool = False) -> Holdup | None:
    """What a look at these directories shows. Only a `write` shows a quota, or a read-only disk."""
    if away := mounts.away(paths, *places):
        return away
    for place in map(_nearest, places):
        try:
            disk = os.statvfs(place)
            # A file system that keeps no count reports none, and a read-only image has none free.
            fills = not disk.f_flag & os.ST_RDONLY
            if fills and disk.f_blocks and _free_bytes(place) < _LEAST_BYTES:
                return _of_disk(place, *_REFUSALS[errno.ENOSPC])
            if fills and disk.f_files and disk.f_ffree < _LEAST_INODES:
                return _of_disk(place, "has no space for more files", "Its inodes are used up.")
            if write:
                with tempfile.TemporaryFile(dir=place, buffering=0) as probe:
                    probe.write(bytes(4096))
        except OSError as error:
            if error.errno in _REFUSALS:
                return _of_disk(place, *_REFUSALS[error.errno])
    return None


def around(paths: Paths, *places: Path | str) -> tuple[Path, ...]:
    """These, and where else any work writes."""
    return (*map(Path, places), paths.data, Path(os.environ.get("TMPDIR") or "/tmp"))


def behind(paths: Paths, said: str, *places: Path, trust_words: bool = True) -> Holdup | None:
    """The shortage behind a failure in these directories, if there is one.

    Without `trust_words`, the disks must bear the words out: a test may print anything.
    """
    said = said[-_QUOTED:].strip()
    places = around(paths, *places)
    found = seen(paths, *places, write=bool(_NO_WRITING.search(said)))
    no_space = _NO_SPACE.search(said)
    if found is None and (no_space or _NOT_WRITTEN.search(said)):
        fullest = min(map(_nearest, places), key=_free_bytes)
        if _free_bytes(fullest) < _CLEARED_BYTES or (no_space and trust_words):
            found = _of_disk(fullest, "has too little space", f"Free some there. {_quote(said)}")
    if found is None and trust_words and _NO_ROOM.search(said):
        title = "This machine is out of processes, open files or memory"
        advice = "End what you can, or raise the limit that `ulimit -a` shows."
        found = Holdup("machine", title, f"{advice} {_quote(said)}")
    return found


def _of_disk(place: Path, state: str, advice: str) -> Holdup:
    return Holdup(f"disk:{place.stat().st_dev}", f"The disk of {place} {state}", advice, place)


def _quote(said: str) -> str:
    return f"If that is not the cause, fix the one below. What failed said:\n\n{said}"


def _nearest(place: Path) -> Path:
    return next(filter(os.path.isdir, (place, *place.absolute().parents)))


def _free_bytes(place: Path) -> int:
    disk = os.statvfs(place)
    # Some are kept for root alone.
    return (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize
