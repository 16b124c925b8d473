"""The program that a host starts for a run on Codex, as `start.py PROGRAM`."""

import asyncio
import json
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pdx.harness.codex import settings
from pdx.harness.codex.plan import ENDING, Plan
from pdx.harness.codex.running import hooks, server
from pdx.harness.codex.running.server import Failed, Json, Server
from pdx.harness.codex.running.session import Session
from pdx.system.text import tail

_HALT = "halt"
_NO_LOGIN = {"message": "Codex is not logged in. Run `codex login`."}
# A socket's whole path has about a hundred bytes.
_LONGEST_FOLDER = 80


def main(plan_file: str, program: str) -> int:
    plan = Plan(**json.loads(Path(plan_file).read_bytes()))
    is_short = len(tempfile.gettempdir().encode()) < _LONGEST_FOLDER
    try:
        with tempfile.TemporaryDirectory(prefix="pdx-", dir=None if is_short else "/tmp") as folder:
            return asyncio.run(_until_signalled(program, plan, Path(folder)))
    except (Failed, OSError) as error:
        print(error, file=sys.stderr)
        return 1


async def _until_signalled(program: str, plan: Plan, folder: Path) -> int:
    running = asyncio.create_task(_run(program, plan, folder))
    received: list[int] = []

    def stop(number: int) -> None:
        if not received:
            running.cancel()
        received.append(number)

    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop, number)
    try:
        return await running
    except asyncio.CancelledError:
        return 128 + received[0]


async def _run(program: str, plan: Plan, folder: Path) -> int:
    # The terminal refuses to resume if it is given permissions too.
    flags = [*plan.flags, *settings.flags(settings.PERMISSIONS)]
    flags += await hooks.trusted_flags(program, plan, folder / _HALT)
    with _log(plan, folder / "log") as log:
        async with server.started(program, flags, plan.message_bytes, log) as running:
            return await _hold(program, running, plan, folder)


@contextmanager
def _log(plan: Plan, file: Path) -> Iterator[IO[bytes] | None]:
    """The server logs each refused call, which would garble a terminal."""
    if not plan.waiter:
        yield None
        return
    with file.open("wb") as log:
        try:
            yield log
        except Failed:
            print(tail(file), file=sys.stderr)
            raise


async def _hold(program: str, running: Server, plan: Plan, folder: Path) -> int:
    halt = folder / _HALT
    await hooks.require(running, plan, halt)
    session = Session(running, plan, halt)
    await session.prepare()
    if plan.waiter:
        from pdx.harness.codex.running.terminal import Terminal

        return await Terminal(session, folder / "s").run(program)
    refusal = await _one_turn(session)
    _print({"type": ENDING, **refusal})
    return 1 if refusal else 0


async def _one_turn(session: Session) -> Json:
    ask, earlier = session.server.ask, session.plan.resumes
    if earlier:
        opened = await ask(
            "thread/resume", **session.settings({"threadId": earlier, "excludeTurns": True})
        )
    else:
        opened = await ask("thread/start", **session.settings({}))
    if await _lacks_login(session):
        session.thread = opened["thread"]
        await session.report("SessionStart")
        return {"error": _NO_LOGIN}
    await session.begin(opened["thread"], resumed=bool(earlier))
    async for message in session.server.messages():
        if "id" in message:
            nobody = {"code": -32601, "message": "This run is headless, so nobody can answer."}
            session.server.send({"id": message["id"], "error": nobody})
        elif message["method"] == "item/completed":
            _print(message["params"]["item"])
        if (refusal := await session.hear(message)) is not None:
            break
    return refusal or {}


async def _lacks_login(session: Session) -> bool:
    # With a login this asks the provider. If that is down, the turn says so.
    with suppress(Failed):
        account = await session.server.ask("account/read")
        return account["requiresOpenaiAuth"] and not account["account"]
    return False


def _print(record: Json) -> None:
    print(json.dumps(record), flush=True)
