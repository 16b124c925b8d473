"""libtmux's server, with a deadline, a fixed encoding and errors that are never absence."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from libtmux import Server
from libtmux.common import tmux_cmd

from pdx.domain.errors import ProcessError
from pdx.system import commands

DEADLINE_SECONDS = 10.0
_NO_SERVER = ("no server running", "(No such file or directory)", "(Connection refused)")
_SERVER_LEFT = ("server exited", "lost server")
_NO_TARGET = ("can't find", "no such", "no current target")


class Absent(ProcessError):
    """tmux answered, and what was asked for is not there."""


class NoServer(Absent):
    pass


class Duplicate(ProcessError):
    pass


class _Answer(tmux_cmd):
    def __init__(self, argv: list[str], done: commands.Finished) -> None:
        self.cmd = argv
        self.returncode = done.status
        self.stdout = done.stdout.removesuffix("\n").split("\n") if done.stdout else []
        self.stderr = done.stderr.splitlines()


class CheckedServer(Server):
    def __init__(self, program: str, socket_path: str | None, env: Mapping[str, str]) -> None:
        super().__init__(socket_path=socket_path, tmux_bin=program)
        self._env = env

    @property
    def argv(self) -> list[str]:
        socket = ["-S", str(self.socket_path)] if self.socket_path else []
        return [str(self.tmux_bin), "-u", *socket]

    def cmd(self, cmd: str, *args: Any, target: str | int | None = None) -> tmux_cmd:
        where = [] if target is None else ["-t", str(target)]
        return self.batch([cmd, *where, *map(str, args)])

    def batch(self, *steps: Sequence[str]) -> tmux_cmd:
        """Run several commands in one call. The first that fails ends it."""
        argv = self.argv
        for index, step in enumerate(steps):
            argv += [";"] * bool(index) + [_verbatim(word) for word in step]
        # A server that this call starts keeps its directory for good.
        home = self._env.get("HOME", "/")
        cwd = home if os.path.isdir(home) else "/"
        done = commands.run(argv, timeout=DEADLINE_SECONDS, env=self._env, cwd=cwd)
        if done.status == 0:
            return _Answer(argv, done)
        said = done.stderr.strip() or f"exit status {done.status}"
        raise _kind_of(said)(f"tmux {steps[0][0]} failed: {said}.")


def _kind_of(complaint: str) -> type[ProcessError]:
    if any(sign in complaint for sign in _NO_SERVER + _SERVER_LEFT):
        return NoServer
    if complaint.startswith(_NO_TARGET):
        return Absent
    return Duplicate if complaint.startswith("duplicate session") else ProcessError


def _verbatim(word: str) -> str:
    # tmux takes a final semicolon as the end of a command.
    return word[:-1] + r"\;" if word.endswith(";") else word
