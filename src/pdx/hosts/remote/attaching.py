"""Taking a person to an interactive run on an SSH host."""

import os
import shutil
import sys
from collections.abc import Mapping
from typing import NoReturn

from pdx.config.load import effective
from pdx.domain.errors import NotFound, PdxError, ProcessError
from pdx.domain.launches import Launch
from pdx.hosts.tmux import Tmux
from pdx.remote import places, record
from pdx.remote.ssh import Ssh
from pdx.system.paths import Paths

# Or a terminal whose link is lost would hang for hours.
_OPTIONS = ("ConnectTimeout=30", "ServerAliveInterval=15", "LogLevel=ERROR")
# What ssh needs of the caller's, and a tmux server may lack.
_PASSED = ("PATH", "SSH_AUTH_SOCK", "KRB5CCNAME")
# The session goes with its program, and would take ssh's complaint with it.
_WAITS_ON_FAILURE = '"$@" || { printf "Press Enter to close this. "; read -r _; }'


def become(paths: Paths, env: Mapping[str, str], launch: Launch) -> NoReturn:
    """Give this terminal to ssh."""
    argv = _argv(paths, env, launch, status="on")
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(argv[0], argv, env)


def switch(paths: Paths, env: Mapping[str, str], launch: Launch) -> None:
    """Through a session of the box's own that holds the ssh, so that the usual keys lead back."""
    tmux, owner = Tmux(paths, env), f"window-on-{launch.run.id}"
    passed = [f"{name}={env[name]}" for name in _PASSED if name in env]
    ssh = ["env", *passed, *_argv(paths, env, launch, status="off")]
    earlier = tmux.pane(owner)
    argv = ["/bin/sh", "-c", _WAITS_ON_FAILURE, "sh", *ssh]
    pane = earlier or tmux.create(launch.name, owner, argv, keep_screen=False)
    try:
        tmux.switch(pane.session_name)
    except PdxError:
        if not earlier:
            tmux.remove(owner)
        raise


def _argv(paths: Paths, env: Mapping[str, str], launch: Launch, *, status: str) -> list[str]:
    run_id = launch.run.id
    remote = record.read(paths.run_files(run_id))
    if not (remote and remote.started):
        raise NotFound(f"{run_id} is still starting on {launch.remote}. Try again in a moment.")
    # Config may have a newer way to the same place.
    now = places.configured(effective(paths)).get(remote.place.name)
    place = now if now and now.key == remote.place.key else remote.place
    words = ("host", "attach", remote.far_data, run_id, status, *place.settings.path)
    program, *rest = Ssh(place, env).argv(*words, options=_OPTIONS, terminal=True)
    if not (found := shutil.which(program, path=env.get("PATH"))):
        raise ProcessError(f"ssh is not on PATH, and {run_id} is on {place.name}. Install it.")
    return [os.path.abspath(found), *rest]
