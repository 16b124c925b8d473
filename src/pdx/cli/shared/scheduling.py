"""What the commands for schedules, wakeups and monitors share."""

import os
from typing import TYPE_CHECKING, Annotated, TypedDict

from typer import Argument, Option

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import calling_run, linked
from pdx.cli.shared.opening import ready_store
from pdx.domain.errors import Invalid
from pdx.domain.moments import parse_span
from pdx.domain.records import SYSTEM_RUN, Run
from pdx.domain.roles import SYSTEM_ROLE
from pdx.store.records import validation
from pdx.store.scheduling.timetable import Row, Rows, Watch
from pdx.store.transaction import Tx
from pdx.supervisor import presence
from pdx.system import zone

if TYPE_CHECKING:
    from pdx.config.load import Config

Name = Annotated[str, Argument(metavar="NAME", help="Its name.")]
At = Annotated[
    str | None, Option(metavar="TIME", help='Once, at a time such as 17:30 or "2027-03-01 09:00".')
]
Command = Annotated[
    list[str], Argument(metavar="COMMAND", help="The program and its arguments, after `--`.")
]
Every = Annotated[str, Option(metavar="SPAN", help="How often to run it, such as 30s or 5m.")]
Timeout = Annotated[str, Option(metavar="SPAN", help="How long one run may take.")]


class Removed(TypedDict):
    removed: str


def time_zone(given: str | None, matters: bool) -> str:
    name = zone.here() if given is None else zone.named(given)
    if name is None and matters:
        raise Invalid(
            "The local time zone has no name that says when its clocks change. "
            "Set TZ to a name such as Europe/Berlin."
        )
    return name or "UTC"


def watch(
    config: "Config", words: list[str], cwd: str, every: str, timeout: str, agent: Run | None
) -> Watch:
    """A monitor's command, once the gate has passed it."""
    from pdx.scheduling import monitors

    wanted = Watch(
        _for_the_sandbox(words)
        if linked()
        else monitors.argv_of(words, cwd, os.environ.get("PATH")),
        cwd,
        parse_span(every, "--every"),
        parse_span(timeout, "--timeout"),
        agent.agent if agent else SYSTEM_ROLE,
        agent.id if agent else SYSTEM_RUN,
        bool(agent and agent.is_local),
    )
    monitors.check(config, wanted)
    return wanted


def _for_the_sandbox(words: list[str]) -> list[str]:
    """Its program is not looked for, since that would tell the run what lies outside."""
    argv = ["sh", "-c", *words] if len(words) == 1 and len(words[0].split()) > 1 else list(words)
    if "".join(words[0].split()[:1]) in ("pdx", "pithos"):
        raise Invalid(
            "A monitor in the sandbox cannot call the box. To go on when a task is done, queue "
            "work with --after, or use `pithos wakeup add`."
        )
    return argv


def author(tx: Tx) -> Run | None:
    """They are a person's, or those of a resident role, which speaks for a person."""
    agent = calling_run(tx)
    if agent and not validation.role(tx, agent.agent).resident:
        raise Invalid(
            f"{agent.agent} may not change lasting schedules or monitors. To come back to your "
            "own work later, use `pithos wakeup` or `pithos monitor`."
        )
    return agent


def remove(rows: Rows[Row], name: str, as_json: bool) -> None:
    with ready_store().write() as tx:
        agent = author(tx)
        rows.remove(tx, rows.get(tx, name).name, agent.id if agent else SYSTEM_RUN)
    if as_json:
        output.ok(**Removed(removed=name))
    else:
        output.say(f"Removed the {rows.noun} {name}.")


def mention_a_closed_box() -> None:
    if not presence.find(context.paths()):
        output.say("The box is closed, so it waits for: pdx open")
