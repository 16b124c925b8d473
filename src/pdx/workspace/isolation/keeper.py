"""Stands over one set-up or check, and over all that it leaves running.

Run by path, as `python -IS keeper.py CALLER SECONDS DIGESTS LOG LOG_BYTES TAIL_BYTES COMMAND...`,
so of ours it imports only the masking of secrets. It prints a line of two words, then the end of
the command's output:

- the exit status, or `timeout`, or `stopped`;
- `alone` if nothing is left running, or else `more`.

The process that the caller started then exits. The keeper stays for as long as anything is under
it. On Linux orphans come to it, so they are found whatever they do to their environment.
"""

import os
import select
import signal
import sys
from contextlib import suppress

if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 4)[0])

from pdx.system.masking.digests import Stream

_TICK = 0.1
_CHUNK = 1 << 20
_PR_SET_CHILD_SUBREAPER = 36


class _Output:
    """The end of the output: in two files that take turns, and in memory in case the disk fills."""

    def __init__(self, digests: str, path: str, limit: int, tail_bytes: int) -> None:
        self._masking = Stream(digests)
        self.tail = bytearray()
        self._tail_bytes = min(tail_bytes, limit)
        self._path, self._half, self._size = path, max(limit // 2, 1), 0
        for old in (path, f"{path}.1"):
            with suppress(OSError):
                os.unlink(old)

    def read(self, pipe: int) -> bool:
        """False once nobody can write any more."""
        try:
            data = os.read(pipe, _CHUNK)
        except BlockingIOError:
            return True
        self.keep(data)
        return bool(data)

    def keep(self, chunk: bytes = b"") -> None:
        """With no chunk, keep what was held back as the possible start of a secret."""
        data = self._masking.feed(chunk)
        self.tail += data
        del self.tail[: -self._tail_bytes]
        with suppress(OSError):
            self._save(data[-self._half :])

    def _save(self, data: bytes) -> None:
        if self._size + len(data) > self._half:
            self._size = 0
            os.replace(self._path, f"{self._path}.1")
        with open(self._path, "ab") as log:
            self._size += log.write(data)


class _Keeper:
    def __init__(self, command: list[str], output: _Output) -> None:
        self._output = output
        self._adopts = _adopt_orphans()
        self._ending: str | None = None
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        signal.signal(signal.SIGTERM, lambda number, frame: self._end("stopped"))
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self._pipe, inlet = os.pipe()
        os.set_blocking(self._pipe, False)
        self._open = True
        # The command is the shell's arguments, never its script. In a group of its own, its
        # `kill 0` spares the keeper.
        self._pid = os.posix_spawn(
            "/bin/sh",
            ["sh", "-c", 'exec "$@"', "sh", *command],
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, inlet, 1), (os.POSIX_SPAWN_DUP2, inlet, 2)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
        os.close(inlet)
        os.chdir("/")

    def serve(self, orders: int) -> bool:
        """`orders` gives a byte at the deadline, and closes if the caller goes.

        Says whether anything may be left running.
        """
        while self._reap() and self._ending is None:
            if self._wait(orders):
                self._end("timeout" if os.read(orders, 1) else "stopped")
                with suppress(OSError):
                    os.killpg(self._pid, signal.SIGKILL)
        self._output.read(self._pipe)
        self._output.keep()
        left = "alone" if self._adopts and not self._reap() else "more"
        with suppress(OSError), open(1, "wb", closefd=False) as report:
            report.write(f"{self._ending} {left}\n".encode() + self._output.tail)
        return left == "more"

    def linger(self) -> None:
        while self._reap() or (self._open and not self._adopts):
            self._wait()
        # macOS hides the environment of its own programs. They are found as our session's.
        with suppress(OSError):
            while not self._adopts:
                os.killpg(self._pid, 0)
                if select.select([self._signals], [], [], 1)[0]:
                    os.read(self._signals, _CHUNK)
        self._output.read(self._pipe)
        self._output.keep()

    def _end(self, how: str) -> None:
        self._ending = self._ending or how

    def _wait(self, *more: int) -> bool:
        """Take in output until something happens. Says whether one of `more` can be read."""
        watched = [self._signals, *more, *([self._pipe] if self._open else [])]
        ready = select.select(watched, [], [])[0]
        if self._signals in ready:
            os.read(self._signals, _CHUNK)
        if self._pipe in ready:
            self._open = self._output.read(self._pipe)
        return any(each in ready for each in more)

    def _reap(self) -> bool:
        """Whether any child is left."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._pid:
                    self._end(str(os.waitstatus_to_exitcode(ended[1])))
            return True
        return False


def _adopt_orphans() -> bool:
    if sys.platform != "linux":
        return False
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, OSError):
        return False


def _stand_in(caller: int, seconds: float, orders: int, reported: int) -> None:
    """Be the caller's child until the keeper has reported, and keep the deadline."""
    # Counted in ticks, so that time in which the machine was paused does not count.
    left = seconds
    while os.getppid() == caller and not select.select([reported], [], [], _TICK)[0]:
        if 0 < left <= _TICK:
            with suppress(OSError):
                os.write(orders, b"!")
        left -= _TICK


def main() -> None:
    caller, seconds, digests, log, log_bytes, tail_bytes, *command = sys.argv[1:]
    hear_orders, give_orders = os.pipe()
    hear_report, give_report = os.pipe()
    if os.fork():
        os.close(give_report)
        _stand_in(int(caller), float(seconds), give_orders, hear_report)
        os._exit(0)
    os.close(give_orders)
    # A caller that gives up kills its child's group. The keeper must outlive that.
    os.setpgid(0, 0)
    keeper = _Keeper(command, _Output(digests, log, int(log_bytes), int(tail_bytes)))
    # With nothing to stay for, the keeper's own exit lets the caller go on, so it is not left over.
    if keeper.serve(hear_orders):
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for descriptor in (1, 2, give_report):
            os.dup2(nowhere, descriptor)
    keeper.linger()
    os._exit(0)


if __name__ == "__main__":
    main()
