"""One far side: its data dir, its environment, and the runs that it looks after."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.far_side.relay import Relay
    from pdx.hosts.protocol import Host
    from pdx.remote.stream import Stream


class Side:
    stream: "Stream"

    def __init__(self, paths: Paths, is_sandbox: bool) -> None:
        self.paths, self.is_sandbox = paths, is_sandbox
        self.env = dict(os.environ)
        # Only the far side that the box follows has one.
        self.relay: Relay | None = None
        # Called once the stream is lost.
        self.at_exit: list[Callable[[], None]] = []

    @cached_property
    def hosts(self) -> "Mapping[str, Host]":
        from pdx.hosts.process.host import ProcessHost
        from pdx.hosts.tmux.host import TmuxHost

        return {"afk": ProcessHost(self.paths, self.env), "hitl": TmuxHost(self.paths, self.env)}
