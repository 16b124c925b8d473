"""Running watchers. Each follows the event log by itself, one event at a time.

A watcher's run writes no event, so it can set off no watcher.
"""

import hashlib
import json
from contextlib import suppress

import anyio
import structlog
from anyio.to_thread import run_sync

from pdx.config.files import spellings
from pdx.config.sections.watchers import Watcher, Watchers
from pdx.domain.errors import PdxError
from pdx.domain.roles import SYSTEM_ROLE
from pdx.scheduling.runner import BREATH_SECONDS, environment
from pdx.store.records.events import Event
from pdx.store.scheduling import watcher_cursors
from pdx.supervisor.box import Box
from pdx.system import bounded

log = structlog.get_logger(span="hooks")


async def serve(box: Box) -> None:
    followers: dict[str, anyio.CancelScope] = {}
    known = None
    async with anyio.create_task_group() as group:
        while True:
            watchers = await run_sync(_configured, box)
            if watchers != known:
                known, cursors = watchers, await run_sync(_align, box, watchers)
                for key in followers.keys() - watchers.keys():
                    followers.pop(key).cancel()
                for key in watchers.keys() - followers.keys():
                    followers[key] = anyio.CancelScope()
                    group.start_soon(_follow, box, key, watchers[key], cursors[key], followers[key])
            await anyio.sleep(BREATH_SECONDS)
            await box.changes.wait()


def _configured(box: Box) -> dict[str, Watcher]:
    return {
        hashlib.sha256(watcher.model_dump_json().encode()).hexdigest(): watcher
        for watcher in box.config.section(Watchers).watch
    }


def _align(box: Box, watchers: dict[str, Watcher]) -> dict[str, int]:
    # A new watcher hears of all that happened since it was written, and of nothing before.
    file, written = box.paths.user / "supervisor.toml", box.store.clock()
    with suppress(OSError):
        written = max(file.stat().st_ctime, file.lstat().st_ctime)
    with box.store.write() as tx:
        return watcher_cursors.align(tx, watchers, written)


async def _follow(box: Box, key: str, watcher: Watcher, seq: int, scope: anyio.CancelScope) -> None:
    def look() -> tuple[int, Event | None]:
        with box.store.read() as tx:
            return watcher_cursors.next_event(tx, watcher.on, seq)

    def remember() -> None:
        with box.store.write() as tx:
            watcher_cursors.advance(tx, key, seq)

    with scope:
        while True:
            seq, event = await run_sync(look)
            if event is None:
                await box.changes.wait()
                continue
            await _run(box, watcher, event)
            with anyio.CancelScope(shield=True):
                await run_sync(remember)


async def _run(box: Box, watcher: Watcher, event: Event) -> None:
    cwd = str(box.paths.user)

    def admitted() -> list[str]:
        from pdx.gate.unattended import require_allowed

        argv = [spellings.program(watcher.argv[0], box.paths), *watcher.argv[1:]]
        require_allowed(box.config, SYSTEM_ROLE, argv, cwd)
        return argv

    try:
        await bounded.run(
            await run_sync(admitted),
            seconds=watcher.seconds,
            cwd=cwd,
            env=environment(box, PWD=cwd, PDX_HOOK=event["type"]),
            stdin=json.dumps(event).encode() + b"\n",
        )
    except (PdxError, ValueError) as error:
        about = {"argv": watcher.argv, "event_id": event["id"], "type": event["type"]}
        log.error("hook failed", error=str(error), **about)
