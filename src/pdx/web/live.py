"""Tells each open page that something changed. It holds no transaction between looks."""

import time
from collections.abc import AsyncIterator

import anyio

from pdx.domain.errors import PdxError
from pdx.views.overview.source import Source

_POLL_SECONDS = 0.03
# Ages grow and approvals lapse with no event.
_REFRESH_SECONDS = 30


class Live:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._revision, self._looked_at = "", float("-inf")

    async def changes(self) -> AsyncIterator[str]:
        """The revision now, then each new one. A slow reader skips to the latest."""
        seen, told_at = None, time.monotonic()
        while True:
            revision = await self._current()
            if revision != seen or time.monotonic() - told_at > _REFRESH_SECONDS:
                seen, told_at = revision, time.monotonic()
                yield revision
            await anyio.sleep(_POLL_SECONDS)

    async def _current(self) -> str:
        """All pages share one look."""
        if not self._revision or time.monotonic() - self._looked_at >= _POLL_SECONDS:
            self._looked_at = time.monotonic()
            try:
                self._revision = await anyio.to_thread.run_sync(self._source.revision)
            except PdxError as error:
                # The page then asks, and shows the error.
                self._revision = error.code
        return self._revision
