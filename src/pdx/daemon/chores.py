"""Tidying that no task waits for."""

import shutil
from contextlib import suppress

import anyio

from pdx.store.landing import verifications
from pdx.store.records import events
from pdx.store.supervision import launches
from pdx.supervisor.box import Box
from pdx.supervisor.loop import Supervisor
from pdx.workspace import kept, locks, worktrees
from pdx.workspace.landing import parking

_HOUR, _DAY = 3600, 86400
_SWEEP_SECONDS = 60


async def prune_hourly(box: Box) -> None:
    while True:
        await anyio.to_thread.run_sync(prune, box)
        await anyio.sleep(_HOUR)


async def sweep_worktrees(box: Box, supervisor: Supervisor) -> None:
    memory = kept.Kept()
    while True:
        supervisor.run_ended = ended = anyio.Event()
        await anyio.to_thread.run_sync(_sweep, box, memory, abandon_on_cancel=True)
        # Runs end in bursts, and one sweep serves them all.
        await anyio.sleep(0.5)
        with anyio.move_on_after(_SWEEP_SECONDS):
            await ended.wait()


def _sweep(box: Box, memory: kept.Kept) -> None:
    tidy_after_doubt(box)
    worktrees.sweep(box.store, box.config, memory)


def tidy_after_doubt(box: Box) -> None:
    """A box that has never used her loads none of this."""
    with box.store.read() as tx:
        is_used = verifications.ever_asked(tx) or any(r.verifies for r in tx.rules.roles.values())
    if is_used:
        from pdx.workspace.verifying import copies, verdicts

        verdicts.call_off(box.store, box.config)
        copies.sweep(box.store, box.paths)


async def resume_landings(box: Box) -> None:
    """With no landing waiting, it sets no timer."""
    while True:
        seconds = await anyio.to_thread.run_sync(
            parking.review, box.store, box.config, abandon_on_cancel=True
        )
        await anyio.sleep(0.5)
        with anyio.move_on_after(seconds):
            await box.changes.wait()


def prune(box: Box) -> None:
    settings = box.settings
    with box.store.write() as tx:
        events.prune(tx, settings.keep_event_days)
    locks.clear_leftovers(box.paths)
    cutoff = box.store.clock() - settings.keep_run_log_days * _DAY
    for folder in box.paths.runs.glob("run_*/"):
        with suppress(OSError):
            if folder.stat().st_mtime < cutoff:
                _remove_files(box, folder.name, cutoff)


def _remove_files(box: Box, run_id: str, cutoff: float) -> None:
    with box.store.read() as tx:
        launch = launches.get(tx, run_id)
    if launch and launch.ended_at and launch.ended_at < cutoff:
        files = box.paths.run_files(run_id)
        files.stdout.unlink(missing_ok=True)
        files.stderr.unlink(missing_ok=True)
        shutil.rmtree(files.dir)
