"""`pdx host attach`: puts the terminal of an SSH login in an interactive run's tmux session."""

import curses
import os
import sys
from contextlib import suppress
from pathlib import Path

from pdx.domain.errors import NotFound, PdxError
from pdx.domain.text import printable
from pdx.hosts.tmux import Tmux
from pdx.system.paths import Paths

_COMMON_TERMINAL = "xterm-256color"


def main(data: str = "", run_id: str = "", status: str = "on", *path: str) -> int:
    """`status` is off under the box's own status line. `path` is the host's setting."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TMUX")}
    env["PATH"] = os.pathsep.join([*map(os.path.expanduser, path), *os.get_exec_path()])
    env["TERM"] = _known_here(env.get("TERM", ""))
    tmux = Tmux(Paths(Path(data), Path(data, "config")), env)
    try:
        if not (data and (pane := tmux.pane(run_id))):
            raise NotFound(f"{run_id} has no session on this host. In the box, see: pdx run list")
        # When it ends the person goes back to the box, and not to some other session here.
        tmux.client.batch(
            ["set-option", "-t", pane.session_id, "detach-on-destroy", "on"],
            ["set-option", "-t", pane.session_id, "status-right", " on #h "],
            ["set-option", "-t", pane.session_id, "status", status],
        )
        tmux.attach(pane.session_name)
    except PdxError as error:
        print(printable(error.message), file=sys.stderr)
    return 1


def _known_here(terminal: str) -> str:
    """tmux refuses one that this machine has no description of, such as kitty's."""
    with suppress(curses.error, OSError):
        curses.setupterm(terminal)
        return terminal
    return _COMMON_TERMINAL
