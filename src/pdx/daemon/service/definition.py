"""What the service runs, and how each manager's file says so."""

import io
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pdx.config.harnesses import gather
from pdx.domain.errors import ConfigError, Invalid
from pdx.domain.text import printable
from pdx.system.paths import Paths
from pdx.system.text import decode

# Places and locale. Whatever else the installing shell holds may be a secret.
_CARRIED = (
    *("HOME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMUX_TMPDIR"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"),
    *gather(lambda each: each.variables.locations),
)
_SECRET_PREFIXES = (
    *gather(lambda each: each.variables.login_prefixes),
    *("PDX_DISCORD_", "PDX_NOTIFY_", "PDX_SECRET_"),
)
_NEEDED = re.compile(rf"({'|'.join(_SECRET_PREFIXES)}).*|.*_API_KEY")
_ENV_FILE = "PDX_ENV_FILE"


@dataclass(frozen=True)
class Definition:
    argv: list[str]
    env: dict[str, str]

    @classmethod
    def of(cls, paths: Paths, shell: Mapping[str, str]) -> "Definition":
        folders = (each for each in shell.get("PATH", os.defpath).split(":") if each[:1] == "/")
        env = {name: shell[name] for name in _CARRIED if shell.get(name)} | {
            "PATH": ":".join(dict.fromkeys(folders)),
            "PDX_DATA_DIR": str(paths.data),
            "PDX_USER_DATA_DIR": str(paths.user),
            _ENV_FILE: str(env_file(paths)),
        }
        for name, value in env.items():
            if printable(value) != value or "\n" in value:
                raise Invalid(f"{name} holds a character that a service's file cannot. Change it.")
        return cls([sys.executable, "-P", "-m", "pdx", "daemon", "run"], env)

    def unit(self) -> str:
        argv = self.argv
        if re.search(r"""["'\\]""", argv[0]):
            # systemd refuses these in the name of a program, though not in its arguments.
            argv = ["/bin/sh", "-c", 'exec "$@"', "sh", *argv]
        # The colon keeps systemd from expanding `$`.
        command = " ".join(map(_quoted, [f":{argv[0]}", *argv[1:]]))
        variables = [f"Environment={_quoted(f'{name}={v}')}" for name, v in self.env.items()]
        lines = [
            "# Written by `pdx service install`, which replaces it.",
            "[Unit]",
            "Description=Pandora's Box",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            f"ExecStart={command}",
            *variables,
            "# Agents and their tmux server outlive the daemon, and the next one adopts them.",
            "KillMode=process",
            "OOMPolicy=continue",
            "# `pdx close` is no failure, so a closed box stays closed.",
            "Restart=on-failure",
            "RestartSec=10",
            "TimeoutStopSec=20",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def plist(self, label: str, stderr: Path) -> str:
        import plistlib

        agent = {
            "Label": label,
            "ProgramArguments": self.argv,
            "EnvironmentVariables": self.env,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "AbandonProcessGroup": True,
            # Otherwise macOS throttles the agents' CPU and disk.
            "ProcessType": "Interactive",
            "StandardErrorPath": str(stderr),
        }
        return plistlib.dumps(agent).decode()


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def env_file(paths: Paths) -> Path:
    """Where a person may keep the keys that the service needs. The box never writes it."""
    return paths.user / ".env"


def kept_variables(paths: Paths) -> dict[str, str]:
    return _read(env_file(paths))


def left_behind(paths: Paths, shell: Mapping[str, str]) -> list[str]:
    """The variables of this shell that agents may need, and the service will not have."""
    kept = kept_variables(paths)
    return sorted(name for name in shell if _NEEDED.fullmatch(name) and name not in kept)


def advice(paths: Paths, names: list[str]) -> str:
    return (
        f"The service does not have {', '.join(names)} from this shell. Put what the box needs in "
        f"{env_file(paths)} as NAME=value, then run: pdx service install"
    )


def own_variables(env: Mapping[str, str]) -> dict[str, str]:
    """For a daemon that the service started: what the person's file adds."""
    return _read(Path(env[_ENV_FILE])) if env.get(_ENV_FILE) else {}


def _read(file: Path) -> dict[str, str]:
    if not file.exists():
        return {}
    from dotenv.parser import parse_stream

    variables = {}
    for number, line in enumerate(decode(file.read_bytes(), str(file)).split("\n"), 1):
        # Values are literal, but dotenv reads escapes. So a NUL stands in for each backslash.
        for name, value, _, error in parse_stream(io.StringIO(line.replace("\\", "\0"))):
            if name is None and not error:
                continue
            if name is None or value is None or not name.isidentifier() or "\0" in line:
                # The line itself may hold a secret.
                raise ConfigError(
                    f"Line {number} of {file} is not NAME=value. Fix it or remove it."
                )
            variables[name] = value.replace("\0", "\\")
    return variables
