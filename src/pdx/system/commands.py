"""Running another program, always with a deadline."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pdx.domain.errors import ProcessError

_LOOK_SECONDS = 0.1
_LARGEST_PIPE = 1 << 20


class TimedOut(ProcessError):
    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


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
    stdin: bytes | None = None,
) -> Finished:
    """Run until it exits. Past the deadline, kill its process group and raise `TimedOut`.

    What it leaves running is not waited for, even if that holds its pipes open.
    """
    try:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise ProcessError(
            f"Cannot run {argv[0]}: {error.strerror} ({error.filename or argv[0]})."
        ) from error
    with process:
        try:
            if stdin is not None:
                # `communicate` drops the rest of its input once it has timed out.
                pipe, process.stdin = process.stdin, None
                threading.Thread(target=_feed, args=(pipe, stdin), daemon=True).start()
            stdout, stderr = _collect(process, timeout)
        except BaseException as error:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            if not isinstance(error, subprocess.TimeoutExpired):
                raise
            output = _text((error.stdout or b"") + (error.stderr or b""))
            raise TimedOut(f"{argv[0]} did not finish within {timeout:g} s.", output) from None
    return Finished(process.returncode, _text(stdout), _text(stderr))


def _feed(pipe: IO[bytes], data: bytes) -> None:
    # The program need not read it.
    with suppress(OSError), pipe:
        pipe.write(data)


def _collect(process: subprocess.Popen[bytes], timeout: float) -> tuple[bytes, bytes]:
    # Counted in waits, so that time in which this process was stopped does not count.
    left = timeout
    while True:
        try:
            return process.communicate(timeout=min(left, _LOOK_SECONDS))
        except subprocess.TimeoutExpired as error:
            held = [pipe for pipe in (process.stdout, process.stderr) if pipe and not pipe.closed]
            if held and process.poll() is not None:
                return _rest(error.stdout, process.stdout), _rest(error.stderr, process.stderr)
            left -= max(error.timeout, min(left, _LOOK_SECONDS))
            if left <= 0:
                raise


def _rest(so_far: bytes | None, pipe: IO[bytes] | None) -> bytes:
    data = so_far or b""
    if pipe and not pipe.closed:
        os.set_blocking(pipe.fileno(), False)
        with suppress(BlockingIOError):
            data += os.read(pipe.fileno(), _LARGEST_PIPE)
    return data


def _text(data: bytes) -> str:
    # Paths that are not UTF-8 must survive the round trip.
    return data.decode(errors="surrogateescape")
