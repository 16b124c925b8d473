"""How a shim is started, and told what to run."""

import marshal
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pdx.config.harnesses import gather
from pdx.hosts import shim
from pdx.system.files import write_atomic

_OF_A_RUN = ("PITHOS_", "PDX_", *gather(lambda each: each.variables.session_prefixes))


def without_run_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not name.startswith(_OF_A_RUN)}


def shim_argv(action: str, path: Path | str) -> list[str]:
    return [
        sys.executable,
        "-IS",
        str(Path(shim.__file__).with_name("__main__.py")),
        action,
        str(path),
    ]


def write_spec(path: Path, argv: Sequence[str], env: Mapping[str, str], **more: Any) -> None:
    """Everything travels as bytes, since the shim may run in another locale."""
    spec = {key: os.fsencode(v) if isinstance(v, Path) else v for key, v in more.items()}
    spec["argv"] = [os.fsencode(word) for word in argv]
    spec["env"] = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    write_atomic(path, marshal.dumps(spec))
