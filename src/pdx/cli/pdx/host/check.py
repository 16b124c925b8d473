import os
import sys
from typing import Annotated, TypedDict

import typer

from pdx.cli.pdx import _checks
from pdx.cli.shared import context, output
from pdx.domain.text import one_line


class Checked(TypedDict):
    name: str
    kind: str
    ok: bool
    checks: list[_checks.Finding]


class Answer(TypedDict):
    ok: bool
    hosts: list[Checked]


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A host. Leave it out to check all.")
    ] = None,
    as_json: output.Json = False,
) -> None:
    """Try a host, and name the fix for all that it lacks.

    Connects as the daemon would, and looks there for pdx, git, bash, the harness and login of each
    role that the host takes, each repo's set-up and check, tmux, the sandbox and free space. On
    Kubernetes it starts a pod, and removes it. Calls no model. Exits 1 if something is missing; a
    warning does not count.

    Example:
      pdx host check build
    """
    from pdx.config.load import load
    from pdx.doctor import hosts
    from pdx.remote import places
    from pdx.views.hosts import NO_HOSTS

    config = load(context.paths())
    chosen = places.configured(config).values() if name is None else [places.named(config, name)]
    told: set[str] = set()

    def waiting(host: str, why: str) -> None:
        if why and not as_json and (line := one_line(f"Waiting for {host}: {why}")) not in told:
            told.add(line)
            print(line, file=sys.stderr)

    checked, failed = [], 0
    for place, checks in hosts.examine(config, list(chosen), os.environ, waiting):
        kind, rows = place.settings.kind, _checks.findings(checks)
        failed += (faults := _checks.failed(checks))
        checked.append(Checked(name=place.name, kind=kind, ok=not faults, checks=rows))
        if not as_json:
            output.say(f"{place.name} ({kind})")
            _checks.show(checks)
            output.say("")
    if as_json:
        print(output.json_line(Answer(ok=not failed, hosts=checked)))
    else:
        output.say(f"{failed} to fix." if failed else "Ready." if checked else NO_HOSTS)
    if failed:
        raise typer.Exit(1)
