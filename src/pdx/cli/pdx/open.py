import os
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from pdx.cli.framework import light_imports
from pdx.cli.shared import output
from pdx.cli.shared.opening import Clean, Interval, MaxAfk, Nuke, initialise, overrides
from pdx.domain.errors import PandoraAwaited, PandoraStartupFailed
from pdx.domain.text import printable
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.domain.launches import Launch
    from pdx.supervisor.box import Box


class Answer(TypedDict):
    open: bool
    daemon_pid: int | None
    tmux_session: str


def command(
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Return once the box is ready.")
    ] = False,
    max_afk: MaxAfk = None,
    interval_seconds: Interval = None,
    clean: Clean = False,
    nuke: Nuke = False,
    as_json: output.Json = False,
) -> None:
    """Open the box and talk to Pandora.

    Starts the daemon, adopts any agents that are still running, and attaches to Pandora's session.
    If the box is open already, it just attaches. Leave with Ctrl-b d, or Ctrl-o d in Zellij; work
    goes on. A daemon that is stuck, or of an older version, is replaced, and the agents carry on.

    Example:
      pdx open
      pdx open --detach --max-afk 8
    """
    light_imports.begin()
    from pdx.daemon import opening
    from pdx.hosts import terminals
    from pdx.system.locks import is_locked

    paths, asked = Paths.from_env(os.environ), overrides(max_afk, interval_seconds)
    flags = opening.as_flags(asked)
    terminals.require(paths, os.environ)
    if not is_locked(paths.lock):
        opening.check_machine(paths, os.environ)
    with opening.turn(paths):
        early = nullcontext() if clean or nuke else opening.head_start(paths, flags, os.environ)
        with early as held:
            box = _box(paths)
            was_open, had_agents = _make_ready(box, asked, held, clean, nuke)
        pandora = _start(box, flags, was_open, had_agents)
    from pdx.supervisor import presence

    daemon = presence.find(paths)
    if daemon and any(daemon.overrides.get(name) != value for name, value in asked.items()):
        print("The box was open already, so it keeps its settings.", file=sys.stderr)
    if as_json:
        pid = daemon.pid if daemon else None
        output.ok(**Answer(open=True, daemon_pid=pid, tmux_session=pandora.name))
    elif detach or not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        output.say(f"The box is open. Pandora is in {pandora.name}; reach her with: pdx attach")
    elif by_hand := terminals.directions(paths, os.environ, pandora):
        output.say(f"The box is open. {by_hand}")
    else:
        box.store.close()
        terminals.attach(paths, os.environ, pandora)


def _box(paths: Paths) -> "Box":
    from pdx.cli.shared import context
    from pdx.hosts.registry import hosts
    from pdx.supervisor.box import Box

    # Not `Box.at`: opening writes no log, so it need not load the logger.
    return Box(paths, context.store(), hosts(paths, os.environ), dict(os.environ), {}, {})


def _make_ready(
    box: "Box", asked: dict[str, float], held: int | None, clean: bool, nuke: bool
) -> tuple[bool, bool]:
    """Says whether the box was open, and whether agents are running."""
    from pdx.daemon import lifecycle
    from pdx.hosts import box_processes
    from pdx.supervisor import presence

    if not presence.find(box.paths):
        unlocked = lifecycle.require_nothing_abandoned(box, held).daemons
        lifecycle.check_config(box)
        box_processes.stop_daemons(unlocked)
    elif not (clean or nuke):
        _replace_daemon(box, asked)
    was_open = lifecycle.is_open(box.paths)
    if clean or nuke or not was_open:
        initialise(clean, nuke)
    return was_open, lifecycle.give_pandora_another_try(box)


def _replace_daemon(box: "Box", asked: dict[str, float]) -> None:
    from pdx.daemon import takeover

    if old := takeover.due(box.paths):
        why = old.trouble["cause"] if old.trouble else "The daemon's files have been replaced."
        print(f"{printable(why)} Starting a new one. Agents carry on.", file=sys.stderr)
        takeover.take_over(box, old, asked, box.env)


def _start(box: "Box", flags: list[str], was_open: bool, had_agents: bool) -> "Launch":
    from pdx.daemon import lifecycle
    from pdx.daemon.service import setup

    if not was_open:
        setup.start_daemon(box, flags)
    try:
        return lifecycle.wait_for_pandora(box)
    except PandoraStartupFailed as error:
        # Agents from before this call are at work, and they need their supervisor.
        if not (was_open or had_agents or isinstance(error, PandoraAwaited)):
            lifecycle.close(box)
        raise
