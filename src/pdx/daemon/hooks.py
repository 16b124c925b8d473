"""Watching hooks. Each follows the event log by itself, one event at a time.

A hook's run writes no event, so it can set off no hook.
"""

import hashlib
import json
from contextlib import suppress
from typing import Any

import anyio
import structlog
from anyio.to_thread import run_sync

from pdx.config import spellings
from pdx.config.sections.hooks import Hook, Hooks
from pdx.daemon.timed import BREATH_SECONDS, environment
from pdx.domain.errors import PdxError
from pdx.domain.roles import SYSTEM_ROLE
from pdx.store import hook_cursors
from pdx.supervisor.box import Box
from pdx.system import bounded

log = structlog.get_logger(span="hooks")


async def serve(box: Box) -> None:
    followers: dict[str, anyio.CancelScope] = {}
    known = None
    async with anyio.create_task_group() as group:
        while True:
            hooks = await run_sync(_configured, box)
            if hooks != known:
                known, cursors = hooks, await run_sync(_align, box, hooks)
                for key in followers.keys() - hooks.keys():
                    followers.pop(key).cancel()
                for key in hooks.keys() - followers.keys():
                    followers[key] = anyio.CancelScope()
                    group.start_soon(_follow, box, key, hooks[key], cursors[key], followers[key])
            await anyio.sleep(BREATH_SECONDS)
            await box.changes.wait()


def _configured(box: Box) -> dict[str, Hook]:
    return {
        hashlib.sha256(hook.model_dump_json().encode()).hexdigest(): hook
        for hook in box.config.section(Hooks).watch
    }


def _align(box: Box, hooks: dict[str, Hook]) -> dict[str, int]:
    # A new hook hears of all that happened since it was written, and of nothing before.
    file, written = box.paths.user / "supervisor.toml", box.store.clock()
    with suppress(OSError):
        written = max(file.stat().st_ctime, file.lstat().st_ctime)
    with box.store.write() as tx:
        return hook_cursors.align(tx, hooks, written)


async def _follow(box: Box, key: str, hook: Hook, seq: int, scope: anyio.CancelScope) -> None:
    def look() -> tuple[int, dict[str, Any] | None]:
        with box.store.read() as tx:
            return hook_cursors.next_event(tx, hook.on, seq)

    def remember() -> None:
        with box.store.write() as tx:
            hook_cursors.advance(tx, key, seq)

    with scope:
        while True:
            seq, event = await run_sync(look)
            if event is None:
                await box.changes.wait()
                continue
            await _run(box, hook, event)
            with anyio.CancelScope(shield=True):
                await run_sync(remember)


async def _run(box: Box, hook: Hook, event: dict[str, Any]) -> None:
    cwd = str(box.paths.user)

    def admitted() -> list[str]:
        from pdx.gate.unattended import require_allowed

        argv = [spellings.program(hook.argv[0], box.paths), *hook.argv[1:]]
        require_allowed(box.config, SYSTEM_ROLE, argv, cwd)
        return argv

    try:
        await bounded.run(
            await run_sync(admitted),
            seconds=hook.seconds,
            cwd=cwd,
            env=environment(box, PWD=cwd, PDX_HOOK=event["type"]),
            stdin=json.dumps(event).encode() + b"\n",
        )
    except (PdxError, ValueError) as error:
        about = {"argv": hook.argv, "event_id": event["id"], "type": event["type"]}
        log.error("hook failed", error=str(error), **about)
