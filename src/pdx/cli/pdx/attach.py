import os
from typing import Annotated, NotRequired, TypedDict

import typer

from pdx.cli.shared import context, output, picker, run_control
from pdx.domain.errors import NotFound
from pdx.domain.records import Run
from pdx.domain.roles import PANDORA
from pdx.store.supervision import launches
from pdx.supervisor import requests


class Answer(TypedDict):
    run_id: str
    tmux_session: str
    # Where that session is, if on another machine.
    host: NotRequired[str]


def command(
    who: Annotated[
        str | None,
        typer.Argument(metavar="[WHO]", help="A role, a run or a held task. Defaults to Pandora."),
    ] = None,
    pick: Annotated[bool, typer.Option("--pick", help="Choose from every session.")] = False,
    as_json: output.Json = False,
) -> None:
    """Go to an agent's session, in tmux or Zellij.

    Inside tmux it switches your client. If a role has several sessions, or Pandora has none, you
    pick one. One on an SSH host is reached through your ssh. With --json it names the session and
    stays where it is.

    Example:
      pdx attach
      pdx attach greed
    """
    from pdx.hosts import terminals

    store = context.store()
    with store.read() as tx:
        target = requests.named(tx, who or PANDORA)
        live = [each.run for each in launches.current(tx) if each.run.status == "live"]
    stranded = not (as_json or terminals.can_attach(os.environ))
    if not isinstance(target, Run):
        pick = pick or (stranded and not who)
        theirs = [run for run in live if run.agent == target and not pick]
        if not theirs and (who or not any(map(run_control.is_hitl, live))):
            fix = "Open the box with: pdx open" if target == PANDORA else "See: pdx run list"
            raise NotFound(f"{target} has no live session. {fix}")
        offered = list(filter(run_control.is_hitl, theirs or live)) or theirs[:1]
        alone = theirs and len(offered) == 1
        target = offered[0] if alone else picker.run(store, None, lambda run: run in offered)
    launch = run_control.in_tmux(target)
    if as_json:
        answer = Answer(run_id=target.id, tmux_session=launch.name)
        if launch.remote:
            answer["host"] = launch.remote
        output.ok(**answer)
    else:
        terminals.attach(context.paths(), os.environ, launch)
