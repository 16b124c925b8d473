"""Calls to tmux, with a deadline, a fixed encoding and errors that are never absence."""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pdx.domain.errors import ProcessError
from pdx.hosts.local.spec import plain
from pdx.system import commands

DEADLINE_SECONDS = 10.0
_NO_SERVER = ("no server running", "(No such file or directory)", "(Connection refused)")
_SERVER_LEFT = ("server exited", "lost server")
_NO_TARGET = ("can't find", "no such", "no current target")
# What xargs exits with when its command has run and failed.
_COMMAND_FAILED = 123


class Absent(ProcessError):
    """tmux answered, and what was asked for is not there."""


class NoServer(Absent):
    pass


class Duplicate(ProcessError):
    pass


class Answer(NamedTuple):
    stdout: list[str]
    stderr: list[str]


class Client:
    def __init__(self, program: str, socket_path: str | None, env: Mapping[str, str]) -> None:
        self._program, self.socket_path = program, socket_path
        self._env = plain(env)

    @property
    def argv(self) -> list[str]:
        socket = ["-S", self.socket_path] if self.socket_path else []
        return [self._program, "-u", *socket]

    def cmd(self, cmd: str, *args: object, target: str | int | None = None) -> Answer:
        where = [] if target is None else ["-t", str(target)]
        return self.batch([cmd, *where, *map(str, args)])

    def batch(self, *steps: Sequence[str]) -> Answer:
        """Run several commands in one call. The first that fails ends it."""
        return _checked(steps, self._run(self.words(steps)))

    def batch_in_scope(self, *steps: Sequence[str]) -> Answer:
        """For a call from the service that starts the server, which then gets a unit of its own.

        tmux 3.7 makes each pane part of its server's unit, so the service's would end them all.
        """
        if runner := shutil.which("systemd-run", path=self._env.get("PATH", os.defpath)):
            argv = self.words(steps)
            scope = [runner, "--user", "--scope", "--quiet", "--collect"]
            # Through xargs, because some versions of systemd-run expand `$` in arguments.
            words = b"".join(os.fsencode(word) + b"\0" for word in argv[1:])
            done = self._run([*scope, "xargs", "-0", argv[0]], words)
            if done.status in (0, _COMMAND_FAILED):
                return _checked(steps, done)
        return self.batch(*steps)

    def words(self, steps: Sequence[Sequence[str]]) -> list[str]:
        argv = self.argv
        for index, step in enumerate(steps):
            argv += [";"] * bool(index) + [_verbatim(word) for word in step]
        return argv

    def _run(self, argv: list[str], stdin: bytes | None = None) -> commands.Finished:
        # A server that this call starts keeps its directory for good.
        home = self._env.get("HOME", "/")
        cwd = home if os.path.isdir(home) else "/"
        return commands.run(argv, timeout=DEADLINE_SECONDS, env=self._env, cwd=cwd, stdin=stdin)


def _checked(steps: Sequence[Sequence[str]], done: commands.Finished) -> Answer:
    if done.status == 0:
        lines = done.stdout.removesuffix("\n").split("\n") if done.stdout else []
        return Answer(lines, done.stderr.splitlines())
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
