"""The box's record that a run is on a host, and where. A later daemon looks for it by this."""

import json
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pdx.config.files.toml_file import as_model
from pdx.config.sections.hosts import HostSettings
from pdx.domain.errors import FsError
from pdx.domain.roles import Mode
from pdx.remote.places import Place
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import RunFiles


@dataclass(frozen=True)
class Remote:
    place: Place
    mode: Mode = "afk"
    # It is in the far side's sandbox, or in a pod that stands for one.
    confined: bool = False
    # The far side's data dir. These are known once the run has been prepared there.
    far_data: str = ""
    far_cwd: str = ""
    far_repo: str = ""
    # The top of the run's checkout, in the box and on the far side.
    root: str = ""
    far_root: str = ""
    # The far side has been asked to start it, so it may be running.
    started: bool = False
    # Its pid and exit status, once it has been stopped.
    ended: tuple[int | None, int | None] | None = None
    # The box let go of it without fetching its work.
    unreturned: bool = False

    def in_the_box(self, files: RunFiles, far_path: str) -> str:
        """What the box calls a path of the run's. Any other stays as it is."""
        pairs = ((self.far_root, self.root), (f"{self.far_data}/runs/{files.run_id}", files.dir))
        path = PurePosixPath(os.path.normpath(far_path))
        for theirs, ours in pairs:
            if theirs and path.is_relative_to(theirs):
                return str(Path(ours, path.relative_to(theirs)))
        return far_path


def write(files: RunFiles, remote: Remote) -> None:
    place = remote.place
    settings = place.settings.model_dump(exclude_unset=True)
    where = {"name": place.name, "settings": settings, "box_id": place.box_id}
    private_dir(files.runs)
    private_dir(files.dir)
    write_atomic(files.remote, json.dumps({**vars(remote), "place": where}))


def read(files: RunFiles) -> Remote | None:
    """None if the run is on this machine."""
    try:
        kept = json.loads(files.remote.read_bytes())
        place = {**kept["place"], "settings": as_model(HostSettings, kept["place"]["settings"])}
        return Remote(**{**kept, "place": Place(**place)})
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FsError(
            f"Cannot read {files.remote}, which says where {files.run_id} is. "
            "To give the run up, delete that file."
        ) from error
