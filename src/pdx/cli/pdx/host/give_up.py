from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.cli.shared.opening import ready_store
from pdx.domain.errors import Invalid
from pdx.store.supervision import launches
from pdx.supervisor import presence


class Answer(TypedDict):
    host: str
    run_ids: list[str]


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The host that does not answer.")],
    as_json: output.Json = False,
) -> None:
    """Do a lost host's work elsewhere, until it answers again.

    Its runs are given up, and their tasks start again on another host that takes them, or else on
    this machine. No attempt is spent. If the host comes back, those runs are ended, and what they
    did is saved on a branch of its own.

    Example: pdx host give-up build
    """
    from pdx.remote import health, places

    require_person("give up a host")
    paths = context.paths()
    with ready_store().read() as tx:
        run_ids = [each.run.id for each in launches.current(tx) if each.remote == name]
    if not run_ids:
        places.named(context.config(), name)
    if presence.find(paths):
        seen = health.read(paths, name)
        if seen.state == "up" and not seen.silent:
            raise Invalid(
                f"The host {name} answers, so nothing there is lost. To end a run, use "
                "`pdx run kill`. To stop using the host, take it out of supervisor.toml."
            )
        run_ids = [each for each in run_ids if each in seen.silent]
    health.set_given_up(paths, name, True)
    if as_json:
        output.ok(**Answer(host=name, run_ids=run_ids))
    else:
        given_up = f" Given up: {', '.join(run_ids)}." if run_ids else ""
        output.say(f"The work of {name} is done elsewhere until it answers again.{given_up}")
