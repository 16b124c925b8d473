"""What the service runs, and how each manager's file says so."""

import io
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pdx.config.harnesses import gather
from pdx.domain.errors import ConfigError, Invalid
from pdx.domain.text import printable
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import Paths
from pdx.system.text import decode

# Places and locale. Whatever else the installing shell holds may be a secret.
_CARRIED = (
    *("HOME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMUX_TMPDIR"),
    *("ZELLIJ_SOCKET_DIR", "ZELLIJ_CONFIG_DIR", "ZELLIJ_CONFIG_FILE", "KUBECONFIG"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"),
    *gather(lambda each: each.variables.locations),
)
_SECRET_PREFIXES = (
    *gather(lambda each: each.variables.login_prefixes),
    *("PDX_DISCORD_", "PDX_NOTIFY_", "PDX_SECRET_"),
)
# What agents, their tools and the repo's checks would miss, in either case.
_NEEDED = (
    *(f"{prefix}*" for prefix in _SECRET_PREFIXES),
    *("*_KEY", "*_KEY_*", "*TOKEN*", "*SECRET*", "*PASSWORD*", "*CREDENTIAL*", "*_DSN", "*_URL"),
    *("AWS_*", "AZURE_*", "GOOGLE_*", "CLOUDSDK_*", "CLOUD_ML_*", "VAULT_*", "KUBECONFIG"),
    *("GH_*", "GITHUB_*", "GITLAB_*", "GITEA_*", "GIT_*", "SSH_AUTH_SOCK", "GNUPGHOME", "NETRC"),
    *("*_PROXY", "SSL_CERT_*", "*_CA_BUNDLE", "*_CA_CERTS", "DOCKER_*", "CONTAINER_HOST"),
    *("PIP_*", "UV_*", "NPM_CONFIG_*", "NODE_OPTIONS", "CARGO_*", "RUSTUP_*", "JAVA_HOME"),
    *("GOPATH", "GOROOT", "GOPROXY", "GOPRIVATE", "GOFLAGS", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH"),
)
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
        return cls(daemon_argv(), env)

    def exec_start(self) -> str:
        argv = self.argv
        if re.search(r"""["'\\]""", argv[0]):
            # systemd refuses these in the name of a program, though not in its arguments.
            argv = ["/bin/sh", "-c", 'exec "$@"', "sh", *argv]
        # The colon keeps systemd from expanding `$`.
        return "ExecStart=" + " ".join(map(_quoted, [f":{argv[0]}", *argv[1:]]))

    def unit(self) -> str:
        variables = [f"Environment={_quoted(f'{name}={v}')}" for name, v in self.env.items()]
        lines = [
            "# Written by `pdx service install`, which replaces it.",
            "[Unit]",
            "Description=Pandora's Box",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            self.exec_start(),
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


def daemon_argv() -> list[str]:
    return [sys.executable, "-P", "-m", "pdx", "daemon", "run"]


def is_served(env: Mapping[str, str]) -> bool:
    """Whether a daemon with this environment was started by the service."""
    return _ENV_FILE in env


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def env_file(paths: Paths) -> Path:
    """Where a person may keep the keys that the service needs. Only `--keep` writes it."""
    return paths.user / ".env"


def kept_variables(paths: Paths) -> dict[str, str]:
    return _read(env_file(paths))


def left_behind(paths: Paths, shell: Mapping[str, str]) -> list[str]:
    """The variables of this shell that agents may need, and the service will not have."""
    has = {*kept_variables(paths), *_CARRIED}
    needed = (name for name in shell if any(fnmatchcase(name.upper(), each) for each in _NEEDED))
    return sorted(name for name in needed if shell[name] and name not in has)


def advice(paths: Paths, names: list[str]) -> str:
    flags = " ".join(f"--keep {name}" for name in names)
    return (
        f"The service does not have {', '.join(names)} from this shell. To save those that "
        f"agents need in {env_file(paths)}, run: pdx service install {flags}"
    )


def to_keep(shell: Mapping[str, str], patterns: Sequence[str]) -> dict[str, str]:
    """The variables that these names or patterns choose. Refuses any that the file cannot hold."""
    chosen: dict[str, str] = {}
    for pattern in patterns:
        names = [name for name in shell if name.isidentifier() and fnmatchcase(name, pattern)]
        if not names:
            raise Invalid(
                f"--keep takes the name of a variable, and this shell has no "
                f"{pattern.partition('=')[0]!r}. Export it first."
            )
        chosen |= {name: shell[name] for name in names}
    for name, value in chosen.items():
        _line(name, value)
    return chosen


def keep(paths: Paths, variables: Mapping[str, str]) -> None:
    """Save them for the service. The file's other lines stay."""
    file = env_file(paths).resolve()
    others = [line for line in _lines(file) if not variables.keys() & (_parse(line) or {})]
    added = [_line(name, value) for name, value in variables.items()]
    private_dir(file.parent)
    write_atomic(file, "\n".join(["\n".join(others).rstrip(), *added]).lstrip() + "\n")


def _line(name: str, value: str) -> str:
    for quote in ("'", '"', ""):
        line = f"{name}={quote}{value}{quote}"
        if printable(value) == value and "\n" not in value and _parse(line) == {name: value}:
            return line
    raise Invalid(f"{name} cannot be saved as one line of text. Keep it in a file, and name that.")


def own_variables(env: Mapping[str, str]) -> dict[str, str]:
    """For a daemon that the service started: what the person's file adds."""
    return _read(Path(env[_ENV_FILE])) if env.get(_ENV_FILE) else {}


def _read(file: Path) -> dict[str, str]:
    variables: dict[str, str] = {}
    for number, line in enumerate(_lines(file), 1):
        if (found := _parse(line)) is None:
            # The line itself may hold a secret.
            raise ConfigError(f"Line {number} of {file} is not NAME=value. Fix it or remove it.")
        variables |= found
    return variables


def _lines(file: Path) -> Iterable[str]:
    return decode(file.read_bytes(), str(file)).split("\n") if file.exists() else []


def _parse(line: str) -> dict[str, str] | None:
    from dotenv.parser import parse_stream

    variables = {}
    # Values are literal, but dotenv reads escapes. So a NUL stands in for each backslash.
    for name, value, _, error in parse_stream(io.StringIO(line.replace("\\", "\0"))):
        if name is None and not error:
            continue
        if name is None or value is None or not name.isidentifier() or "\0" in line:
            return None
        variables[name] = value.replace("\0", "\\")
    return variables
