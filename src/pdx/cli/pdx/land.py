from typing import Annotated, NotRequired, TypedDict

import typer

from pdx.cli.shared import context, output, unchecked
from pdx.cli.shared.caller import require_person
from pdx.supervisor import presence
from pdx.views.listing import ListedTask, task_shape

_SAID = {
    "released": 'Released "{title}". {id} lands it, with a new check if trunk has moved.',
    "retried": '{id} tries "{title}" again. If the change is at fault, War mends it first.',
    "overruled": 'You overruled Doubt. {id} goes on with "{title}", as she read it.',
    "queued": 'Queued {id} to check "{title}" and land it.',
    "updated": '{id} merges trunk into the pull request of "{title}", checks it and pushes it.',
    "under_way": '{id} already has "{title}" in hand. If it is to be held, it still stops for you.',
}


class Answer(TypedDict):
    tasks: list[ListedTask]
    unchecked: NotRequired[bool]


def command(
    tasks: Annotated[
        list[str], typer.Argument(metavar="TASK...", help="Any task of the work, or its prefix.")
    ],
    commit: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Refuse unless this is still the change that you read."),
    ] = None,
    as_json: output.Json = False,
    overrule: Annotated[
        bool, typer.Option("--overrule", help="Land the version that Doubt has rejected.")
    ] = False,
) -> None:
    """Land held or kept work, or repair a failed landing.

    Only a person may. After a failure Hope tries again, and sends a conflict or a failed check
    to War, whatever `mend` says. An open pull request is brought up to date with trunk, and the
    work of a closed one is offered in another.

    Example:
      pdx land task_amber-fox
    """
    from pdx.workspace.changes import deciding
    from pdx.workspace.land_tasks import title_of

    require_person("land held or kept work")
    store, config = context.store(), context.config()
    done = deciding.land(store, config, tasks, commit, overrule)
    with store.read() as tx:
        answer = Answer(tasks=[task_shape(tx, each.task) for each in done])
        risked = unchecked.repos_of(tx, config, (each.task for each in done))
    if as_json:
        if risked:
            answer["unchecked"] = True
        output.ok(**answer)
        return
    for each in done:
        how = "overruled" if overrule else each.how
        output.say(_SAID[how].format(id=each.task.id, title=title_of(each.task)))
        if each.cancelled:
            output.say(f"It lands as it stands, so this cancelled {', '.join(each.cancelled)}.")
    unchecked.mention(risked)
    if not presence.find(context.paths()):
        output.say("The box is closed, so it waits for: pdx open")
