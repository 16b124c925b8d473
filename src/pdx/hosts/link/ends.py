"""A link's directory, which is the run's end of it. The run can read it and not write it."""

import json
import os
import py_compile
import shutil
import sys
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pdx.hosts import launchers
from pdx.hosts.link import client
from pdx.system import sockets
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import Paths

# The frame by which a far side passes on a Ctrl-C, or the death of the caller.
INTERRUPT = b"I"
_IDENTITY = "identity.json"
_OURS = ("PITHOS_", "PDX_")


def make(paths: Paths, run_id: str, env: Mapping[str, str], python: str = sys.executable) -> None:
    """`env` is the run's, as the box launches it. Calls wait until the warm server listens."""
    private_dir(paths.links)
    directory = private_dir(paths.link(run_id))
    source, bytecode = _client()
    write_atomic(directory / f"{client.MODULE}.py", source)
    # The run could not save the bytecode, and compiling would add a third to each call.
    compiled = f"{client.MODULE}.{sys.implementation.cache_tag}.pyc"
    write_atomic(private_dir(directory / "__pycache__") / compiled, bytecode)
    launchers.write(paths.link_bin(run_id), python, partial(_code, str(directory)))
    identity = {name: value for name, value in env.items() if name.startswith(_OURS)}
    # Last, since this is what makes it a link.
    write_atomic(directory / _IDENTITY, json.dumps({**identity, "PITHOS_RUN_ID": run_id}))
    sockets.ring(paths.link_bell)


@cache
def _client() -> tuple[bytes, bytes]:
    """Its source, and bytecode that fits any copy of that."""
    with TemporaryDirectory() as folder:
        copy, compiled = Path(shutil.copy(client.__file__, folder)), Path(folder, "compiled")
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(
            str(copy), str(compiled), client.__file__, True, optimize=0, invalidation_mode=mode
        )
        return copy.read_bytes(), compiled.read_bytes()


def _code(directory: str, tool: str) -> str:
    start = f"import sys; sys.path.append({directory!a}); from {client.MODULE} import main"
    call = f"{start}; main({tool!r}, {directory!a})"
    if tool != "pdx":
        return call
    # The MCP server stays inside, and each of its tools is a call of its own.
    return f"import sys\nif sys.argv[1:2] == ['mcp']: {launchers.client_code(tool)}\n{call}"


def remove(paths: Paths, run_id: str) -> None:
    """Once the run is gone. Safe to repeat, and for a run that had no link."""
    if (directory := paths.link(run_id)).exists():
        (directory / _IDENTITY).unlink(missing_ok=True)
        shutil.rmtree(directory, ignore_errors=True)
        sockets.ring(paths.link_bell)


def linked_runs(paths: Paths) -> set[str]:
    try:
        names = os.listdir(paths.links)
    except FileNotFoundError:
        return set()
    return {name for name in names if (paths.link(name) / _IDENTITY).exists()}


def identity(paths: Paths, run_id: str) -> dict[str, str]:
    """The variables that name the box and the run, as they were at its launch."""
    return dict(json.loads((paths.link(run_id) / _IDENTITY).read_bytes()))


def socket_of(paths: Paths, run_id: str) -> Path:
    return paths.link(run_id) / client.SOCKET
