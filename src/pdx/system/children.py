"""The processes that this one has started."""

import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil


def kill_all(*, spare: Callable[[Sequence[str]], bool]) -> None:
    """Kill each child's process group, unless `spare` says yes to the child's argv."""
    for child in psutil.Process().children():
        with suppress(psutil.Error, OSError):
            if not spare(child.cmdline()):
                os.killpg(child.pid, signal.SIGKILL)
