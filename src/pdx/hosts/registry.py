"""Which hosts there are, and which one a launch goes to."""

import threading
from collections.abc import Mapping
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from pdx.config import terminal
from pdx.domain.errors import ProcessError
from pdx.domain.launches import IN_SANDBOX, ZELLIJ, remote_of
from pdx.domain.records import Scope
from pdx.domain.roles import Mode
from pdx.hosts.protocol import Host, HostKind
from pdx.system.paths import Paths
from pdx.system.subpackages import with_module

if TYPE_CHECKING:
    from pdx.config.load import Config
    from pdx.hosts.remote.runs import RemoteRuns as RemoteRuns


class Made(dict[str, Host]):
    """The hosts of one box. Zellij, and that of other machines, load only when asked for."""

    def __init__(self, local: Mapping[str, Host], paths: Paths, env: Mapping[str, str]) -> None:
        super().__init__(local)
        self._paths, self._env = paths, env
        self._making = threading.Lock()
        self.remote_if_made: RemoteRuns | None = None

    @cached_property
    def zellij(self) -> Host:
        from pdx.hosts.zellij.host import ZellijHost

        return ZellijHost(self._paths, self._env)

    def remote(self) -> "RemoteRuns":
        with self._making:
            if self.remote_if_made is None:
                from pdx.hosts.remote.runs import RemoteRuns

                self.remote_if_made = RemoteRuns(self._paths, self._env)
            return self.remote_if_made


def hosts(paths: Paths, env: Mapping[str, str]) -> Made:
    """The default host of each mode under that mode, and every other host under its name."""
    made = {name: kind.make(paths, env) for name, kind in _kinds().items()}
    others = {name: host for name, host in made.items() if name not in _defaults().values()}
    return Made({mode: made[name] for mode, name in _defaults().items()} | others, paths, env)


def find(among: Mapping[str, Host], name: str | None, mode: Mode) -> Host:
    """The host that a launch recorded, or the default of its mode if it recorded none."""
    if remote_of(name) and isinstance(among, Made):
        return among.remote()
    name = name and name.removesuffix(IN_SANDBOX)
    if name == ZELLIJ and isinstance(among, Made):
        return among.zellij
    modes = [each for each, default in _defaults().items() if default == name]
    for key in [name, *modes] if name else [mode]:
        if key in among:
            return among[key]
    raise ProcessError(
        f"This installation has no host {name or mode!r}. Use the one that launched runs there."
    )


def choose(config: "Config", role: str, mode: Mode, scope: Scope) -> str:
    """The first host by name that serves the mode and takes this launch, or else the default."""
    for name, kind in _kinds().items():
        if mode in kind.modes and kind.takes and kind.takes(config, role, scope):
            return name
    return ZELLIJ if mode == "hitl" and terminal.chosen(config) == ZELLIJ else _defaults()[mode]


@cache
def _kinds() -> Mapping[str, HostKind]:
    listed = with_module("hosts", "host")
    return {name: import_module(module).KIND for name, module in listed.items() if name != ZELLIJ}


@cache
def _defaults() -> Mapping[str, str]:
    return {mode: name for name, kind in _kinds().items() if not kind.takes for mode in kind.modes}
