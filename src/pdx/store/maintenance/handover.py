"""Before the store of an open box is migrated, the box passes to the version that can read it."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from pdx.domain.errors import ProcessError
from pdx.store import migrations
from pdx.store.maintenance import installation
from pdx.system import commands
from pdx.system.locks import is_locked
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for

_SECONDS = 240


def before_migrating(database: Path) -> None:
    paths = Paths(database.parent, database.parent / "config")
    if database != paths.database or not _was_opened_by_an_older_version(paths):
        return
    if not is_locked(paths.lock) and not any(paths.runs.glob("run_*.pid")):
        return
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
