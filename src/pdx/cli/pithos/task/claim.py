import os
from contextlib import suppress
from typing import Annotated, NotRequired, TypedDict

from typer import Option

from pdx.cli.pithos.task import _holding as holding
from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun
from pdx.config.harnesses import declared
from pdx.domain.errors import Invalid, PdxError
from pdx.store import claims
from pdx.store.messaging import messages
from pdx.store.messaging.forwarding import Heard
from pdx.store.records import runs, tasks
from pdx.store.searching import related
from pdx.store.supervision import endings
from pdx.store.transaction import Tx
from pdx.views import shapes
from pdx.workspace.changes import heads


class Claimed(shapes.TaskState):
    token: int
    capability: str
    title: str
    body: str


class Answer(TypedDict):
    task: Claimed
    previous_attempt: NotRequired[endings.PreviousAttempt]
    messages: NotRequired[list[Heard]]
    related: NotRequired[list[related.Pointer]]


def command(
    scope: Annotated[
        str | None, Option("--scope", metavar="SCOPE", help="Defaults to the run's own.")
    ] = None,
    capability: Annotated[
        str | None, Option("--capability", metavar="CAP", help="Defaults to the run's own.")
    ] = None,
    run: ActingRun = None,
    wanted: Annotated[
        str | None, Option("--task", metavar="TASK", help="This task, if not the first in line.")
    ] = None,
) -> None:
    """Take the first claimable task, and get its title, body and fencing token.

    A run that the box launched with its task already claimed gets that task. On a retry,
    `previous_attempt` says how the last one ended. `messages` has what the task was told while it
    waited, and `related` points at the most similar earlier work. Exits 5 when there is nothing to
    claim.

    Example:
      pithos task claim --scope global --capability triage
    """
    run_id = context.acting_run(run)
    scope = os.environ.get("PITHOS_SCOPE_ID") if scope is None else scope
    capability = os.environ.get("PITHOS_CAPABILITY") if capability is None else capability
    if scope is None or capability is None:
        raise Invalid(
            "Give --scope and --capability. Only a run that the box launched has its own."
        )
    holding.see_to_clone(run_id, "claim")
    store = context.pithos_store()
    with heads.writing(store) as (tx, look_at_checkout):
        named = wanted and tasks.resolve(tx, wanted).id
        task = claims.claim(tx, run_id, scope, capability, wanted=named)
        body = tasks.body(tx, task.id)
        previous = endings.previous_attempt(tx, task.id)
        told = _deliver(tx, run_id, task.id)
        look_at_checkout(task)
    answer = Answer(
        task={
            **shapes.state(task),
            "token": task.fencing_token,
            "capability": task.capability,
            "title": task.title,
            "body": body,
        }
    )
    if previous:
        answer["previous_attempt"] = previous
    if told:
        answer["messages"] = told
    # The claim is made, so no trouble with the index may keep the token from its holder.
    with suppress(PdxError), store.read() as tx:
        if pointers := related.pointers(tx, task):
            answer["related"] = pointers
    output.ok(**answer)


def _deliver(tx: Tx, run_id: str, task_id: str) -> list[Heard]:
    """A model reads the whole answer. A plain program may know only its inbox, so they stay."""
    if told := messages.waiting_for(tx, task_id):
        run = runs.get(tx, run_id)
        harness = declared().get(run.harness_kind)
        for message in told if harness and harness.reports_activity else ():
            messages.acknowledge(tx, run, message)
    return [Heard(sender=m.sender, text=m.text, created_at=m.created_at) for m in told]
