from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output, stdin
from pdx.cli.shared.caller import calling_run
from pdx.cli.shared.opening import ready_store
from pdx.domain.errors import Invalid, NotFound
from pdx.domain.launches import Launch
from pdx.domain.records import Run, Task
from pdx.store.graph import pieces
from pdx.store.messaging import forwarding, messages
from pdx.store.records import runs, tasks, validation
from pdx.store.supervision import launches
from pdx.store.transaction import Tx
from pdx.supervisor import requests
from pdx.views.shapes import MessageShape, message_shape
from pdx.workspace.land_tasks import LAND


class Answer(TypedDict):
    message: MessageShape
    reader_expected: bool


def command(
    who: Annotated[str, typer.Argument(metavar="WHO", help="A role, a run or a task.")],
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="What to say.")] = None,
    from_stdin: Annotated[bool, typer.Option("--stdin", help="Read the text from stdin.")] = False,
    as_json: output.Json = False,
) -> None:
    """Send an agent a message, and wake it.

    The message is stored, and `pdx status` shows it until the agent has read it. One sent to a
    role goes to whichever of its runs reads first. A queued task reads it when it starts.

    Example:
      pdx tell pandora "Hold the release until Monday."
    """
    if from_stdin == (text is not None):
        raise Invalid("Give the message once: as TEXT, or with --stdin.")
    if text is None:
        text = stdin.text("the message", context.config().rules.max_body_bytes)
    with ready_store().write() as tx:
        target, agent = _listener(tx, who), calling_run(tx)
        name = _role_of(tx, target)
        role = tx.rules.roles.get(name)
        if role and LAND in role.claims:
            raise Invalid(f"{role.name} is a program, and reads no messages. Try: pdx tell pandora")
        sender = f"{agent.agent} ({agent.id})" if agent else "person"
        if not isinstance(target, Run):
            task_id = target.id if isinstance(target, Task) else None
            message = messages.send(tx, role=name, task_id=task_id, sender=sender, text=text)
        elif target.status == "live":
            message = messages.send(tx, run_id=target.id, sender=sender, text=text)
        else:
            raise Invalid(
                f"{target.id} is {target.status}, so it cannot read. "
                f"To tell the next run of its role, run: pdx tell {target.agent} TEXT"
            )
        expected = forwarding.has_reader(tx, message.role)
        readers = [
            launch
            for launch in launches.current(tx)
            if message.run_id in (None, launch.run.id) and launch.run.agent == message.role
        ]
    if as_json:
        output.ok(**Answer(message=message_shape(message), reader_expected=expected))
        return
    if isinstance(target, Task) and message.task_id:
        output.say(f"Stored {message.id} for {target.id}, whose agent reads it when it starts.")
        if target.status != "queued":
            output.say(f"It is {target.status}. To run it again: pdx task replay {target.id}")
        return
    output.say(f"Stored {message.id} for {message.run_id or message.role}.")
    if why := _why_none_wakes(readers):
        output.say(f"Nothing wakes it to read that, since its harness has no hooks. {why}")
    if not expected:
        output.say(
            f"{message.role} has no run and no work, and a message starts none. It waits for "
            "the next run. To start one, queue a task."
        )


def _why_none_wakes(readers: list[Launch]) -> str | None:
    if not (readers and all(launch.in_zellij for launch in readers)):
        return None
    from pdx.config.harnesses import declared

    if any(declared()[launch.run.harness_kind].wakeable for launch in readers):
        return None
    from pdx.hosts.zellij.host import ZellijHost

    return ZellijHost.cannot_type


def _listener(tx: Tx, who: str) -> Run | Task | str:
    """A role's name, a run, or a task that no run holds. A run's prefix comes before a task's."""
    try:
        if not who.startswith("task_"):
            return requests.named(tx, who)
    except NotFound as unknown:
        try:
            tasks.resolve(tx, who)
        except NotFound:
            raise unknown from None
    task = pieces.at_hand(tx, tasks.resolve(tx, who).id)
    if task.status == "cancelled":
        raise pieces.over(tx, task.id)
    return runs.holder(tx, task.id) or task


def _role_of(tx: Tx, target: Run | Task | str) -> str:
    if isinstance(target, Task):
        validation.claimed_by_someone(tx, target.capability)
        return tx.rules.claimants(target.capability)[0].name
    return target.agent if isinstance(target, Run) else target
