"""systemd and launchd, behind the few verbs that the box needs."""

import os
import re
import shutil
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path

from pdx.daemon.service.definition import Definition
from pdx.domain.errors import ProcessError
from pdx.hosts.daemon_session import stderr_log
from pdx.system import commands
from pdx.system.files import on_disk, write_atomic
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for

_DEADLINE_SECONDS = 45
# macOS lets a launchd agent into these only once a person has allowed it.
_GUARDED = ("Documents", "Desktop", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")


class Manager(ABC):
    kind: str
    program: tuple[str, ...]
    name: str
    file: Path
    # How a person reads what the daemon said as it died.
    logs: str

    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        self._paths, self._env = paths, env
        self._home = Path(env.get("HOME") or Path.home())
        data = on_disk(paths.data)
        usual = data == on_disk(self._home / ".pdx")
        self._stem = "pdx" if usual else f"pdx-{zlib.crc32(os.fsencode(data)):08x}"

    @abstractmethod
    def render(self, definition: Definition) -> str: ...

    @abstractmethod
    def enable(self) -> None:
        """Have the file that was just written start at each login."""

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def pid(self) -> int | None: ...

    @abstractmethod
    def point_at(self, argv: list[str]) -> bool:
        """Have the file run `argv`, and keep the rest of it. Says whether that changed it."""

    def let_go(self) -> None:
        """After the daemon has been ended by a signal, so that `start` starts one afresh."""
        self.stop()

    def guarded(self, places: Iterable[Path]) -> list[str]:
        """Those of these places that the service may be kept from reading."""
        return []

    def _call(self, *args: str, check: bool = True) -> commands.Finished:
        argv = [*self.program, *args]
        done = commands.run(argv, timeout=_DEADLINE_SECONDS, env=self._env)
        if check and done.status:
            said = (done.stderr or done.stdout).strip() or f"exit status {done.status}"
            raise ProcessError(f"`{' '.join(argv)}` failed: {said.rstrip('.')}.")
        return done


class Systemd(Manager):
    kind = "systemd"
    program = ("systemctl", "--user")

    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        super().__init__(paths, env)
        self.name = f"{self._stem}.service"
        config = Path(env.get("XDG_CONFIG_HOME") or self._home / ".config")
        self.file = config / "systemd" / "user" / self.name
        self.logs = f"journalctl --user -u {self.name}"

    def render(self, definition: Definition) -> str:
        return definition.unit()

    def enable(self) -> None:
        self._call("daemon-reload")
        self._call("enable", self.name)

    def remove(self) -> None:
        self._call("disable", self.name)
        self.file.unlink()
        self._call("daemon-reload")

    def start(self) -> None:
        self._call("start", self.name)

    def stop(self) -> None:
        self._call("stop", self.name)

    def let_go(self) -> None:
        # Not `stop`, which would end the panes of a tmux server that is in this unit.
        if not wait_for(lambda: self.pid() is None, 5, 0.2):
            self.stop()

    def point_at(self, argv: list[str]) -> bool:
        before, line = os.fsdecode(self.file.read_bytes()), Definition(argv, {}).exec_start()
        after = re.sub(r"(?m)^ExecStart=.*$", lambda _: line, before)
        if after != before:
            write_atomic(self.file, after, 0o644)
            self._call("daemon-reload")
        return after != before

    def pid(self) -> int | None:
        return _number(r"MainPID=(\d+)", self._call("show", "-p", "MainPID", self.name).stdout)


class Launchd(Manager):
    kind = "launchd"
    program = ("launchctl",)

    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        super().__init__(paths, env)
        self.name = f"local.{self._stem}"
        self.file = self._home / "Library" / "LaunchAgents" / f"{self.name}.plist"
        self.logs = f"cat {stderr_log(paths)}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.name}"

    def render(self, definition: Definition) -> str:
        return definition.plist(self.name, stderr_log(self._paths))

    def enable(self) -> None:
        self._call("enable", self._target)

    def remove(self) -> None:
        self.file.unlink()

    def start(self) -> None:
        if self._is_loaded():
            self._call("kickstart", self._target)
        else:
            self._call("bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        if not self._is_loaded():
            return
        # It returns before it is done, at times with an error, and a `bootstrap` would then fail.
        done = self._call("bootout", self._target, check=False)
        if not wait_for(lambda: not self._is_loaded(), _DEADLINE_SECONDS, 0.2):
            raise ProcessError(
                f"launchd has not let go of {self.name}. {done.stderr.strip()} "
                f"Run `launchctl bootout {self._target}`, then try again."
            )

    def point_at(self, argv: list[str]) -> bool:
        import plistlib
        from xml.parsers.expat import ExpatError

        try:
            agent = plistlib.loads(self.file.read_bytes())
        except (ValueError, ExpatError):
            raise ProcessError(f"{self.file} is damaged. Run: pdx service install") from None
        if agent.get("ProgramArguments") == argv:
            return False
        write_atomic(self.file, plistlib.dumps({**agent, "ProgramArguments": argv}), 0o644)
        return True

    def guarded(self, places: Iterable[Path]) -> list[str]:
        folders = ["/Volumes", *(on_disk(self._home / name) for name in _GUARDED)]
        found = {Path(on_disk(place)) for place in places}
        return sorted(str(each) for each in found if any(map(each.is_relative_to, folders)))

    def pid(self) -> int | None:
        return _number(r"\bpid = (\d+)", self._call("print", self._target, check=False).stdout)

    def _is_loaded(self) -> bool:
        return self._call("print", self._target, check=False).status == 0


def _number(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return (int(found[1]) or None) if found else None


def find(paths: Paths, env: Mapping[str, str]) -> Manager | None:
    for each in (Launchd, Systemd):
        if shutil.which(each.program[0], path=env.get("PATH", os.defpath)):
            return each(paths, env)
    return None


def installed(paths: Paths, env: Mapping[str, str]) -> Manager | None:
    manager = find(paths, env)
    return manager if manager and manager.file.exists() else None
