from contextlib import suppress
from typing import NotRequired, TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun, Capability, Scope
from pdx.domain.errors import PdxError
from pdx.store import claims
from pdx.store.searching import related
from pdx.store.supervision import endings
from pdx.views import shapes


class Claimed(shapes.TaskState):
    token: int
    capability: str


class Answer(TypedDict):
    task: Claimed
    previous_attempt: NotRequired[endings.PreviousAttempt]
    related: NotRequired[list[related.Pointer]]


def command(scope: Scope, capability: Capability, run: ActingRun = None) -> None:
    """Take the oldest claimable task, and get its fencing token.

    Keep the token: each write to the task needs it. On a retry, `previous_attempt` says how the
    last one ended. `related` points at the most similar earlier work, if there is any. Exits 5 when
    there is nothing to claim.

    Example:
      pithos task claim --scope global --capability triage
    """
    run_id = context.acting_run(run)
    store = context.pithos_store()
    with store.write() as tx:
        task = claims.claim(tx, run_id, scope, capability)
        previous = endings.previous_attempt(tx, task.id)
    answer = Answer(
        task={**shapes.state(task), "token": task.fencing_token, "capability": task.capability}
    )
    if previous:
        answer["previous_attempt"] = previous
    # The claim is made, so no trouble with the index may keep the token from its holder.
    with suppress(PdxError), store.read() as tx:
        if pointers := related.pointers(tx, task):
            answer["related"] = pointers
    output.ok(**answer)
