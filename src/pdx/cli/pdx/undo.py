from typing import NotRequired, TypedDict

from pdx.cli.shared import context, output, unchecked
from pdx.cli.shared.caller import asking_run
from pdx.cli.shared.task_flags import TaskPrefix
from pdx.store.landing import held
from pdx.store.records import tasks
from pdx.supervisor import presence
from pdx.views.listing import ListedTask, task_shape


class Answer(TypedDict):
    # The last of `tasks`: once it is done, all is undone.
    task: ListedTask
    tasks: list[ListedTask]
    unchecked: NotRequired[bool]


def command(task: TaskPrefix, as_json: output.Json = False) -> None:
    """Revert a change that has landed.

    Hope makes the revert herself, with no model, and lands it through the check like any change.
    If the work landed in several parts, she reverts each, the latest first.

    Example:
      pdx undo task_amber-fox
    """
    from pdx.workspace.changes import undoing
    from pdx.workspace.land_tasks import landing_of, title_of

    store, config = context.store(), context.config()
    queued = undoing.undo(store, config, task, asking_run(store, "undo a change"))
    with store.read() as tx:
        shapes = [task_shape(tx, each) for each in queued]
        risked = unchecked.repos_of(tx, config, queued)
        bodies = [tasks.body(tx, each.id) for each in queued]
        unreleased = [
            each.id
            for each in queued
            if held.any_marked(tx, [each.id]) and not landing_of(tx, each).released_commit
        ]
    if as_json:
        answer = Answer(task=shapes[-1], tasks=shapes)
        if risked:
            answer["unchecked"] = True
        output.ok(**answer)
        return
    for each, body in zip(queued, bodies, strict=True):
        output.say(f"Queued {each.id}: {title_of(each)}")
        output.say(f"  {body.rpartition(', in worktree:')[0]}.")
        if each.id in unreleased:
            output.say(f"  Once checked, it waits for you. To read it then: pdx diff {each.id}")
    unchecked.mention(risked)
    if not presence.find(context.paths()):
        output.say("The box is closed, so it waits for: pdx open")
