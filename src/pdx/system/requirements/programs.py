"""Which git and terminal are on PATH, and whether they are new enough."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from pdx.domain.errors import ProcessError, UserError
from pdx.system import commands
from pdx.system.requirements import floor, needs

FLAGS = {"tmux": "-V", "zellij": "--version", "git": "--version"}
GET_ZELLIJ = "Install it with Homebrew, from conda-forge or from zellij.dev"
_SECONDS = 20
# `pdx open` and then its daemon each wait this long for one that hangs, and then go on.
_OPENING_SECONDS = 5


@dataclass(frozen=True)
class Program:
    name: str
    path: str
    # As the program words it: 3.2a, next-3.6, master, openbsd-7.4.
    version: str | None

    def __str__(self) -> str:
        return f"{self.name} {self.version or 'of unknown version'} at {self.path}"

    @property
    def is_too_old(self) -> bool:
        """A build with no release's number, such as OpenBSD's, follows the newest source."""
        number = re.match(r"(next-)?(\d+)\.(\d+)", self.version or "")
        if number is None:
            return False
        release = int(number[2]), int(number[3])
        # next-3.1 is what came before 3.1.
        return release <= floor(self.name) if number[1] else release < floor(self.name)

    @property
    def fault(self) -> str:
        return f"{self} is too old. {needs(self.name)}"

    @property
    def cure(self) -> str:
        if sys.platform == "darwin":
            how = f"Run `brew install {self.name}`"
        else:
            how = f"Install a newer {self.name}, from your system's packages or from conda-forge"
        # A server goes on running the code that it started with.
        after = " Then end any server that the old tmux started." if self.name == "tmux" else ""
        return f"{how}, and put it first on PATH.{after}"


def find(name: str, env: Mapping[str, str], seconds: float = _SECONDS) -> Program:
    path = shutil.which(name, path=env.get("PATH", os.defpath))
    if path is None:
        raise ProcessError(f"{name} is not on PATH.")
    done = commands.run([path, FLAGS[name]], timeout=seconds, env=env)
    if done.status != 0:
        # What it printed stays out of the error, since it has the environment and may echo it.
        raise ProcessError(f"`{path} {FLAGS[name]}` exited with status {done.status}.")
    said = re.search(rf"^{name} (?:version )?([\w.-]{{1,40}})", done.stdout, re.MULTILINE)
    return Program(name, path, said[1] if said else None)


def refuse_old(env: Mapping[str, str], terminal: str = "tmux") -> None:
    """One that is missing or broken is left to whatever needs it."""
    old = []
    for name in (terminal, "git"):
        with suppress(ProcessError):
            if (program := find(name, env, _OPENING_SECONDS)).is_too_old:
                old.append(f"{program.fault} {program.cure}")
    if old:
        raise UserError(" ".join(old))
