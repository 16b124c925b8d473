"""The tmux session that the daemon runs in. No agent depends on it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pdx.domain.launches import DAEMON_SESSION
from pdx.hosts.local.base import shim_argv, write_spec
from pdx.hosts.tmux import Tmux
from pdx.system import secrets
from pdx.system.files import private_dir
from pdx.system.locks import locked
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for

_OWNER = "daemon"
_SPEC = "daemon.spec"
_HANDOVER_SECONDS = 90


def start(paths: Paths, argv: Sequence[str], env: Mapping[str, str]) -> str:
    """Start the daemon, unless its session still runs one. Returns the session's name."""
    tmux = Tmux(paths, env)
    tmux.require()
    with locked(private_dir(paths.data) / "daemon-session.lock"):
        if (pane := tmux.pane(_OWNER)) and pane.is_alive():
            return pane.session_name
        tmux.remove(_OWNER)
        tmux.forget_server()
        log = stderr_log(paths)
        # The log is evidence about this start, so the last one's words move aside.
        with suppress(FileNotFoundError):
            log.replace(f"{log}.1")
        spec, pipe = paths.data / _SPEC, paths.data / "daemon.secrets"
        with secrets.through_pipe(pipe, env) as plain:
            write_spec(spec, argv, plain, cwd=paths.data, terminal=True, stderr=log)
            try:
                made = tmux.create(
                    DAEMON_SESSION, _OWNER, shim_argv("become", spec), keep_screen=False
                )
            except BaseException:
                spec.unlink(missing_ok=True)
                raise
            wait_for(lambda: not (pipe.exists() and made.is_alive()), _HANDOVER_SECONDS)
        return made.session_name


def name(paths: Paths, env: Mapping[str, str] = os.environ) -> str | None:
    """The session's name, while a process runs in it."""
    pane = Tmux(paths, env).pane(_OWNER)
    return pane.session_name if pane and pane.is_alive() else None


def remove(paths: Paths, env: Mapping[str, str] = os.environ) -> None:
    # A start that never ran has left the environment, model keys and all, in its spec.
    (paths.data / _SPEC).unlink(missing_ok=True)
    Tmux(paths, env).remove(_OWNER)


def stderr_log(paths: Paths) -> Path:
    return paths.data / "daemon.stderr.log"
