"""Waits beside an idle session until it should be woken, then says why and exits 2.

Each launch gets a copy, run as `python -I -S waiter.py RUN_DIR`, so it imports nothing of ours.
The files in the run's directory hold the state. A byte on the bell only says to look at them.
"""

import fcntl
import os
import select
import sys
import time

NOTICE = "You have unread messages. Run `pithos inbox` now, and act on what it shows."
BELL, WANTED, LOCK = "wake.bell", "wake.wanted", "wake.lock"
BUSY, STREAK = "wake.busy", "wake.streak"
LOOK, LEAVE = b"?", b"x"
# A session can go deaf after about nine quick wakes in a row whose turns use no tool.
QUICK_WAKES, SLOW_SECONDS = 4, 30.0
# A waiter spent during a turn could not be replaced if that turn were interrupted, so it holds
# back while the session is busy. Not for ever, in case the turn's end goes unreported.
BUSY_SECONDS = 120.0


def delay(now: float) -> float:
    """How long the next wake must wait. The streak file holds a byte for each tool-less one."""
    return max(left(now, BUSY, 0, BUSY_SECONDS), left(now, STREAK, QUICK_WAKES, SLOW_SECONDS))


def left(now: float, name: str, least_size: int, seconds: float) -> float:
    try:
        found = os.stat(name)
    except FileNotFoundError:
        return 0
    return max(seconds - abs(now - found.st_mtime), 0) if found.st_size >= least_size else 0


def drain(bell: int) -> bytes:
    try:
        return os.read(bell, 65536)
    except BlockingIOError:
        return b""


def take_over(bell: int) -> int:
    """Every turn starts more waiters. The newest stays, as its timeout is furthest away."""
    lock = os.open(LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.write(bell, LEAVE)
            time.sleep(0.02)
        else:
            drain(bell)
            return lock


def claim_wake() -> bool:
    try:
        os.unlink(WANTED)
    except FileNotFoundError:
        return False
    with open(STREAK, "ab") as streak:
        streak.write(b".")
    open(BUSY, "wb").close()
    return True


def open_bell() -> int:
    try:  # noqa: SIM105 (contextlib would double what this process loads)
        os.mkfifo(BELL, 0o600)
    except FileExistsError:
        pass
    # Open for writing too, so that it never reads as ended.
    return os.open(BELL, os.O_RDWR | os.O_NONBLOCK)


def until_due(bell: int, hangs_up: int | None = None) -> bool:
    """True once a wake is due. False if it is time to leave instead."""
    events = select.poll()
    events.register(bell, select.POLLIN)
    if hangs_up is not None:
        events.register(hangs_up, select.POLLHUP)
    while True:
        wait, wanted = delay(time.time()), os.path.exists(WANTED)
        if wanted and not wait:
            return True
        ready = events.poll(wait * 1000 + 1 if wanted else None)
        if any(source != bell for source, _ in ready) or LEAVE in drain(bell):
            return False


def main(directory: str) -> int:
    os.chdir(directory)
    bell = open_bell()
    take_over(bell)
    # Only the harness reads our stderr, so its hanging up means that the harness is gone.
    while until_due(bell, sys.stderr.fileno()):
        if claim_wake():
            print(NOTICE, file=sys.stderr)
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
