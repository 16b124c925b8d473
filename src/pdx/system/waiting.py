"""Waiting, counted in the time in which this process ran."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Whoever keeps a stopwatch reads it at least this often.
TICK_SECONDS = 1.0
_LONGEST_GAP = 2 * TICK_SECONDS


class Stopwatch:
    """Stands still while this process is stopped, as in a paused VM. The monotonic clock does not.

    One long gap between two readings is a stop. Several in a row are slow work, and count.
    """

    def __init__(self) -> None:
        self._read_at = time.monotonic()
        self._seconds = 0.0
        self._was_long = False

    def read(self) -> float:
        now = time.monotonic()
        gap, self._read_at = now - self._read_at, now
        is_long = gap > _LONGEST_GAP
        if self._was_long or not is_long:
            self._seconds += gap
        self._was_long = is_long
        return self._seconds


def wait_for(condition: Callable[[], T], seconds: float, longest_pause: float = 0.05) -> T:
    """Ask at once, then ever less often. Returns the first true answer, or the last false one."""
    waited = Stopwatch()
    pause = 0.001
    while not (answer := condition()) and waited.read() < seconds:
        time.sleep(pause)
        pause = min(pause * 2, longest_pause)
    return answer
