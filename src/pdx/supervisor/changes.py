"""Lets the daemon's services sleep until something has happened, with no polling."""

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import anyio

_seen: ContextVar[int] = ContextVar("changes seen", default=0)


class Changes:
    def __init__(self) -> None:
        self._count = 0
        self._next: anyio.Event | None = None

    def announce(self) -> None:
        """From the event loop: there has been a commit, an exit or an edit to config."""
        self._count += 1
        if self._next:
            self._next.set()
            self._next = None

    async def wait(self) -> None:
        """Returns at once if anything has happened since this task last waited."""
        import anyio

        await anyio.lowlevel.checkpoint()
        if _seen.get() == self._count:
            self._next = self._next or anyio.Event()
            await self._next.wait()
        _seen.set(self._count)
