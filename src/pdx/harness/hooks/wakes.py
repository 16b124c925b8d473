"""The box's side of waking an idle session. `waiter.py` is the session's side."""

import os
import sys
from contextlib import chdir, suppress
from pathlib import Path

from pdx.harness.hooks import waiter
from pdx.system.paths import RunFiles

# What a confined run's waiter gives `pdx hook` as its event.
EVENT = "AwaitWake"


def waiter_argv(files: RunFiles) -> list[str]:
    return [sys.executable, "-I", "-S", str(files.dir / "waiter.py"), str(files.dir)]


def waiter_file(files: RunFiles) -> dict[Path, str]:
    # A copy, because Python also exits 2 for a script that an upgrade has moved.
    return {files.dir / "waiter.py": Path(waiter.__file__).read_text(encoding="utf-8")}


def wait(files: RunFiles) -> bool:
    """Do a waiter's waiting. False if a newer one takes over. The request stands until `claim`."""
    with chdir(files.dir):
        bell = waiter.open_bell()
        try:
            lock = waiter.take_over(bell)
            try:
                return waiter.until_due(bell)
            finally:
                os.close(lock)
        finally:
            os.close(bell)


def claim(files: RunFiles) -> None:
    with chdir(files.dir):
        waiter.claim_wake()


def request(files: RunFiles) -> bool:
    """The request stands until a waiter takes it, so a session need not be listening yet."""
    try:
        (files.dir / waiter.WANTED).touch(0o600)
    except OSError:
        return False
    _ring(files)
    return True


def mark(files: RunFiles, *, busy: bool) -> None:
    if busy:
        (files.dir / waiter.BUSY).touch(0o600)
    else:
        (files.dir / waiter.BUSY).unlink(missing_ok=True)
        _ring(files)


def withdraw(files: RunFiles) -> None:
    """For a hook that is about to look at the inbox itself."""
    (files.dir / waiter.WANTED).unlink(missing_ok=True)


def end_streak(files: RunFiles) -> None:
    """A tool ran, so wakes may be quick again."""
    (files.dir / waiter.STREAK).unlink(missing_ok=True)


def _ring(files: RunFiles) -> None:
    with suppress(OSError):
        bell = os.open(files.dir / waiter.BELL, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(bell, waiter.LOOK)
        finally:
            os.close(bell)
