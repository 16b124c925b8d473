"""An event loop whose clock stands still while the process is stopped, and with it every timer."""

import asyncio

from pdx.system.waiting import TICK_SECONDS, Stopwatch


class EventLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._stopwatch = Stopwatch()
        super().__init__()
        self._tick()

    def time(self) -> float:
        return self._stopwatch.read()

    def _tick(self) -> None:
        """Without it, a quiet spell would look like a stop."""
        self.call_later(TICK_SECONDS, self._tick)
