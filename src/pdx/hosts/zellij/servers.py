"""The Zellij servers that the box started. Each holds one session, and is known by its process.

A name proves nothing: a person can rename a session, and give its name to one of their own.
"""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pdx.hosts.local import process_tree
from pdx.system import sockets
from pdx.system.files import on_disk
from pdx.system.waiting import wait_for


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    program: str
    # Where it began to listen. Its name is the session's first name.
    first_socket: Path
    run_dir: str

    @classmethod
    def of(cls, process: psutil.Process) -> "Server | None":
        with suppress(psutil.Error, OSError):
            if process_tree.is_zellij_server(process):
                program, _, socket, *_ = process.cmdline()
                name, _, run_dir = process.environ().get(process_tree.SESSION_OF, "").partition(":")
                # A server that a person starts from the session inherits the variable.
                if run_dir and name == Path(socket).name:
                    return cls(process, program, Path(socket), on_disk(run_dir))
        return None

    def runs(self) -> bool:
        return process_tree.runs(self.process)

    @property
    def client(self) -> str:
        """The program that can talk to it. After an upgrade, the one on PATH may not."""
        running = f"/proc/{self.process.pid}/exe"
        with suppress(OSError):
            if os.path.samefile(running, self.program):
                return self.program
        return running if os.path.exists(running) else self.program

    def kill(self) -> bool:
        process_tree.send([self.process], signal.SIGKILL)
        ended = wait_for(lambda: not self.runs(), process_tree.KILL_SECONDS)
        remove_if_dead(self.first_socket)
        return ended


def of_run(run_dir: Path) -> list[Server]:
    """Just after its start there may be several, as it forks into the background."""
    wanted, found = on_disk(run_dir), []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if (server := Server.of(psutil.Process(pid))) and server.run_dir == wanted:
                found.append(server)
    return found


def remove_if_dead(socket: Path) -> None:
    with suppress(OSError):
        try:
            sockets.connect(socket, 1).close()
        except ConnectionRefusedError:
            socket.unlink()
