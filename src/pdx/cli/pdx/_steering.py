"""What the commands that steer work share."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import output
from pdx.cli.shared.caller import calling_run
from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN
from pdx.domain.roles import PANDORA
from pdx.store.records import runs, tasks
from pdx.store.transaction import Tx
from pdx.views.listing import ListedTask

Tasks = Annotated[
    list[str], typer.Argument(metavar="TASK...", help="Task ids, or their unique prefixes.")
]


class One(TypedDict):
    task: ListedTask


class Several(TypedDict):
    tasks: list[ListedTask]


def listed(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def task_ids(tx: Tx, given: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(tasks.resolve(tx, each).id for each in listed(given)))


def steering_run(tx: Tx, what: str, author_id: str | None = None) -> str:
    """The run that acts, if it may. `what` completes "Only a person or Pandora may ..."."""
    agent = calling_run(tx)
    if agent and agent.agent != PANDORA and agent.id != author_id:
        raise Invalid(
            f"Only a person or Pandora may {what}, and {agent.id} is {agent.agent}. Escalate."
        )
    return runs.live(tx, agent.id).id if agent else SYSTEM_RUN


def answer(verb: str, given: Sequence[str], changed: list[ListedTask], as_json: bool) -> None:
    """The JSON's shape follows from how many ids were given, so a script can rely on it."""
    if not as_json:
        output.say("\n".join(f"{verb} {task['id']}." for task in changed))
    elif len(listed(given)) == 1:
        output.ok(**One(task=changed[0]))
    else:
        output.ok(**Several(tasks=changed))
