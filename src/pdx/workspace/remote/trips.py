"""What the box remembers of a run's checkout on a host: where the two last agreed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pdx.domain.errors import FsError
from pdx.system.files import private_dir, write_atomic
from pdx.system.locks import locked
from pdx.system.paths import Paths


@dataclass(frozen=True)
class Trip:
    # The box's worktree, the person's checkout, and their git dir.
    root: Path
    theirs: Path
    common: Path
    branch: str
    # Where the branch stood.
    commit: str
    # The far side's files, as they were last laid in the worktree, and as they were being laid
    # if that was cut short. What differs from both is the person's.
    trees: list[str]
    # Commits that the far side was given.
    given: list[str] = field(default_factory=list)
    # The person's version of a file stands in the place of one that the run has not committed.
    clashes: bool = False
    # Its work has been saved aside, so nothing more comes back to the task.
    is_given_up: bool = False

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"


def write(paths: Paths, run_id: str, trip: Trip) -> None:
    private_dir(paths.runs)
    private_dir(paths.run_files(run_id).dir)
    write_atomic(_file(paths, run_id), json.dumps(vars(trip), default=str))


def forget(paths: Paths, run_id: str) -> None:
    _file(paths, run_id).unlink(missing_ok=True)


@contextmanager
def turn(paths: Paths, run_id: str) -> Iterator[Trip | None]:
    """None for a run from which nothing is to come back."""
    if not (file := _file(paths, run_id)).exists():
        yield None
        return
    with locked(file.with_suffix(".lock")):
        try:
            kept = json.loads(file.read_bytes())
            trip = Trip(**kept | {key: Path(kept[key]) for key in ("root", "theirs", "common")})
        except (ValueError, LookupError, TypeError):
            raise FsError(
                f"{file} is damaged, so the work of {run_id} cannot come back from its host. "
                "To give that work up, delete the file."
            ) from None
        yield trip


def _file(paths: Paths, run_id: str) -> Path:
    return paths.run_files(run_id).dir / "trip.json"
