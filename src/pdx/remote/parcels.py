"""Files that go from the box to a run's directory on a far side, such as its skills."""

import os
import shutil
import tarfile
from collections.abc import Mapping
from pathlib import Path

from pdx.system.files import private_dir


def pack(file: Path, contents: Mapping[str, Path]) -> None:
    """By their names there. A link is followed, since what it leads to is not there."""
    with tarfile.open(file, "w", dereference=True) as parcel:
        for name, path in contents.items():
            for each in _files(path):
                parcel.add(each, os.path.normpath(name / each.relative_to(path)))


def _files(path: Path) -> list[Path]:
    found, seen = [path], set()
    for folder, inner, names in os.walk(path, followlinks=True):
        # A link may lead back up.
        if (real := os.path.realpath(folder)) in seen or Path(folder).name == ".git":
            inner.clear()
            continue
        seen.add(real)
        found += (Path(folder, name) for name in names)
    return [each for each in found if each.is_file()]


def unpack(parcel: tarfile.TarFile, folder: Path) -> None:
    for member in parcel:
        if source := parcel.extractfile(member):
            file = private_dir((folder / member.name).parent) / Path(member.name).name
            with file.open("wb") as copy:
                shutil.copyfileobj(source, copy)
            file.chmod(0o600 | member.mode & 0o100)
