"""Which host serves which mode."""

from collections.abc import Mapping

from pdx.domain.roles import Mode
from pdx.hosts.process import ProcessHost
from pdx.hosts.protocol import Host
from pdx.hosts.terminal import TmuxHost
from pdx.system.paths import Paths


def hosts(paths: Paths, env: Mapping[str, str]) -> Mapping[Mode, Host]:
    return {"afk": ProcessHost(paths, env), "hitl": TmuxHost(paths, env)}
