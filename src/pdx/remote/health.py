"""What the daemon last saw of each host, for the plan, the views and Hope."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import Paths


@dataclass(frozen=True)
class Health:
    # "refused" is a host that answers, and will not have the box. "unknown" has not been tried.
    state: Literal["up", "down", "refused", "unknown"] = "unknown"
    why: str = ""
    # When it came into this state, in epoch seconds.
    since: float | None = None
    version: str | None = None
    # Its runs of which nothing can be told.
    silent: tuple[str, ...] = ()
    # By run, why its pod has not started yet.
    delays: dict[str, str] = field(default_factory=dict)

    @property
    def is_failing(self) -> bool:
        return self.state in ("down", "refused")

    @property
    def starting(self) -> str:
        return next(filter(None, self.delays.values()), "")


def read(paths: Paths, name: str) -> Health:
    try:
        kept = json.loads(_file(paths, name).read_bytes())
        return Health(**{**kept, "silent": tuple(kept["silent"])})
    except (OSError, ValueError, LookupError, TypeError):
        return Health()


def write(paths: Paths, name: str, health: Health) -> None:
    private_dir(_file(paths, name).parent)
    write_atomic(_file(paths, name), json.dumps(vars(health)))


def is_given_up(paths: Paths, name: str) -> bool:
    """Until it answers again, its work may be done on this machine."""
    return _file(paths, name).with_suffix(".given-up").exists()


def set_given_up(paths: Paths, name: str, given_up: bool) -> None:
    file = _file(paths, name).with_suffix(".given-up")
    if given_up:
        write_atomic(private_dir(file.parent) / file.name, "")
    else:
        file.unlink(missing_ok=True)


def _file(paths: Paths, name: str) -> Path:
    return paths.data / "hosts" / f"{name}.json"
