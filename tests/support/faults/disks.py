"""Small disks that a test mounts, fills and takes away."""

import errno
import itertools
import subprocess

import pytest

DISK_BYTES = 8 * 1024 * 1024


class Disk:
    """The files live at `backing`, so they outlast an unmounting from `path`."""

    def __init__(self, path, backing):
        self.path, self._backing = path, backing
        path.mkdir(parents=True, exist_ok=True)
        backing.mkdir()
        options = f"size={DISK_BYTES},nr_inodes=2000"
        argv = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", backing]
        if (mounted := subprocess.run(argv, capture_output=True, text=True)).returncode:
            pytest.skip(f"This machine does not allow a small disk: {mounted.stderr.strip()}")
        self.mount()

    def mount(self):
        subprocess.run(["mount", "--bind", self._backing, self.path], check=True)

    def unmount(self):
        subprocess.run(["umount", "--lazy", self.path], check=True)

    def fill(self, leave=0):
        with pytest.raises(OSError, match="No space"), (self._backing / ".filler").open("ab") as f:
            f.write(bytes(2 * DISK_BYTES))
        with (self._backing / ".filler").open("ab") as filler:
            filler.truncate(filler.tell() - leave)

    def use_up_inodes(self):
        for number in itertools.count():
            try:
                (self._backing / f".filler{number}").touch()
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                return

    def make_read_only(self):
        subprocess.run(["mount", "-o", "remount,bind,ro", self.path], check=True)

    def mend(self):
        subprocess.run(["mount", "-o", "remount,bind,rw", self.path], check=True)
        for filler in list(self._backing.glob(".filler*")):
            filler.unlink()

    def destroy(self):
        for place in (self.path, self._backing):
            subprocess.run(["umount", "--lazy", place], capture_output=True)


@pytest.fixture
def disk_at(tmp_path):
    disks = []

    def mount(path):
        disks.append(Disk(path, tmp_path / f"backing-{len(disks)}"))
        return disks[-1]

    yield mount
    for disk in disks:
        disk.destroy()
