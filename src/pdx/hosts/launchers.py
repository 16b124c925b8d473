"""The commands in `<data>/bin`: this very installation, started as fast as Python can."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import HOOK_RUNNER, Paths

_ENTRY_POINTS = {"pdx": "pdx", "pithos": "pithos", "pandora-spawn": "pandora_spawn"}
# The most that every kernel reads of a `#!` line.
_LONGEST_SHEBANG = 127
_HOOK_RUNNER = """\
#!/bin/sh
[ $# -gt 0 ] && exec "$@"
echo 'This harness gave a hook none of its arguments, so it is too old for the box.' >&2
exit 2
"""


def install(paths: Paths, python: str = sys.executable) -> None:
    private_dir(paths.data)
    write(paths.bin, python, client_code)


def write(directory: Path, python: str, code_for: Callable[[str], str]) -> None:
    """Each tool, as the line of Python that `code_for` gives for its name, and the hook runner."""
    private_dir(directory)
    for tool in _ENTRY_POINTS:
        write_atomic(directory / tool, os.fsencode(_script(python, code_for(tool))), 0o700)
    write_atomic(directory / HOOK_RUNNER, _HOOK_RUNNER, 0o700)


def client_code(tool: str) -> str:
    function = _ENTRY_POINTS[tool]
    return (
        f"import sys; sys.path.append({str(Path(__file__).parents[2])!a}); "
        f"from pdx.client import {function}; sys.exit({function}())"
    )


def _script(python: str, code: str) -> str:
    # -I keeps a repo's PYTHONPATH and virtualenv out. -S skips `site`, which the client
    # loads only when it must run the command itself.
    shebang = f"#!{python} -IS"
    if python.isascii() and len(python.split()) == 1 and len(shebang) <= _LONGEST_SHEBANG:
        return f"{shebang}\n{code}\n"
    return f'#!/bin/sh\nexec {shlex.join([python, "-IS", "-c", code])} "$@"\n'
