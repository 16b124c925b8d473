"""A real disk that ignores case, as a Mac's does: exFAT, through FUSE."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def case_blind_disk(folder):
    """It has no symlinks or sockets, and gives each spelling of a file an inode of its own."""
    if not all(map(shutil.which, ("mkfs.exfat", "mount.exfat-fuse"))):
        pytest.skip("a case-blind disk needs exfatprogs and exfat-fuse")
    image, disk = folder / "disk.img", folder / "disk"
    disk.mkdir()
    with image.open("wb") as file:
        file.truncate(32 * 2**20)
    subprocess.run(["mkfs.exfat", image], check=True, capture_output=True)
    mount = ["mount", "-o", "loop", "-t", "exfat-fuse", image, disk]
    if (tried := subprocess.run(mount, capture_output=True, text=True)).returncode:
        pytest.skip(f"cannot mount a case-blind disk: {tried.stderr.strip()}")
    try:
        yield disk
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
