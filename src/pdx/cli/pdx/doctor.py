import os
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.domain.text import printable

if TYPE_CHECKING:
    from pdx.doctor.check import Check

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "bold red"}


class Finding(TypedDict):
    name: str
    status: str
    detail: str
    fix: str | None
    ok: bool


class Answer(TypedDict):
    ok: bool
    checks: list[Finding]


def command(
    json: output.Json = False,
    prove: Annotated[
        bool,
        typer.Option("--prove", help="Also show that the gate fails closed on each harness."),
    ] = False,
) -> None:
    """Check the set-up, and name the fix for each fault.

    Looks at tmux or Zellij, git, the config, the harnesses, each repo's check, API keys, the data
    dir, the database, the disk and the daemon. Calls no model and repairs nothing. Exits 1 if a
    check fails; a warning does not count.

    --prove runs each harness against a scripted model on this machine, with a scratch HOME and a
    dummy key, so it costs nothing. An allowed call must run, and no other may.

    Example:
      pdx doctor
      pdx doctor --prove
    """
    from pdx.daemon.lifecycle import ask
    from pdx.doctor import examine

    paths = context.paths()
    if prove and not json:
        output.say("Trying the gate on each harness, with a scripted model. It takes a moment.\n")
    checks = list(
        examine(paths, os.environ, lambda: ask(paths, {"kind": "ping"}) is not None, prove)
    )
    healthy = all(check.status != "fail" for check in checks)
    if json:
        rows = [
            Finding(name=c.name, status=c.status, detail=c.detail, fix=c.fix, ok=c.status != "fail")
            for c in checks
        ]
        print(output.json_line(Answer(ok=healthy, checks=rows)))
    else:
        _show(checks)
    if not healthy:
        raise typer.Exit(1)


def _show(checks: "list[Check]") -> None:
    from rich.text import Text

    console = output.console()
    width = max(len(check.name) for check in checks)
    indent = "\n" + " " * (width + 8)
    for check in checks:
        lines = [*check.detail.splitlines(), *([f"Fix: {check.fix}"] if check.fix else [])]
        status = (f"{check.status:4}", _COLOURS[check.status])
        text = printable(f"  {check.name:{width}}  {indent.join(lines)}")
        # Not wrapped, so that a path or a command can be copied whole.
        console.print(Text.assemble(status, text), soft_wrap=True)
    failed = sum(check.status == "fail" for check in checks)
    unchecked = any((check.name, check.status) == ("landing", "warn") for check in checks)
    ready = "Ready. But some work lands unchecked." if unchecked else "Ready."
    output.say(f"\n{failed} to fix." if failed else f"\n{ready}")
