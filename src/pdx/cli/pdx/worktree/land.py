from typing import NotRequired, TypedDict

from pdx.cli.shared import context, output, unchecked
from pdx.cli.shared.caller import require_person
from pdx.cli.shared.opening import ready_store
from pdx.cli.shared.worktree_lookup import Name, find
from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN
from pdx.store.graph import alerts
from pdx.store.records import scopes, validation
from pdx.views.listing import ListedTask, task_shape
from pdx.workspace import land_tasks, work


class Answer(TypedDict):
    task: ListedTask
    unchecked: NotRequired[bool]


def command(name: Name, as_json: output.Json = False) -> None:
    """Have Hope land a worktree that was queued without --land.

    Example:
      pdx worktree land round-cart-totals
    """
    require_person("land a worktree by name")
    with ready_store().write() as tx:
        worktree = find(tx, name)
        for task in land_tasks.land_tasks(tx, worktree.scope_id):
            if task.status not in ("done", "cancelled"):
                raise Invalid(
                    f"{worktree.path.name} already has a land task, {task.id}, which is "
                    f"{task.status}. To see what it needs: pithos task inspect {task.id}"
                )
        about = scopes.get(tx, worktree.scope_id).description or worktree.branch
        queued = work.enqueue(
            tx,
            context.paths(),
            run_id=SYSTEM_RUN,
            origin="person",
            scope_id=worktree.scope_id,
            capability=land_tasks.LAND,
            title=validation.fitted(tx, land_tasks.TITLE_PREFIX + about),
            body=f"Land the commits in {worktree.scope_id}.",
        )
        alerts.settle(tx, f"worktree_missing:{worktree.scope_id}", "its work is to land")
        shape = task_shape(tx, queued.task)
        risked = unchecked.repos_of(tx, context.config(), [queued.task])
    if as_json:
        answer = Answer(task=shape)
        if risked:
            answer["unchecked"] = True
        output.ok(**answer)
    else:
        output.say(f"Queued {queued.task.id} to land {worktree.branch}.")
        unchecked.mention(risked)
