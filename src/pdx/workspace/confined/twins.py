"""Where the git hooks and merge drivers of a merge or a push run, with the sandbox on.

git works in a checkout with no files, which nothing confined can write. Its twin is whole, set up
and lent, and is brought to the same commit and index before each git hook.
"""

import os
from contextlib import suppress
from pathlib import Path

from pdx.system.files import write_atomic
from pdx.workspace import git


def pair(checkout: Path, twin: Path) -> None:
    own, twins = git.linked_dir(checkout), git.linked_dir(twin)
    assert own
    assert twins
    write_atomic(own / git.TWIN, os.fsencode(twin))
    with suppress(FileNotFoundError):
        write_atomic(own / git.INSTALLED_HOOKS, (twins / git.INSTALLED_HOOKS).read_bytes())
