"""Running another program, always with a deadline."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pdx.domain.errors import ProcessError
from pdx.system.masking import known

_LOOK_SECONDS = 0.1
_LARGEST_PIPE = 1 << 20
_CHUNK = 1 << 16
_MOST_OUTPUT = 256 << 20


class TimedOut(ProcessError):
    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


class TooMuchOutput(ProcessError):
    def __init__(self, message: str, start: bytearray) -> None:
        super().__init__(message)
        self.start = start


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    cwd: Path | str | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes | IO[bytes] | None = None,
    limit: int = _MOST_OUTPUT,
    ends_group: bool = False,
) -> Finished:
    """Run until it exits. Past the deadline, kill its process group and raise `TimedOut`.

    Past `limit` bytes of output it is `TooMuchOutput`. Secrets in its stderr are masked.
    What it leaves running is not waited for, even if that holds its pipes open. With
    `ends_group` that is killed, if it is in its process group.
    """
    try:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE if isinstance(stdin, bytes) else stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise ProcessError(
            f"Cannot run {argv[0]}: {error.strerror} ({error.filename or argv[0]})."
        ) from error
    out, errors, finished = bytearray(), bytearray(), False
    with process:
        try:
            if isinstance(stdin, bytes):
                pipe, process.stdin = process.stdin, None
                threading.Thread(target=_feed, args=(pipe, stdin), daemon=True).start()
            finished = _collect(process, timeout, limit, out, errors)
        finally:
            if ends_group or not finished:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
    if len(out) + len(errors) > limit:
        raise TooMuchOutput(f"{argv[0]} printed more than the limit of {limit:,} bytes.", out)
    if not finished:
        output = known.masked(_text(out + errors))
        raise TimedOut(f"{argv[0]} did not finish within {timeout:g} s.", output)
    return Finished(process.returncode, _text(out), known.masked(_text(errors)))


def _feed(pipe: IO[bytes], data: bytes) -> None:
    # The program need not read it.
    with suppress(OSError), pipe:
        pipe.write(data)


def _collect(
    process: subprocess.Popen[bytes], timeout: float, limit: int, out: bytearray, errors: bytearray
) -> bool:
    """Fill `out` and `errors`. False as soon as it is out of time, or they are over the limit."""
    with selectors.PollSelector() as pipes:
        for pipe, kept in ((process.stdout, out), (process.stderr, errors)):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, kept)
        left, last = timeout, time.monotonic()
        while left > 0:
            wait, ended = min(left, _LOOK_SECONDS), process.poll() is not None
            if not pipes.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(wait)
                    return True
            # Once it has ended, one read takes all that it wrote.
            for key, _ in pipes.select(0 if ended or not pipes.get_map() else wait):
                if data := os.read(key.fd, _LARGEST_PIPE if ended else _CHUNK):
                    key.data.extend(data)
                else:
                    pipes.unregister(key.fd)
            if len(out) + len(errors) > limit:
                return False
            if ended:
                return True
            # At most one wait, so that time in which this process was stopped does not count.
            now = time.monotonic()
            left, last = left - min(now - last, wait), now
    return False


def _text(data: bytearray) -> str:
    # Paths that are not UTF-8 must survive the round trip.
    return data.decode(errors="surrogateescape")
