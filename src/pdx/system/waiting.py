"""Waiting for something that sends no signal when it happens."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], T], seconds: float, longest_pause: float = 0.05) -> T:
    """Ask at once, then ever less often. Returns the first true answer, or the last false one."""
    deadline = time.monotonic() + seconds
    pause = 0.001
    while not (answer := condition()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 2, longest_pause)
    return answer
