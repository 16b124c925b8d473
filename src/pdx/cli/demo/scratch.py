"""A throwaway box, with a HOME, a tmux server and a repo of its own."""

import json
import os
import shlex
import shutil
import signal
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import tomlkit

from pdx.cli.demo import agents
from pdx.domain.errors import PdxError, ProcessError
from pdx.hosts import launchers
from pdx.hosts.tmux import Tmux
from pdx.system import commands
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import Paths

CHECK = [sys.executable, "-B", "-m", "unittest", "--quiet"]

# What programs need in order to start. No key, and nothing of another box or tmux, gets in.
_INHERITED = ("PATH", "TERM", "LANG", "LC_", "LD_", "DYLD_", "PYTHONPATH", "PYTHONHOME")
# tmux's socket lies under the root, and a socket's path has a length limit.
_LONGEST_TEMP_DIR = 50
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Scratch:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.repo = root / "shop"
        self.paths = Paths(root / "data", root / "data" / "config")
        self.env = {
            **{name: value for name, value in os.environ.items() if name.startswith(_INHERITED)},
            "HOME": str(root),
            "TMPDIR": str(root),
            "TMUX_TMPDIR": str(root),
            "PDX_DATA_DIR": str(self.paths.data),
            "PYTHONUSERBASE": site.getuserbase(),
            "SHELL": "/bin/sh",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def furnish(self, pause: float) -> None:
        Tmux(self.paths, self.env).require()
        identity = "[user]\nname = Demo\nemail = demo@example.invalid\n"
        write_atomic(self.root / ".gitconfig", identity + "[init]\ndefaultBranch = main\n")
        for name, text in agents.FILES.items():
            write_atomic(private_dir(self.repo) / name, text)
        self.git("init")
        self.git("add", ".")
        self.git("commit", "--message", "Open the shop")

        script = self.root / "script.json"
        write_atomic(script, json.dumps({"handlers": agents.handlers(self.repo, CHECK, pause)}))
        harness = {"kind": "command", "argv": [sys.executable, "-m", "pdx.fagent", str(script)]}
        roles = {role: {"harness": harness} for role in agents.ROLES}
        launchers.install(self.paths)
        user = private_dir(self.paths.user)
        write_atomic(user / "agents.toml", tomlkit.dumps({"agents": roles}))
        write_atomic(user / "supervisor.toml", tomlkit.dumps({"landing": {"check": CHECK}}))

    def pdx(self, *args: str, timeout: float = 120) -> str:
        return self._run([str(self.paths.bin / "pdx"), *args], timeout)

    def git(self, *args: str) -> str:
        return self._run(["git", *args], 60)

    def doorway(self) -> Path:
        """A `pdx` that any terminal can use on this box."""
        own = [f"{name}={self.env[name]}" for name in ("PDX_DATA_DIR", "TMUX_TMPDIR")]
        argv = ["env", "-u", "TMUX", "-u", "PDX_USER_DATA_DIR", *own, str(self.paths.bin / "pdx")]
        write_atomic(self.root / "pdx", f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n', 0o700)
        return self.root / "pdx"

    def remove(self) -> None:
        if self.paths.database.exists():
            with suppress(PdxError):
                self.pdx("close", timeout=20)
        # Whatever an interrupted open or a failed close left. Only the demo has this HOME.
        while leftovers := [each for each in psutil.process_iter() if self._started(each)]:
            for leftover in leftovers:
                with suppress(psutil.Error):
                    leftover.kill()
        shutil.rmtree(self.root, ignore_errors=True)

    def _started(self, process: psutil.Process) -> bool:
        try:
            return process.environ().get("HOME") == self.env["HOME"]
        except (psutil.Error, OSError):
            return False

    def _run(self, argv: list[str], timeout: float) -> str:
        done = commands.run(argv, timeout=timeout, cwd=self.repo, env=self.env)
        if done.status:
            name = f"{Path(argv[0]).name} {argv[1]}"
            raise ProcessError(f"`{name}` failed in the demo's box: {done.stderr.strip()}")
        return done.stdout


@contextmanager
def opened(pause: float = 0) -> Iterator[Scratch]:
    """An open box that is removed however the block ends, be it by Ctrl-C, a kill or a hang-up."""
    temp = os.path.realpath(tempfile.gettempdir())
    parent = temp if len(os.fsencode(temp)) <= _LONGEST_TEMP_DIR else "/tmp"
    before = {number: signal.signal(number, signal.default_int_handler) for number in _STOP_SIGNALS}
    box = Scratch(Path(tempfile.mkdtemp(prefix="pdx-demo-", dir=parent)).resolve())
    try:
        box.furnish(pause)
        box.pdx("open", "--detach")
        yield box
    finally:
        for number in _STOP_SIGNALS:
            # Not SIG_IGN, which the programs that close the box would inherit.
            signal.signal(number, lambda *_: None)
        box.remove()
        for number, handler in before.items():
            signal.signal(number, handler)
