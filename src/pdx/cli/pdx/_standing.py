"""Schedules and monitors that last until they are removed."""

from pdx.cli import context, output
from pdx.cli.pdx._caller import calling_run
from pdx.cli.pdx._ready import ready_store
from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN, Run
from pdx.store import checks
from pdx.store.db import Tx
from pdx.store.timed import Row, Rows
from pdx.supervisor import presence


def author(tx: Tx) -> Run | None:
    """They are a person's, or those of a resident role, which speaks for a person."""
    agent = calling_run(tx)
    if agent and not checks.role(tx, agent.agent).resident:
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
        output.ok(removed=name)
    else:
        output.say(f"Removed the {rows.noun} {name}.")


def mention_a_closed_box() -> None:
    if not presence.find(context.paths()):
        output.say("The box is closed, so it waits for: pdx open")
