"""Which version of a harness is installed, and whether the box can run it."""

import os
import re
import threading
import time
from collections.abc import Mapping

from pdx.domain.errors import HarnessError, ProcessError
from pdx.domain.harnesses import Declaration, Version, dotted
from pdx.system import commands

_ASK_SECONDS = 20
# A version manager's shim stays the same file when what it starts is replaced.
_TRUSTED_SECONDS = 3600
# A wrapper may print other programs' versions too, so one that begins a line comes first.
_FORMS = [re.compile(rf"{lead}(\d{{1,9}})\.(\d{{1,9}})\.(\d{{1,9}})", re.M) for lead in ("^", "")]

_asking = threading.Lock()
# By path: the file's identity, when it was asked, and its answer.
_accepted: dict[str, tuple[tuple[int, ...], float, Version | None]] = {}


class Outdated(HarnessError):
    def __init__(self, declaration: Declaration, path: str, found: Version) -> None:
        self.kind = declaration.kind
        self.problem = (
            f"{declaration.program} {dotted(found)} at {path} is too old. "
            f"The box needs {dotted(declaration.oldest_version)} or later."
        )
        self.cure = f"Upgrade it the way that you installed it, such as: {declaration.install}"
        super().__init__(f"{self.problem} {self.cure}")


def ask(declaration: Declaration, path: str, env: Mapping[str, str]) -> Version | None:
    """None if its answer holds no version. Raises `Outdated` below the floor."""
    done = commands.run([path, "--version"], timeout=_ASK_SECONDS, env=env)
    if done.status != 0:
        # What it printed stays out of the error, since it has the environment and may echo it.
        raise ProcessError(f"`{path} --version` exited with status {done.status}.")
    printed = f"{done.stdout}\n{done.stderr}"
    number = next((found for form in _FORMS if (found := form.search(printed))), None)
    version = tuple(map(int, number.groups())) if number else None
    if version and version < declaration.oldest_version:
        raise Outdated(declaration, path, version)
    return version


def for_launch(declaration: Declaration, path: str, env: Mapping[str, str]) -> Version | None:
    """Asks once for each file. A refusal is not remembered, so any upgrade ends it."""
    file = os.stat(path)
    identity = (file.st_dev, file.st_ino, file.st_size, file.st_ctime_ns)
    with _asking:
        was, asked_at, version = _accepted.get(path, ((), 0.0, None))
        if was != identity or time.monotonic() - asked_at > _TRUSTED_SECONDS:
            try:
                version = ask(declaration, path, env)
            except ProcessError:
                # A wrapper need not know the flag. If it is broken, the launch says how.
                version = None
            _accepted[path] = (identity, time.monotonic(), version)
    return version
