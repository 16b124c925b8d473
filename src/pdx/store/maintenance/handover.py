"""Before the store of an open box is migrated, the box passes to the version that can read it."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pdx.domain.errors import ProcessError
from pdx.store import migrations
from pdx.store.maintenance import installation
from pdx.system import commands
from pdx.system.files import on_disk
from pdx.system.locks import is_locked
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for

_SECONDS = 240
_OF_RUNS = ("runs", "worktrees", "landing")


def before_migrating(database: Path) -> None:
    paths = Paths(database.parent, database.parent / "config")
    if database != paths.database or not _was_opened_by_an_older_version(paths):
        return
    if not is_locked(paths.lock) and not any(paths.runs.glob("run_*.pid")):
        return
    refuse_work_in_progress(paths)
    complaint = request(paths, os.environ)
    # A daemon that has just taken the lock needs a moment to sign it.
    if not wait_for(
        lambda: not (is_locked(paths.lock) and _was_opened_by_an_older_version(paths)), 1
    ):
        raise ProcessError(
            "The box is open under an older version, and this one could not take over. "
            f"{complaint or 'Another command is using the box.'} "
            "The database was left as it is. Run: pdx open"
        )


def refuse_work_in_progress(paths: Paths) -> None:
    """A copy that an agent runs, or one in a worktree, is not what the person has installed."""
    package, data = installation.package(), on_disk(paths.data)
    with suppress(OSError):
        if ascii(os.path.dirname(package)).encode() in (paths.bin / "pdx").read_bytes():
            return
    for place in filter(None, (package, os.environ.get("PDX_RUN_MARK"))):
        if any(Path(on_disk(place)).is_relative_to(Path(data, each)) for each in _OF_RUNS):
            raise ProcessError(
                f"The copy of Pandora's Box in {package} is work in progress, so it may not take "
                f"over the box in {paths.data}. Try it with another PDX_DATA_DIR, and no PITHOS_DB."
            )


def request(paths: Paths, env: Mapping[str, str]) -> str | None:
    """Have the files that are installed here take over, if they are newer. Returns why not."""
    where = {"PYTHONPATH": os.path.dirname(installation.package()), "PDX_DATA_DIR": str(paths.data)}
    argv = [sys.executable, "-P", "-m", "pdx.daemon.takeover"]
    done = commands.run(argv, timeout=_SECONDS, cwd="/", env={**env, **where})
    last_line = done.stderr.strip().rpartition("\n")[2]
    return (last_line or f"It exited with status {done.status}.") if done.status else None


def _was_opened_by_an_older_version(paths: Paths) -> bool:
    try:
        signed = json.loads(paths.lock.read_bytes())
        return bool((signed.get("installation") or {}).get("schema", 0) < migrations.head())
    except (OSError, ValueError):
        return False
