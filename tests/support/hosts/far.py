"""What the SSH hosts of the tests share: an account with a HOME of its own, and a box's table."""

import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import tomlkit

from pdx.remote.places import box_id
from pdx.system.paths import Paths
from tests.support.box import BIN, system_path
from tests.support.harness import pinned
from tests.support.waiting import wait_until


class FarHost:
    """Use it in a `with`. The test reads its files at the paths that they have there."""

    def __init__(self, box, name):
        self.box, self.name = box, name
        # Short, because tmux's socket is in it.
        self.root = Path(tempfile.mkdtemp(prefix="pdx-far-", dir="/tmp")).resolve()
        self.home = self.root / "home"
        for folder in (self.home / ".ssh", self.root / "tmp"):
            folder.mkdir(parents=True)
        self.env, self.python = {}, sys.executable
        self._directory = "~/.cache/pdx"
        self.set_env(
            PATH=":".join([str(BIN), *system_path()]),
            HOME=self.home,
            TMPDIR=self.root / "tmp",
            TMUX_TMPDIR=self.root,
            LANG="C.UTF-8",
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.destroy()

    def table(self, **keys):
        """Its `[hosts.NAME]`."""
        return {"kind": "ssh", **keys}

    def configure(self, **keys):
        """Put that table in the box's supervisor.toml, and keep all else that it says."""
        file = self.box.paths.user / "supervisor.toml"
        config = tomlkit.parse(file.read_text()).unwrap() if file.exists() else {}
        config.setdefault("hosts", {})[self.name] = self.table(**keys)
        self.box.write_config(file.name, config)
        self._directory = keys.get("directory", self._directory)
        return self

    @property
    def data(self):
        """The data dir of the box's far side."""
        return (
            self.home / self._directory.removeprefix("~/") / f"{box_id(self.box.paths)}-{self.name}"
        )

    @property
    def paths(self):
        return Paths(self.data, self.data / "config")

    def set_env(self, **variables):
        """Change what a login gets. None unsets."""
        self.env = {k: str(v) for k, v in {**self.env, **variables}.items() if v is not None}
        self.write(".ssh/environment", "".join(f"{k}={v}\n" for k, v in self.env.items()))

    def write(self, name, text, mode=0o644):
        """A file of the account's, under its HOME."""
        (file := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)
        self.hand_over()
        return file

    def install(self, model, kind):
        """Give the account a pinned harness, with a login that leads to the scripted model."""
        pinned.install(self, model, kind)
        self.set_env()

    def hand_over(self):
        """Make what the test wrote here the account's own."""

    def run(self, script, **options):
        """A shell command there, by way of the box's `ssh`."""
        return self.box.run(*self.ssh, "--", self.name, script, **options)

    def sessions(self):
        listing = "tmux list-sessions -F '#{session_name}'"
        return (
            self.run(listing, check=False).stdout.split() if any(self.root.glob("tmux-*")) else []
        )

    def processes(self):
        """The account's, with the pids that they have in the test."""
        raise NotImplementedError

    def reboot(self):
        """End every process there at once. The files stay."""
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()

    def wait_until_idle(self):
        wait_until(lambda: not self.processes(), state=lambda: list(map(_line, self.processes())))

    def destroy(self):
        shutil.rmtree(self.root, ignore_errors=True)


def _line(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
