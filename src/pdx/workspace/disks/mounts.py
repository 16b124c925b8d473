"""The disks on which the box has seen work, so that one which is away is not taken for deleted."""

import os
import shlex
import zlib
from contextlib import suppress
from pathlib import Path

from pdx.store.supervision.holdups import Holdup
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import Paths


def note(paths: Paths, place: Path) -> None:
    """Remember the disk of a place that is there."""
    with suppress(OSError):
        if place.stat().st_dev != os.stat("/").st_dev:
            mount = next(filter(os.path.ismount, _upwards(place)))
            if not _record(paths, mount).exists():
                private_dir(_record(paths, mount).parent)
                write_atomic(_record(paths, mount), os.fsencode(mount))


def away(paths: Paths, *places: Path) -> Holdup | None:
    """Whether one of these is missing because its disk is."""
    for place in filter(_is_bare, places):
        for mount in _upwards(place):
            record = _record(paths, mount)
            # The record came from the data dir, so that disk is here, perhaps on a new machine.
            if record.exists() and not os.path.ismount(mount) and mount not in _upwards(paths.data):
                return Holdup(
                    f"unmounted:{record.name}",
                    f"The disk at {mount} is not mounted",
                    f"{place} is on it. Mount it again. If it is gone for good, run: "
                    f"rm {shlex.quote(str(record))}",
                    place,
                )
    return None


def _is_bare(place: Path) -> bool:
    try:
        with os.scandir(place) as entries:
            return next(entries, None) is None
    except OSError:
        return True


def _upwards(place: Path) -> list[Path]:
    real = Path(os.path.realpath(place))
    return [real, *real.parents]


def _record(paths: Paths, mount: Path) -> Path:
    return paths.data / "disks" / f"{zlib.crc32(os.fsencode(mount)):08x}"
