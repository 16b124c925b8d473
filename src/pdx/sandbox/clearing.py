"""Removes a folder that a confined program has had to itself."""

import os
from contextlib import suppress
from pathlib import Path

from pdx.config import seed
from pdx.domain.errors import ProcessError
from pdx.system import commands

_SECONDS = 600


def remove(folder: Path) -> None:
    """Follows no link. Call it only once the program's processes have gone."""
    with suppress(OSError, RecursionError):
        seed.remove(folder)
    # A tree may be deeper than Python goes.
    if os.path.isdir(folder) and not os.path.islink(folder):
        with suppress(ProcessError):
            commands.run(["chmod", "-R", "u+rwX", str(folder)], timeout=_SECONDS)
            commands.run(["rm", "-rf", str(folder)], timeout=_SECONDS)
