import os
from typing import Annotated, TypedDict

import typer

from pdx.cli.pdx import _checks
from pdx.cli.shared import context, output


class Answer(TypedDict):
    ok: bool
    checks: list[_checks.Finding]


def command(
    json: output.Json = False,
    prove: Annotated[
        bool,
        typer.Option("--prove", help="Also show that the gate fails closed on each harness."),
    ] = False,
) -> None:
    """Check the set-up, and name the fix for each fault.

    Looks at tmux or Zellij, git, the config, the harnesses, each local model's server, each repo's
    check, each host, API keys, the data dir, the database, the disk and the daemon. Calls no model
    and repairs nothing. Exits 1 if a check fails; a warning does not count.

    --prove runs each harness against a scripted model on this machine, with a scratch HOME and a
    dummy key, so it costs nothing. An allowed call must run, and no other may.

    Example:
      pdx doctor
      pdx doctor --prove
    """
    from pdx.cli.framework.reference import command_reference
    from pdx.daemon.lifecycle import ask
    from pdx.doctor import examine

    paths = context.paths()
    if prove and not json:
        output.say("Trying the gate on each harness, with a scripted model. It takes a moment.\n")

    def answers() -> bool:
        return ask(paths, {"kind": "ping"}) is not None

    checks = list(examine(paths, os.environ, answers, prove, command_reference()))
    failed = _checks.failed(checks)
    if json:
        print(output.json_line(Answer(ok=not failed, checks=_checks.findings(checks))))
    else:
        _checks.show(checks)
        unchecked = any((check.name, check.status) == ("landing", "warn") for check in checks)
        ready = "Ready. But some work lands unchecked." if unchecked else "Ready."
        output.say(f"\n{failed} to fix." if failed else f"\n{ready}")
    if failed:
        raise typer.Exit(1)
