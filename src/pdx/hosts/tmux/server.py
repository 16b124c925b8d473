"""libtmux's server, with its sessions, windows and panes, which calls tmux as the box does."""

from collections.abc import Mapping, Sequence
from typing import Any

from libtmux import Server
from libtmux.common import tmux_cmd

from pdx.hosts.tmux.client import Answer, Client


class _Answer(tmux_cmd):
    def __init__(self, argv: list[str], answer: Answer) -> None:
        self.cmd, self.returncode = argv, 0
        self.stdout, self.stderr = answer


class CheckedServer(Server):
    def __init__(self, program: str, socket_path: str | None, env: Mapping[str, str]) -> None:
        super().__init__(socket_path=socket_path, tmux_bin=program)
        self._client = Client(program, socket_path, env)

    @property
    def argv(self) -> list[str]:
        return self._client.argv

    def cmd(self, cmd: str, *args: Any, target: str | int | None = None) -> tmux_cmd:
        where = [] if target is None else ["-t", str(target)]
        return self.batch([cmd, *where, *map(str, args)])

    def batch(self, *steps: Sequence[str]) -> tmux_cmd:
        return _Answer(self._client.words(steps), self._client.batch(*steps))
