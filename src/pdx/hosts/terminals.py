"""Taking a person to an interactive run, in whichever terminal holds it."""

import os
import shutil
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pdx.config import terminal
from pdx.domain.errors import Invalid, ProcessError
from pdx.domain.launches import ZELLIJ, Launch
from pdx.hosts.tmux import Tmux
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.hosts.zellij.sessions import Zellij


def require(paths: Paths, env: Mapping[str, str]) -> None:
    """Refuse if the terminal that the config chooses is not installed."""
    if terminal.of_box(paths) == ZELLIJ:
        _zellij(paths, env).require()
        return
    try:
        Tmux(paths, env).require()
    except ProcessError as error:
        if other := instead_of_tmux(paths, env):
            raise ProcessError(f"{error.message}\n{other}") from None
        raise


def instead_of_tmux(paths: Paths, env: Mapping[str, str]) -> str | None:
    if not shutil.which(ZELLIJ, path=env.get("PATH", os.defpath)):
        return None
    file = paths.user / "supervisor.toml"
    return f'Or use your Zellij: put terminal = "zellij" under [supervisor] in {file}'


def can_attach(env: Mapping[str, str]) -> bool:
    # Inside tmux the client is switched, which takes no terminal of our own.
    return "TMUX" in env or _has_terminal()


def directions(paths: Paths, env: Mapping[str, str], launch: Launch) -> str | None:
    """What a person must do by hand to reach the run, if no command can take them from here."""
    return _zellij(paths, env).directions(launch.run.id) if launch.in_zellij else None


def attach(paths: Paths, env: Mapping[str, str], launch: Launch) -> None:
    """Become a client of its session. Inside the box's tmux server, switch and return."""
    if by_hand := directions(paths, env, launch):
        raise Invalid(by_hand)
    switches = (
        bool(launch.remote) and terminal.of_box(paths) != ZELLIJ and Tmux(paths, env).is_inside
    )
    takes_terminal = launch.in_zellij or (launch.remote and not switches)
    if not (_has_terminal() if takes_terminal else can_attach(env)):
        raise Invalid(
            f"Attaching to {launch.name} needs a terminal. Run this in one, or add --json."
        )
    if launch.remote:
        _attach_far(paths, env, launch, switch=switches)
    elif launch.in_zellij:
        _zellij(paths, env).attach(launch.run.id)
    else:
        Tmux(paths, env).attach(launch.name)


def show(paths: Paths, env: Mapping[str, str], launch: Launch) -> None:
    """Switch the person's client to its session."""
    if launch.remote:
        _show_far(paths, env, launch)
    elif not launch.in_zellij:
        Tmux(paths, env).switch(launch.name)
    elif by_hand := directions(paths, env, launch):
        raise Invalid(by_hand)
    elif _has_terminal() and sys.stdout.isatty():
        _zellij(paths, env).attach(launch.run.id)
    else:
        raise Invalid(_zellij(paths, env).how_to_switch(launch.run.id))


def _show_far(paths: Paths, env: Mapping[str, str], launch: Launch) -> None:
    in_tmux, run_id = terminal.of_box(paths) != ZELLIJ, launch.run.id
    if not (in_tmux or (_has_terminal() and sys.stdout.isatty())):
        raise Invalid(f"{run_id} is on {launch.remote}. In a new pane, run: pdx attach {run_id}")
    _attach_far(paths, env, launch, switch=in_tmux)


def _attach_far(paths: Paths, env: Mapping[str, str], launch: Launch, *, switch: bool) -> None:
    from pdx.hosts.remote import attaching

    (attaching.switch if switch else attaching.become)(paths, env, launch)


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _zellij(paths: Paths, env: Mapping[str, str]) -> "Zellij":
    from pdx.hosts.zellij.sessions import Zellij

    return Zellij(paths, env)
