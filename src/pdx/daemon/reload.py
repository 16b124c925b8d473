"""Notices edits to config. A broken one raises one alert, and the last good config stays."""

import zlib
from pathlib import Path

import anyio
import structlog
from watchfiles import awatch

from pdx.config.files import stamps
from pdx.daemon import chores
from pdx.store.graph import alerts, caps
from pdx.store.supervision import local_waits, pauses
from pdx.supervisor.box import Box

log = structlog.get_logger(span="config")
_KEY = "config:"
# How often the watcher's thread looks up. It bounds the idle cost and the wait at shutdown.
_STEP_MS = 250
_POLL_SECONDS = 1.0


async def watch(box: Box, stopped: anyio.Event) -> None:
    """Cancelling does not reach the watcher's thread, so `stopped` must be set first."""
    checked = await anyio.to_thread.run_sync(_check, box, False)
    while not stopped.is_set():
        try:
            edited = await _notified_of_edit(box, stopped)
        except (OSError, UnicodeError, RuntimeError):
            # Out of inotify watches, or a path that is not UTF-8.
            await anyio.sleep(_POLL_SECONDS)
            edited = not stamps.unchanged(checked)
        if edited:
            checked = await anyio.to_thread.run_sync(_check, box, True)
            box.changes.announce()


async def _notified_of_edit(box: Box, stopped: anyio.Event) -> bool:
    sources = _sources(box)
    async for changes in awatch(
        *{_existing(source.parent) for source in sources},
        watch_filter=None,
        recursive=False,
        step=_STEP_MS,
        rust_timeout=0,
        stop_event=stopped,
    ):
        touched = {Path(path) for _, path in changes}
        if any(path in touched for source in sources for path in (source, *source.parents)):
            return True
    return False


def _sources(box: Box) -> set[Path]:
    # An edit through a symlink, as with a dotfiles repo, shows up only beside the real file.
    return {each for source in box.config.sources for each in (source, source.resolve())}


def _existing(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if each.is_dir())


def _check(box: Box, edited: bool) -> stamps.Stamps:
    """Returns how the files stood."""
    config = box.config
    problem = config.problem
    key = problem and f"{_KEY}{zlib.crc32(problem.encode(errors='replace')):08x}"
    with box.store.write() as tx:
        for raised in alerts.keys(tx, _KEY):
            if raised != key:
                alerts.settle(tx, raised, "config edited")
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
            local_waits.try_again(tx)
        caps.settle_raised(tx, config.rules)
    if edited:
        chores.tidy_after_doubt(box)
    return config.seen
