"""The remote runs that the box counts as its own. Each is a file, so no store is needed."""

import os
from pathlib import Path

from pdx.system.files import private_dir, sync
from pdx.system.paths import Paths


def hold(paths: Paths, run_id: str) -> None:
    (private_dir(_folder(paths)) / run_id).touch(0o600)
    # A run that a power cut made the box forget would be ended as a stray.
    sync(_folder(paths))


def let_go(paths: Paths, run_id: str) -> None:
    (_folder(paths) / run_id).unlink(missing_ok=True)


def is_held(paths: Paths, run_id: str) -> bool:
    return os.access(f"{paths.data}/hosts/held/{run_id}", os.F_OK)


def held(paths: Paths) -> list[str]:
    try:
        return sorted(os.listdir(_folder(paths)))
    except FileNotFoundError:
        return []


def _folder(paths: Paths) -> Path:
    return paths.data / "hosts" / "held"
