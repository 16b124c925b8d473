"""Running another program, always with a deadline."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pdx.domain.errors import ProcessError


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
    """Run to the end. Past the deadline, kill its process group and raise `TimedOut`."""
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
            stdout, stderr = process.communicate(stdin, timeout)
        except BaseException as error:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            if not isinstance(error, subprocess.TimeoutExpired):
                raise
            output = _text((error.stdout or b"") + (error.stderr or b""))
            raise TimedOut(f"{argv[0]} did not finish within {timeout:g} s.", output) from None
    return Finished(process.returncode, _text(stdout), _text(stderr))


def _text(data: bytes) -> str:
    # Paths that are not UTF-8 must survive the round trip.
    return data.decode(errors="surrogateescape")
