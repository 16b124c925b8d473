"""Codex's own terminal interface, joined to the session's server through the session.

The session thus sees each turn, and can start one without a keystroke.
"""

import asyncio
import json
import time
import uuid
from contextlib import suppress
from pathlib import Path

from websockets.asyncio.server import ServerConnection, unix_serve
from websockets.exceptions import ConnectionClosed

from pdx.harness.codex.running import server
from pdx.harness.codex.running.server import Failed, Json
from pdx.harness.codex.running.session import Session

_OPENS = ("thread/start", "thread/resume", "thread/fork")
_WOKEN = 2
_AGAIN_SECONDS = 1
_A_HOOK = {
    "eventName": "sessionStart",
    "handlerType": "command",
    "executionMode": "sync",
    "scope": "thread",
    "sourcePath": "/",
    "displayOrder": 0,
    "status": "completed",
}


class Terminal:
    def __init__(self, session: Session, socket: Path) -> None:
        self._session, self._socket = session, socket
        self._to_show: asyncio.Queue[Json] = asyncio.Queue()
        # The method of each request that opens a conversation, by its id.
        self._opening: dict[object, str] = {}
        session.show = self._tell

    async def run(self, program: str) -> int:
        plan = self._session.plan
        resume = ["resume", plan.resumes] if plan.resumes else []
        model = ["--model", plan.model] if plan.model else []
        argv = [*resume, "--remote", f"unix://{self._socket}", *model]
        argv += [*plan.flags, *plan.terminal_flags]
        most = plan.message_bytes
        async with unix_serve(self._serve, self._socket, max_size=most, ping_interval=None):
            process = await asyncio.create_subprocess_exec(program, *argv)
            work = [*map(asyncio.create_task, (process.wait(), self._relay(), self._wake()))]
            try:
                done, _ = await asyncio.wait(work, return_when=asyncio.FIRST_COMPLETED)
                return done.pop().result() or 0
            finally:
                for each in work:
                    each.cancel()
                await server.end(process)

    async def _serve(self, connection: ServerConnection) -> None:
        # The server runs any command that a client asks for, so there must be no second client.
        self._socket.unlink(missing_ok=True)
        showing = asyncio.create_task(self._show(connection))
        with suppress(ConnectionClosed):
            async for text in connection:
                self._pass_on(json.loads(text))
        showing.cancel()

    async def _show(self, connection: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            while True:
                await connection.send(json.dumps(await self._to_show.get()))

    def _pass_on(self, message: Json) -> None:
        method, params = message.get("method"), message.get("params") or {}
        if method == "initialize":
            self._to_show.put_nowait({"id": message["id"], "result": self._session.server.greeting})
        elif method == "thread/start" and params.get("ephemeral"):
            # Such as for a title. No transcript would count what it cost.
            refusal = {"code": -32600, "message": "The box makes no model calls on the side."}
            self._to_show.put_nowait({"id": message["id"], "error": refusal})
        elif method in _OPENS and not params.get("ephemeral"):
            self._opening[message["id"]] = method
            self._session.server.send({**message, "params": self._session.settings(params)})
        elif method != "initialized":
            self._session.server.send(message)

    async def _relay(self) -> None:
        async for message in self._session.server.messages():
            opened = "" if "method" in message else self._opening.pop(message.get("id"), "")
            # The box hears first, or the person's next turn could be reported before this one.
            await self._session.hear(message)
            self._to_show.put_nowait(message)
            thread = message["result"]["thread"] if opened and "result" in message else None
            if thread and not thread.get("parentThreadId"):
                await self._session.begin(thread, resumed=opened != "thread/start")

    def _tell(self, text: str) -> None:
        """As a hook's message, which is shown in the conversation. A warning is folded away."""
        run = {
            **_A_HOOK,
            "id": uuid.uuid4().hex,
            "startedAt": int(time.time()),
            "entries": [{"kind": "warning", "text": text}],
        }
        facts = {"threadId": self._session.thread["id"], "run": run}
        self._to_show.put_nowait({"method": "hook/completed", "params": facts})

    async def _wake(self) -> None:
        quiet, pipe = asyncio.subprocess.DEVNULL, asyncio.subprocess.PIPE
        while argv := self._session.plan.waiter:
            await self._session.idle.wait()
            waiter = await asyncio.create_subprocess_exec(
                *argv, stdin=quiet, stdout=quiet, stderr=pipe
            )
            try:
                _, said = await waiter.communicate()
            finally:
                await server.end(waiter)
            if waiter.returncode != _WOKEN:
                await asyncio.sleep(_AGAIN_SECONDS)
                continue
            # A turn that is about to end would swallow it.
            await self._session.idle.wait()
            try:
                await self._session.say(said.decode(errors="replace").strip())
            except Failed as error:
                self._tell(str(error))
                self._session.idle.set()
