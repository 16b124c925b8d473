"""Which hosts there are, and which one a launch goes to."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from pdx.domain.errors import ProcessError
from pdx.domain.launches import Launch
from pdx.domain.records import Scope
from pdx.domain.roles import Mode
from pdx.hosts.protocol import Host, HostKind
from pdx.system.paths import Paths
from pdx.system.subpackages import with_module

if TYPE_CHECKING:
    from pdx.config.load import Config


class Hosts(dict[str, Host]):
    """Every host by name. A mode as the key gives the default host of that mode."""

    def __missing__(self, key: str) -> Host:
        if name := _defaults().get(key):
            return self[name]
        raise ProcessError(
            f"This installation has no host {key!r}. Use the one that launched runs there."
        )

    def of(self, launch: Launch) -> Host:
        return self[launch.host or launch.run.mode]


def hosts(paths: Paths, env: Mapping[str, str]) -> Hosts:
    return Hosts({name: kind.make(paths, env) for name, kind in _kinds().items()})


def choose(config: "Config", role: str, mode: Mode, scope: Scope) -> str:
    """The first host by name that serves the mode and takes this launch, or else the default."""
    for name, kind in _kinds().items():
        if mode in kind.modes and kind.takes and kind.takes(config, role, scope):
            return name
    return _defaults()[mode]


@cache
def _kinds() -> Mapping[str, HostKind]:
    return {
        name: import_module(module).KIND for name, module in with_module("hosts", "host").items()
    }


@cache
def _defaults() -> Mapping[str, str]:
    return {mode: name for name, kind in _kinds().items() if not kind.takes for mode in kind.modes}
