"""AFK runs: a detached process whose output goes to the run's logs."""

import errno
import os
import socket
import subprocess
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress

from pdx.domain.errors import LaunchError
from pdx.hosts import shim
from pdx.hosts.local import evidence
from pdx.hosts.local.base import LocalHost
from pdx.hosts.local.spec import shim_argv, without_run_variables
from pdx.hosts.protocol import HostKind, Program
from pdx.system.locks import try_lock
from pdx.system.paths import Paths, RunFiles
from pdx.system.text import tail

_REQUEST_SECONDS = 30.0


class ProcessHost(LocalHost):
    has_terminal = False

    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        super().__init__(paths)
        self._env = without_run_variables(env)
        self._fork_server: _ForkServer | None = None
        self._asking = threading.Lock()

    def output(self, run_id: str) -> str:
        return tail(self.paths.run_files(run_id).stderr)

    def _spawn(self, program: Program, files: RunFiles) -> tuple[str, Callable[[], bool]]:
        # The lock travels with the request, so it is free again as soon as that is lost.
        if (lock := try_lock(files.dir / shim.LOCK)) is None:
            raise LaunchError(f"{program.run_id} is being launched already.")
        with ExitStack() as lent:
            lent.callback(os.close, lock)
            directory = os.open(files.dir, os.O_RDONLY)
            lent.callback(os.close, directory)
            stderr = os.open(files.stderr, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            lent.callback(os.close, stderr)
            self._request_shim([directory, lock, stderr], stderr)
        return program.name, lambda: evidence.is_watched(files)

    def _request_shim(self, fds: Sequence[int], stderr: int) -> None:
        with self._asking:
            with suppress(OSError):
                if self._fork_server:
                    return self._fork_server.request(fds)
            # If it cannot start, this run's log says why.
            self._fork_server = _ForkServer(self._env, stderr)
            return self._fork_server.request(fds)

    def _remove(self, run_id: str) -> bool:
        return True


class _ForkServer:
    """The process that forks shims. It exits when this object is dropped or this process ends."""

    def __init__(self, env: Mapping[str, str], stderr: int) -> None:
        self._requests, theirs = socket.socketpair()
        self._requests.settimeout(_REQUEST_SECONDS)
        with theirs:
            process = subprocess.Popen(
                shim_argv("watch", "-"),
                env=env,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                start_new_session=True,
            )
        weakref.finalize(self, _dismiss, self._requests, process).atexit = False

    def request(self, fds: Sequence[int]) -> None:
        socket.send_fds(self._requests, [b"."], fds)
        # The caller closes them next, and macOS may flush a descriptor that is still in transit.
        if not self._requests.recv(1):
            raise ConnectionResetError(errno.ECONNRESET, "the process that forks shims has ended")


def _dismiss(requests: socket.socket, process: "subprocess.Popen[bytes]") -> None:
    requests.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)


KIND = HostKind(modes=("afk",), make=ProcessHost)
