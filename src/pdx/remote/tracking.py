"""The remote runs that the box counts as its own. Each is a file, so no store is needed."""

import os

from pdx.system.files import private_dir, sync
from pdx.system.paths import Paths


def track(paths: Paths, run_id: str) -> None:
    (private_dir(paths.tracked) / run_id).touch(0o600)
    # A run that a power cut made the box forget would be ended as a stray.
    sync(paths.tracked)


def let_go(paths: Paths, run_id: str) -> None:
    (paths.tracked / run_id).unlink(missing_ok=True)


def is_tracked(paths: Paths, run_id: str) -> bool:
    return os.access(f"{paths.tracked}/{run_id}", os.F_OK)


def tracked(paths: Paths) -> list[str]:
    try:
        return sorted(os.listdir(paths.tracked))
    except FileNotFoundError:
        return []
