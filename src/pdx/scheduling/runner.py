"""Fires schedules and runs monitors. With none stored, it sets no timer."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

import anyio
import structlog
from anyio.to_thread import run_sync

from pdx.config.secrets import without_forge_tokens
from pdx.domain.errors import PdxError
from pdx.harness.environment import scrubbed
from pdx.store.scheduling.timetable import MONITORS, SCHEDULES, Monitor
from pdx.supervisor.box import Box
from pdx.system import bounded

log = structlog.get_logger(span="timed")
# A timer stands still while the machine sleeps, and the wall clock does not.
_LONGEST_WAIT = 30
# Commits come in bursts, and one look serves them all.
BREATH_SECONDS = 0.1
_MONITORS_AT_ONCE = 8


async def serve(box: Box) -> None:
    running: set[str] = set()
    slots = anyio.Semaphore(_MONITORS_AT_ONCE)

    async def run(monitor: Monitor) -> None:
        async with slots:
            await _run(box, monitor)
        running.remove(monitor.name)
        box.changes.announce()

    async with anyio.create_task_group() as group:
        # The clock may have been set back while the box was closed.
        offset = math.inf
        while True:
            before, offset = offset, box.store.clock() - anyio.current_time()
            if offset < before - 1:
                await run_sync(_bring_forward, box)
            # Taken first: one that ends during the look may be seen as it was before.
            busy = set(running)
            due, wait = await run_sync(_look, box)
            for monitor in due:
                if monitor.name not in busy:
                    running.add(monitor.name)
                    group.start_soon(run, monitor)
            with anyio.move_on_after(wait):
                await anyio.sleep(BREATH_SECONDS)
                await box.changes.wait()


def environment(box: Box, **own: str) -> dict[str, str]:
    """For a monitor or a watcher: as for an agent, without the box's secrets."""
    paths = box.paths
    places = {"PDX_DATA_DIR": str(paths.data), "PDX_USER_DATA_DIR": str(paths.user)}
    path = f"{paths.bin}:{box.env.get('PATH') or '/usr/bin:/bin'}"
    return scrubbed(box.env) | places | {"PATH": path} | own


def _bring_forward(box: Box) -> None:
    with box.store.read() as tx:
        if not any(rows.next_moment(tx) for rows in (SCHEDULES, MONITORS)):
            return
    from pdx.scheduling import monitors, schedules

    with box.store.write() as tx:
        schedules.bring_forward(tx)
        monitors.bring_forward(tx)


def _look(box: Box) -> tuple[list[Monitor], float | None]:
    """Fire what is due. Returns the monitors to run, and how long there is to wait."""
    with box.store.read() as tx:
        to_fire, to_run = SCHEDULES.due(tx), MONITORS.due(tx)
        moments = [rows.next_moment(tx) for rows in (SCHEDULES, MONITORS)]
    if to_fire:
        from pdx.scheduling import schedules

        config = box.config
        with box.store.write() as tx:
            schedules.fire_due(tx, config)
        return to_run, 0
    waits = [min(max(moment - tx.now, 0), _LONGEST_WAIT) for moment in moments if moment]
    return to_run, min(waits, default=None)


async def _run(box: Box, monitor: Monitor) -> None:
    from pdx.config.sections.scheduling import Scheduling
    from pdx.scheduling import monitors

    def record(result: str | PdxError) -> None:
        with box.store.write() as tx:
            monitors.record(tx, config, monitor, result)

    watch, config = monitor.watch, await run_sync(lambda: box.config)
    undo = ExitStack()

    def command() -> tuple[Sequence[str], str, Mapping[str, str]]:
        is_confined = monitors.is_confined(config, watch)
        monitors.check(config, watch)
        identity = monitors.identity(config, watch)
        # An agent may have added it.
        env = without_forge_tokens(config, environment(box, PWD=watch.cwd, **identity))
        if not is_confined:
            return watch.argv, watch.cwd, env
        from pdx.scheduling import confined

        inside = undo.enter_context(confined.entered(box, watch, env))
        return inside.argv, "/", inside.env

    try:
        try:
            argv, cwd, env = await run_sync(command)
            limit = config.section(Scheduling).monitor_bytes
            printed = await bounded.run(argv, seconds=watch.seconds, cwd=cwd, env=env, limit=limit)
        finally:
            with anyio.CancelScope(shield=True):
                await run_sync(undo.close)
    except PdxError as error:
        log.warning("monitor failed", name=monitor.name, error=error.message)
        await run_sync(record, error)
    else:
        await run_sync(record, printed.decode(errors="backslashreplace"))
