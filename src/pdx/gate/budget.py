"""How much the gate spends on one call. Past a limit it stops reading, and the answer is ask."""

import resource
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pdx.config.sections.limits import Limits
from pdx.domain.roles import MIB

MOST_DEPTH = 40
_STEPS_A_SECOND = 5000
_MOST_MEMORY = 256 * MIB
# An ordinary call is over long before the first look.
_FIRST_LOOK_SECONDS, _LOOK_SECONDS = 0.02, 0.01


class TooMuch(Exception):
    """Unlike `Unclear`, it ends the reading of the whole call."""


def past(limit: str) -> str:
    return f"it is past the gate's limit of {limit}. Split it into smaller calls"


def too_long(key: str, most: int) -> TooMuch:
    return TooMuch(past(f"{most:,} bytes (limits.{key})"))


def too_deep() -> TooMuch:
    return TooMuch(past(f"{MOST_DEPTH} levels of nesting"))


class Budget:
    """Time is the processor's, so a busy or paused machine changes no answer."""

    def __init__(self, limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self.most_steps = int(_STEPS_A_SECOND * self.limits.gate_seconds)
        self._deadline: float | None = None
        self._interrupts = False
        self._first_peak = self._growth = 0

    def spent(self) -> TooMuch | None:
        if self._deadline is not None and time.thread_time() > self._deadline:
            return TooMuch(past(f"{self.limits.gate_seconds:g} s (limits.gate_seconds)"))
        if self._growth > _MOST_MEMORY:
            return TooMuch(past(f"{_MOST_MEMORY // MIB} MiB of memory"))
        return None

    def check(self) -> None:
        if why := self.spent():
            # What cleans up afterwards must not be interrupted in its turn.
            self._interrupts = False
            raise why

    def too_many_steps(self) -> TooMuch:
        return TooMuch(past(f"{self.most_steps:,} steps (set by limits.gate_seconds)"))

    def fits_code(self, code: str) -> None:
        if len(code) > self.limits.gate_line_bytes:
            raise too_long("gate_line_bytes", self.limits.gate_line_bytes)

    def fits_text(self, size: int) -> None:
        if size > self.limits.gate_text_bytes:
            raise too_long("gate_text_bytes", self.limits.gate_text_bytes)

    def gather(self, pieces: Iterable[str]) -> list[str]:
        """The pieces, refused as soon as they come to too much text."""
        kept, size = [], 0
        for piece in pieces:
            size += len(piece)
            self.fits_text(size)
            kept.append(piece)
        return kept

    def replace(self, words: list[str], old: str, new: str) -> list[str]:
        self.fits_text(sum(word.count(old) for word in words) * len(new))
        return [word.replace(old, new) for word in words]

    @contextmanager
    def running(self, share: float = 1) -> Iterator[None]:
        """In the main thread a timer interrupts anything, even a regular expression.

        Other threads get no signals, and stop at their next `check`.
        """
        self._deadline = time.thread_time() + self.limits.gate_seconds * share
        self._first_peak = self._growth = 0
        self._interrupts = timed = threading.current_thread() is threading.main_thread()
        if timed:
            handler = signal.signal(signal.SIGPROF, self._look)
            timer = signal.setitimer(signal.ITIMER_PROF, _FIRST_LOOK_SECONDS, _LOOK_SECONDS)
        try:
            yield
        finally:
            self._interrupts, self._deadline = False, None
            if timed:
                signal.setitimer(signal.ITIMER_PROF, *timer)
                signal.signal(signal.SIGPROF, handler)

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """For a callback from C, which must not raise. It asks whether the budget is `spent`."""
        before, self._interrupts = self._interrupts, False
        try:
            yield
        finally:
            self._interrupts = before
        self.check()

    def _look(self, *_: object) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak *= 1 if sys.platform == "darwin" else 1024
        self._first_peak = self._first_peak or peak
        self._growth = peak - self._first_peak
        if self._interrupts:
            self.check()
