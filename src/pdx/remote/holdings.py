"""The remote runs that the box counts as its own. Each is a file, so no store is needed."""

import os

from pdx.system.files import private_dir, sync
from pdx.system.paths import Paths


def hold(paths: Paths, run_id: str) -> None:
    (private_dir(paths.held) / run_id).touch(0o600)
    # A run that a power cut made the box forget would be ended as a stray.
    sync(paths.held)


def let_go(paths: Paths, run_id: str) -> None:
    (paths.held / run_id).unlink(missing_ok=True)


def is_held(paths: Paths, run_id: str) -> bool:
    return os.access(f"{paths.held}/{run_id}", os.F_OK)


def held(paths: Paths) -> list[str]:
    try:
        return sorted(os.listdir(paths.held))
    except FileNotFoundError:
        return []
