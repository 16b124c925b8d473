"""What the daemon does for working agents on a Mac, and need not do on Linux."""

import os
import shutil
import subprocess

import anyio
import structlog

from pdx.hosts.local import base
from pdx.store.supervision import launches
from pdx.supervisor.box import Box

log = structlog.get_logger(span="macos")
_REST_SECONDS = 1.0


async def keep_awake(box: Box) -> None:
    """Hold off idle sleep while an agent works. `-w` lets go if the daemon is killed."""
    program = shutil.which("caffeinate", path=box.env.get("PATH", os.defpath))
    while program:
        await _until(box, working=True)
        argv = [program, "-i", "-w", str(os.getpid())]
        quiet = subprocess.DEVNULL
        async with await anyio.open_process(argv, stdin=quiet, stdout=quiet, stderr=quiet) as hold:
            try:
                await _until(box, working=False)
            finally:
                if hold.returncode is None:
                    hold.terminate()
                else:
                    log.warning("caffeinate ended by itself", status=hold.returncode)


async def note_descendants(box: Box) -> None:
    """An orphan with a hidden environment can be known only from when it had a parent."""
    while not base.ADOPTS_ORPHANS:
        run_ids = await _until(box, working=True)
        files = [box.paths.run_files(run_id) for run_id in run_ids]
        await anyio.to_thread.run_sync(base.note_descendants, files)
        await anyio.sleep(2 * _REST_SECONDS)


async def _until(box: Box, *, working: bool) -> list[str]:
    while bool(found := await anyio.to_thread.run_sync(_at_work, box)) != working:
        await anyio.sleep(_REST_SECONDS)
        await box.changes.wait()
    return found


def _at_work(box: Box) -> list[str]:
    """A session in tmux may wait for a person for days, so it counts only during a turn."""
    with box.store.read() as tx:
        current = launches.current(tx)
    return [each.run.id for each in current if each.run.mode == "afk" or each.activity == "working"]
