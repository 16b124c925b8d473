"""Tests wait on conditions, never on time."""

import time


def wait_until(condition, *, timeout=90, what=None, state=None):
    """Return the condition's first true value. On timeout, fail with what `state` shows."""
    deadline = time.monotonic() + timeout
    while True:
        if value := condition():
            return value
        if time.monotonic() > deadline:
            seen = state() if state else value
            raise AssertionError(f"Timed out waiting for {what or condition}. Last seen:\n{seen}")
        time.sleep(0.05)
