"""Notices edits to config. A broken one raises one alert, and the last good config stays."""

import zlib
from pathlib import Path

import anyio
import structlog
from watchfiles import awatch

from pdx.store import alerts, pauses
from pdx.supervisor.box import Box

log = structlog.get_logger(span="config")
_KEY = "config:"
# How often the watcher's thread looks up. It bounds the idle cost and the wait at shutdown.
_STEP_MS = 150


async def watch(box: Box, stopped: anyio.Event) -> None:
    """Cancelling does not reach the watcher's thread, so `stopped` must be set first."""
    await anyio.to_thread.run_sync(_check, box, False)
    while not stopped.is_set():
        sources = _sources(box)
        folders = {_existing(source.parent) for source in sources}
        async for changes in awatch(
            *folders,
            watch_filter=None,
            recursive=False,
            step=_STEP_MS,
            rust_timeout=0,
            stop_event=stopped,
        ):
            touched = {Path(path) for _, path in changes}
            if any(path in touched for source in sources for path in (source, *source.parents)):
                break
        else:
            continue
        await anyio.to_thread.run_sync(_check, box, True)
        box.changes.announce()


def _sources(box: Box) -> set[Path]:
    # An edit through a symlink, as with a dotfiles repo, shows up only beside the real file.
    return {each for source in box.config.sources for each in (source, source.resolve())}


def _existing(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if each.is_dir())


def _check(box: Box, edited: bool) -> None:
    problem = box.config.problem
    key = problem and f"{_KEY}{zlib.crc32(problem.encode(errors='replace')):08x}"
    with box.store.write() as tx:
        for row in tx.all("SELECT key FROM repair_alerts WHERE key GLOB ?", (f"{_KEY}*",)):
            if row["key"] != key:
                alerts.settle(tx, row["key"], "config edited")
        if problem:
            log.error("config is broken", error=problem)
            alerts.raise_alert(
                tx,
                "config_error",
                "An edit broke the config",
                f"{problem}\n\nThe box runs on with the last good config. Fix the file, and it "
                "applies by itself. To check it, run: pdx doctor",
                key=key,
            )
        elif edited:
            log.info("config reloaded")
            # The edit may be the fix for whatever stopped these launches.
            pauses.resume_matching(tx, "launch:")
