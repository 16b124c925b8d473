"""The daemon of a box that uses no tmux: a process in the background, with no terminal."""

import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pdx.domain.errors import ProcessError
from pdx.domain.launches import DAEMON_SESSION
from pdx.hosts.local.spec import plain
from pdx.hosts.shim.identity import birth
from pdx.system import commands
from pdx.system.files import write_atomic
from pdx.system.paths import Paths

# In the data dir. It holds the daemon's pid and birth.
FILE = "daemon.process"
# The shell leaves at once, so the daemon is no child of the command that wanted it.
_DETACH = '"$@" </dev/null >/dev/null 2>&1 & echo $!'
_OF_TMUX = ("TMUX", "TMUX_PANE")


@dataclass(frozen=True)
class Detached:
    pid: int
    born: str | None
    session_name = DAEMON_SESSION

    def is_alive(self) -> bool:
        return self.born is not None and birth(self.pid) == self.born


def environment(env: Mapping[str, str]) -> dict[str, str]:
    """If an agent's command starts the daemon, it must not be ended with that agent."""
    from pdx.hosts.local.process_tree import MARK, NO_RUN

    return {name: value for name, value in env.items() if name not in _OF_TMUX} | {MARK: NO_RUN}


def start(paths: Paths, argv: Sequence[str], env: Mapping[str, str]) -> Detached:
    done = commands.run(["/bin/sh", "-c", _DETACH, "sh", *argv], timeout=30, env=plain(env))
    if not done.stdout.strip().isdigit():
        raise ProcessError(f"The daemon cannot be started. {done.stderr.strip()}")
    started = Detached(pid := int(done.stdout), birth(pid))
    write_atomic(paths.data / FILE, f"{pid} {started.born}\n")
    return started


def find(paths: Paths) -> Detached | None:
    with suppress(OSError, ValueError):
        pid, born = (paths.data / FILE).read_text().split()
        if (found := Detached(int(pid), born)).is_alive():
            return found
    return None


def end(paths: Paths) -> None:
    """For one that never came to answer."""
    if daemon := find(paths):
        with suppress(ProcessLookupError):
            os.kill(daemon.pid, signal.SIGKILL)
