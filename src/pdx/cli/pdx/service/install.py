import os
from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.cli.shared.opening import initialise


class Answer(TypedDict):
    manager: str
    name: str
    file: str
    lacks: list[str]


def command(as_json: output.Json = False) -> None:
    """Start the box at login, and again after a crash.

    Writes a systemd user unit or a launchd agent with this shell's PATH and directories, and
    none of its secrets. The service takes over at once, and running agents carry on. Run this
    again after a change to PATH.

    Example:
      pdx service install
    """
    from pdx.daemon import lifecycle
    from pdx.daemon.service import definition, setup
    from pdx.hosts.tmux import Tmux
    from pdx.supervisor.box import Box

    require_person("install the service")
    paths = context.paths()
    box = Box.at(paths, os.environ)
    manager = setup.require_manager(box)
    Tmux(paths, box.env).require()
    lifecycle.check_ready_to_open(box)
    wanted = definition.Definition.of(paths, box.env)
    missing = definition.left_behind(paths, box.env)
    with lifecycle.turn(paths):
        initialise()
        setup.install(box, manager, wanted)
    if as_json:
        answer = Answer(
            manager=manager.kind, name=manager.name, file=str(manager.file), lacks=missing
        )
        output.ok(**answer)
        return
    output.say(f"Installed {manager.file}\nThe box is open. Reach Pandora with: pdx attach")
    if missing:
        output.say(f"\n{definition.advice(paths, missing)}")
    if manager.kind == "systemd":
        output.say("\nTo keep it running while you are logged out: loginctl enable-linger")
