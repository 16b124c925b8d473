"""Codex's app server, as a child that speaks JSON-RPC on its standard streams."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import IO, Any

from pdx.config.sizes import over

Json = dict[str, Any]

_EXIT_SECONDS = 5
_OURS = "pdx-"


class Failed(Exception):
    """The session cannot go on. The message is for the person."""


class Server:
    def __init__(self, process: asyncio.subprocess.Process, limit: int) -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._output = process.stdin, process.stdout
        self._ids, self._limit = count(), limit
        self._ended: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        # Why it is no longer read, if it has not ended by itself.
        self._fault = ""
        self._asked: dict[str, asyncio.Future[Json]] = {}
        # All that it says but the answers to `ask`. None once it has ended.
        self._said: asyncio.Queue[Json | None] = asyncio.Queue()
        self._reading = asyncio.create_task(self._read())
        self.greeting: Json = {}

    def send(self, message: Json) -> None:
        self._input.write(json.dumps(message).encode() + b"\n")

    async def ask(self, method: str, **params: Any) -> Json:
        name = f"{_OURS}{next(self._ids)}"
        answer = self._asked[name] = asyncio.get_running_loop().create_future()
        self.send({"id": name, "method": method, "params": params})
        await asyncio.wait([answer, self._ended], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise Failed(self._fault or f"Codex ended before it answered {method}.")
        if error := answer.result().get("error"):
            raise Failed(f"Codex refused {method}: {error.get('message')}")
        result: Json = answer.result()["result"]
        return result

    async def messages(self) -> AsyncIterator[Json]:
        while message := await self._said.get():
            yield message
        raise Failed(self._fault or "Codex ended in the middle of its session.")

    async def _read(self) -> None:
        try:
            async for line in self._output:
                self._take(line)
        except ValueError:
            fix = "Start a new conversation"
            self._fault = over("A message from Codex", self._limit, "harness_message_bytes", fix)
        self._ended.set_result({})
        self._said.put_nowait(None)
        # It cannot write out its transcript and exit while its output is blocked.
        while await self._output.read(1 << 16):
            pass

    def _take(self, line: bytes) -> None:
        # A wrapper may print lines of its own.
        with suppress(ValueError, AttributeError):
            message = json.loads(line)
            if answer := self._asked.pop(str(message.get("id")), None):
                answer.set_result(message)
            elif message:
                self._said.put_nowait(message)


@asynccontextmanager
async def started(
    program: str, flags: Sequence[str], limit: int, log: IO[bytes] | None = None
) -> AsyncIterator[Server]:
    pipe = asyncio.subprocess.PIPE
    # Its log goes to the run's, which alerts quote.
    env = {**os.environ, "NO_COLOR": "1"}
    process = await asyncio.create_subprocess_exec(
        program,
        "app-server",
        *flags,
        stdin=pipe,
        stdout=pipe,
        stderr=log,
        env=env,
        limit=limit,
    )
    try:
        server = Server(process, limit)
        server.greeting = await server.ask(
            "initialize",
            clientInfo={"name": "pdx", "title": "Pandora's Box", "version": "1"},
            capabilities={"experimentalApi": True},
        )
        server.send({"method": "initialized"})
        yield server
    finally:
        # At the end of its input it ends its commands and writes out its transcript.
        assert process.stdin
        process.stdin.close()
        await end(process, _EXIT_SECONDS)


async def end(process: asyncio.subprocess.Process, patience: float = 0) -> None:
    for seconds, insist in ((patience, process.terminate), (_EXIT_SECONDS, process.kill)):
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), seconds)
            return
        with suppress(ProcessLookupError):
            insist()
