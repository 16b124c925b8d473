"""One JSON object in, one JSON line out: the protocol of the intake and control sockets."""

import codecs
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypedDict

import anyio
import structlog
from anyio.abc import ByteStream, SocketListener, TaskStatus

from pdx.config.sections.limits import Limits
from pdx.domain.errors import IpcError, PdxError
from pdx.system import sockets
from pdx.system.text import encoding_of

log = structlog.get_logger(span="socket")
Handler = Callable[[dict[str, object]], Awaitable[Mapping[str, object]]]

_STRUCTURE = re.compile(r'[\[\]{}"\\]')
_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream, OSError)
_PARTING_SECONDS = 1


class Success(TypedDict):
    ok: Literal[True]
    data: Mapping[str, object]


class Refusal(TypedDict):
    ok: Literal[False]
    error: str


class Framer:
    """Finds the end of one object in bytes that arrive piecemeal, reading each byte once."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._size = 0
        self._head = b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._text: list[str] = []
        self._depth = 0
        self._in_string = False
        # Where the character after a backslash is, counted from the start of the next piece.
        self._escaped_at = -1

    def feed(self, data: bytes) -> dict[str, object] | None:
        """Take more bytes, or none at the end of input. Returns the object once it is whole."""
        self._size += len(data)
        piece = self._decode(data)
        end = self._scan(piece)
        after_it = 0 if end is None else len(piece) - end
        if self._size - after_it > self._limits.intake_bytes:
            raise IpcError(
                f"The event is over the limit of {self._limits.intake_bytes:,} bytes. "
                "Shorten it, or raise limits.intake_bytes in supervisor.toml."
            )
        if end is not None and piece[end:].lstrip().startswith("{"):
            raise IpcError("A second object follows the first. Send one for each connection.")
        self._text.append(piece[:end])
        if end is None and data:
            return None
        return self._parse("".join(self._text))

    def _decode(self, data: bytes) -> str:
        final = not data
        if self._decoder is None:
            self._head += data
            if len(self._head) < 4 and not final and self._head != b"{}":
                return ""
            self._decoder = codecs.getincrementaldecoder(encoding_of(self._head[:8]))()
            data = self._head
        try:
            return self._decoder.decode(data, final)
        except UnicodeError:
            raise IpcError("The event is not UTF-8 text. Send one JSON object as UTF-8.") from None

    def _scan(self, piece: str) -> int | None:
        if not self._depth and piece.strip() and not piece.lstrip().startswith("{"):
            raise IpcError('Send one JSON object, such as {"title": "...", "body": "..."}.')
        for match in _STRUCTURE.finditer(piece):
            mark = match.group()
            if match.start() == self._escaped_at:
                continue
            if mark == '"':
                self._in_string = not self._in_string
            elif self._in_string:
                if mark == "\\":
                    self._escaped_at = match.end()
            elif mark in "[{":
                self._depth += 1
                if self._depth > self._limits.intake_depth:
                    raise IpcError(
                        f"The event is nested deeper than the limit of {self._limits.intake_depth}"
                        " levels. Flatten it, or raise limits.intake_depth in supervisor.toml."
                    )
            elif mark in "]}":
                self._depth -= 1
                if not self._depth:
                    return match.end()
        self._escaped_at = max(self._escaped_at - len(piece), -1)
        return None

    @staticmethod
    def _parse(text: str) -> dict[str, object]:
        if not text.strip():
            raise IpcError("Nothing was sent. Send one JSON object.")
        try:
            request: dict[str, object] = json.loads(text, strict=False)
        except (ValueError, RecursionError) as error:
            raise IpcError(f"That is not valid JSON: {error}.") from None
        return request


async def serve(
    path: Path, limits: Callable[[], Limits], handle: Handler, *, task_status: TaskStatus[None]
) -> None:
    async def converse(stream: ByteStream) -> None:
        async with stream:
            reply: Success | Refusal
            try:
                reply = {"ok": True, "data": await handle(await _receive(stream, limits()))}
            except PdxError as error:
                reply = {"ok": False, "error": f"{error.code}: {error.message}"}
            except Exception as error:
                log.error("request failed", socket=path.name, exc_info=error)
                reply = {"ok": False, "error": f"INTERNAL_ERROR: {error}"}
            with anyio.move_on_after(_PARTING_SECONDS, shield=True), suppress(*_GONE):
                await stream.send(json.dumps(reply, separators=(",", ":")).encode() + b"\n")
                await stream.send_eof()
                # Closing on unread bytes resets the connection, and the sender loses the reply.
                while True:
                    await stream.receive()

    listener = await SocketListener.from_socket(sockets.bind(path))
    try:
        async with listener, anyio.create_task_group() as conversations:
            task_status.started()
            while True:
                try:
                    conversations.start_soon(converse, await listener.accept())
                except (OSError, anyio.BrokenResourceError) as error:
                    # Out of descriptors, until stalled senders time out.
                    log.error("accept failed", socket=path.name, error=str(error))
                    await anyio.sleep(0.2)
    finally:
        path.unlink(missing_ok=True)


async def _receive(stream: ByteStream, limits: Limits) -> dict[str, object]:
    framer = Framer(limits)
    with anyio.move_on_after(limits.intake_seconds):
        while True:
            try:
                data = await stream.receive()
            except _GONE:
                data = b""
            if (request := framer.feed(data)) is not None:
                return request
    raise IpcError(
        f"No whole JSON object arrived within the limit of {limits.intake_seconds:g} s. "
        "Send it sooner, or raise limits.intake_seconds in supervisor.toml."
    )
