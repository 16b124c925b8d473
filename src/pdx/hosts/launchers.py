"""The commands in `<data>/bin`: this very installation, started as fast as Python can."""

import os
import shlex
import sys
from pathlib import Path

from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import Paths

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
    for tool, function in _ENTRY_POINTS.items():
        write_atomic(private_dir(paths.bin) / tool, os.fsencode(_script(python, function)), 0o700)
    write_atomic(paths.hook_runner, _HOOK_RUNNER, 0o700)


def _script(python: str, function: str) -> str:
    # -I keeps a repo's PYTHONPATH and virtualenv out. -S skips `site`, which the client
    # loads only when it must run the command itself.
    code = (
        f"import sys; sys.path.append({str(Path(__file__).parents[2])!a}); "
        f"from pdx.client import {function}; sys.exit({function}())"
    )
    shebang = f"#!{python} -IS"
    if python.isascii() and len(python.split()) == 1 and len(shebang) <= _LONGEST_SHEBANG:
        return f"{shebang}\n{code}\n"
    return f'#!/bin/sh\nexec {shlex.join([python, "-IS", "-c", code])} "$@"\n'
