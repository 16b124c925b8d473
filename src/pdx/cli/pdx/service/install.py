import os
from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.cli.shared.opening import initialise
from pdx.domain.errors import ProcessError


class Answer(TypedDict):
    manager: str
    name: str
    file: str
    lacks: list[str]
    guarded: list[str]


def command(
    as_json: output.Json = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Save this shell's variable for the service. Repeat it, or use *."
        ),
    ] = None,
) -> None:
    """Start the box at login, and again after a crash.

    Writes a systemd user unit or a launchd agent with this shell's PATH and directories, and
    none of its secrets. It names the variables that agents would miss, and --keep saves them in
    .env in the user dir. The service takes over at once, and running agents carry on. Run this
    again after a change to PATH.

    Example:
      pdx service install
      pdx service install --keep GH_TOKEN --keep 'AWS_*'
    """
    from pdx.daemon import lifecycle, takeover
    from pdx.daemon.service import definition, setup
    from pdx.hosts import terminals
    from pdx.supervisor import presence
    from pdx.supervisor.box import Box

    require_person("install the service")
    paths = context.paths()
    box = Box.at(paths, os.environ)
    manager = setup.require_manager(box)
    terminals.require(paths, box.env)
    if not presence.find(paths):
        lifecycle.require_nothing_abandoned(box)
    lifecycle.check_ready_to_open(box)
    wanted = definition.Definition.of(paths, box.env)
    kept = definition.to_keep(box.env, keep or [])
    missing = [name for name in definition.left_behind(paths, box.env) if name not in kept]
    with lifecycle.turn(paths):
        if old := takeover.due(paths, if_stuck=False):
            takeover.take_over(box, old, {}, box.env)
        initialise()
        if kept:
            definition.keep(paths, kept)
        guarded = setup.guarded_folders(box, manager)
        try:
            setup.install(box, manager, wanted)
        except ProcessError as error:
            why = f"\n{setup.guarded_advice(guarded)}" if guarded else ""
            raise ProcessError(error.message + why) from None
    if as_json:
        answer = Answer(
            manager=manager.kind,
            name=manager.name,
            file=str(manager.file),
            lacks=missing,
            guarded=guarded,
        )
        output.ok(**answer)
        return
    output.say(f"Installed {manager.file}\nThe box is open. Reach Pandora with: pdx attach")
    if kept:
        output.say(f"Saved {', '.join(sorted(kept))} in {definition.env_file(paths)}")
    if missing:
        output.say(f"\n{definition.advice(paths, missing)}")
    if manager.kind == "systemd":
        output.say("\nTo keep it running while you are logged out: loginctl enable-linger")
    else:
        output.say(f"\n{setup.guarded_advice(guarded)}")
