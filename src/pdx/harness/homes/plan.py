"""What goes into a harness home, and what its harness needs from outside it. Changes nothing."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pdx.harness import logs
from pdx.harness.homes import programs
from pdx.system.paths import RunFiles

_LARGEST_COPY = 1 << 24
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
# A path in a command, a setting, or an instruction's `@import`.
_PATH = re.compile(r"""(?:(?<![\w/.:])/|(?:~|\$HOME"?|\$\{HOME\}"?)/)[^\s"'`;|&<>()\\]+""")


@dataclass
class Loan:
    """How a run is logged in, without the means to renew or to change the person's login."""

    # The person's login file. The run's copy has the same name.
    source: str = ""
    # Each account that is lent, with the command that has the harness itself renew it.
    accounts: dict[str, list[str]] = field(default_factory=dict)
    # The person's commands that print a key, each with the seconds for which that holds.
    helpers: dict[str, float] = field(default_factory=dict)
    # For all those commands, over the box's own variables. An empty one is unset.
    env: dict[str, str] = field(default_factory=dict)


class Lent(NamedTuple):
    login: logs.Record
    tokens: tuple[str, ...]
    # When each account must be renewed.
    due: Mapping[str, float]


@dataclass
class Home:
    files: RunFiles
    # The variables for what the box runs outside the sandbox on the run's behalf.
    outside: Mapping[str, str]
    # These two are by their path in the folder.
    copies: dict[str, bytes] = field(default_factory=dict)
    links: dict[str, Path] = field(default_factory=dict)
    loan: Loan = field(default_factory=Loan)
    # The transcript that it carries on, and where its own copy goes.
    conversation: tuple[Path, Path] | None = None
    # What the first record of that copy must say, where it has such a key.
    heading: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    read: list[Path] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.files.harness_home

    def copy(self, theirs: Path, *patterns: str, to: str = "") -> None:
        """For files that the harness locks or rewrites. What it writes is thrown away."""
        for file in (file for pattern in patterns for file in theirs.glob(pattern)):
            if content := small_file(file):
                self.copies[os.path.join(to, file.relative_to(theirs))] = content

    def put(self, name: str, content: logs.Record) -> None:
        self.copies[name] = json.dumps(content, indent=2).encode()

    def link(self, theirs: Path, *names: str) -> None:
        for name in names:
            if os.path.exists(theirs / name):
                self.links[name] = theirs / name
                self.show(theirs / name)

    def show(self, path: Path) -> None:
        """With what its entries link to, as when a person's skills are kept among dotfiles."""
        near = (path, *path.glob("*"), *path.glob("*/*"))
        self.read += [path, *(each.resolve() for each in near if _is_sound_link(each))]

    def show_named(self, text: str) -> None:
        """The scripts and instructions that the person's own settings name."""
        env = self.outside
        for spelling in dict.fromkeys(_PATH.findall(text)):
            path = Path(re.sub(r"^[~$][^/]*", lambda _: str(home_of(env)), spelling))
            if os.path.isfile(path) and (path.suffix == ".md" or programs.is_program(path)):
                self.read += programs.files(str(path), env)

    def serve(self, servers: Iterable[object]) -> None:
        """What the person's MCP servers need, from their settings in JSON."""
        for server in map(logs.table, servers):
            if command := logs.string(server.get("command")):
                self.read += programs.files(command, self.outside)
            self.show_named(json.dumps(server.get("args")))
            self.pass_named(server)

    def pass_named(self, setting: Any) -> None:
        self.variables += _VARIABLE.findall(json.dumps(setting))

    def reach(self, *urls: str) -> None:
        for url in urls:
            with suppress(ValueError):
                if (parts := urlsplit(url)).hostname:
                    self.hosts.append(parts.netloc.rpartition("@")[2].lower())

    def helper(self, command: str, seconds: float) -> str:
        """What stands in for a command that prints a key. The real one needs to be outside."""
        self.loan.helpers[command] = seconds
        return stand_in(self.folder, command)


def key_file(folder: Path, command: str) -> Path:
    return folder / f"key-{hashlib.sha256(command.encode(errors='replace')).hexdigest()[:16]}"


def stand_in(folder: Path, command: str) -> str:
    return f"cat {shlex.quote(str(key_file(folder, command)))}"


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def small_file(file: Path) -> bytes:
    """Empty if it is missing, or is anything else."""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _LARGEST_COPY:
            return file.read_bytes()
    return b""


def settings_in(file: Path) -> logs.Record:
    return logs.parse(small_file(file))


def without_refresh_tokens(value: Any) -> Any:
    """Each works only once, so whoever used a copy would log the person out."""
    if not isinstance(value, dict):
        return value
    return {
        name: without_refresh_tokens(each)
        for name, each in value.items()
        if not re.fullmatch(r"refresh_?token", name, re.IGNORECASE)
    }


def _is_sound_link(path: Path) -> bool:
    return os.path.islink(path) and os.path.exists(path)
