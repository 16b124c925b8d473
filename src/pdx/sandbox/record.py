"""The box's record that a run is confined, and how. The run cannot write it."""

import json
from dataclasses import fields
from pathlib import Path

from pdx.domain.errors import FsError
from pdx.sandbox.confinement import Confinement, Mount
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import RunFiles


def write(files: RunFiles, confinement: Confinement) -> None:
    private_dir(files.runs)
    private_dir(files.dir)
    write_atomic(files.confinement, written(confinement))


def written(confinement: Confinement) -> str:
    kept = {each.name: getattr(confinement, each.name) for each in fields(confinement)}
    kept |= {"mounts": list(map(vars, confinement.mounts)), "env": dict(confinement.env)}
    return json.dumps(kept, default=str)


def read(files: RunFiles) -> Confinement | None:
    """None if the run is not confined. A record that is damaged never reads as that."""
    try:
        kept = json.loads(files.confinement.read_bytes())
        return Confinement(
            cwd=Path(kept["cwd"]),
            home=Path(kept["home"]),
            files=Path(kept["files"]),
            read=tuple(map(Path, kept["read"])),
            write=tuple(map(Path, kept["write"])),
            hide=tuple(map(Path, kept["hide"])),
            mounts=tuple(
                Mount(Path(each["source"]), Path(each["at"]), each["writable"])
                for each in kept["mounts"]
            ),
            variables=tuple(kept["variables"]),
            env=kept["env"],
            network=kept["network"],
            hosts=tuple(kept["hosts"]),
        )
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FsError(
            f"Cannot read {files.confinement}, which says how {files.run_id} is confined. "
            f"To start the run afresh, run: pdx run kill {files.run_id}"
        ) from error
