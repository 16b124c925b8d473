from typing import Annotated, NotRequired, TypedDict

from typer import Argument

from pdx.cli.shared import context, output, unchecked
from pdx.cli.shared.caller import require_person
from pdx.domain.records import Suggestion
from pdx.domain.text import one_line
from pdx.store.records import tasks
from pdx.supervisor import presence
from pdx.views.listing import ListedTask, task_shape


class Answer(TypedDict):
    suggestion: Suggestion
    task: ListedTask
    unchecked: NotRequired[bool]


def command(
    id: Annotated[str, Argument(metavar="ID", help="The suggestion, by id or prefix.")],
    as_json: output.Json = False,
) -> None:
    """Queue triage for a suggestion, in its repo.

    Toil is told that the words are an agent's. Accepting it again queues nothing more.

    Example:
      pdx suggestion accept amber-fox
    """
    from pdx.store import suggestions

    require_person("accept a suggestion")
    with context.store().write() as tx:
        before = suggestions.resolve(tx, id)
        accepted = suggestions.accept(tx, before["id"])
        queued = tasks.get(tx, accepted["accepted_task_id"] or "")
        answer = Answer(suggestion=accepted, task=task_shape(tx, queued))
        risked = unchecked.repos_of(tx, context.config(), [queued])
    if as_json:
        if risked:
            answer["unchecked"] = True
        output.ok(**answer)
    elif before["status"] == "accepted":
        output.say(f"It was already accepted, as {queued.id}, which is {queued.status}.")
    else:
        output.say(f"Accepted: {one_line(queued.title, 100)}")
        output.say(f"Queued {queued.id} for triage in {queued.scope_id}.")
        unchecked.mention(risked)
        if not presence.find(context.paths()):
            output.say("The box is closed, so it waits for: pdx open")
