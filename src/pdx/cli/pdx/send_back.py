from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output, stdin
from pdx.cli.shared.caller import asking_run
from pdx.cli.shared.task_flags import TaskPrefix
from pdx.domain.errors import Invalid
from pdx.supervisor import presence
from pdx.views.listing import ListedTask, task_shape

FREE_TEXT = True


class Answer(TypedDict):
    task: ListedTask
    land: ListedTask


def command(
    task: TaskPrefix,
    comment: Annotated[
        list[str] | None, typer.Argument(metavar="COMMENT", help="What to change.")
    ] = None,
    from_stdin: Annotated[
        bool, typer.Option("--stdin", help="Read the comment from stdin.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Send a change back to War, with a comment.

    War works in the same worktree. Held or kept work is then checked and held for you again. A
    failed landing needs no comment, since War is told why it failed. Nor does a pull request with
    failed CI, a conflict or a review that waits on you.

    Example:
      pdx send-back task_amber-fox "Round half to even, and test it"
    """
    from pdx.workspace.changes import deciding

    store, config = context.store(), context.config()
    if comment and from_stdin:
        raise Invalid("COMMENT and --stdin conflict. Give the comment one way.")
    limit = config.rules.max_body_bytes
    text = stdin.text("the comment", limit) if from_stdin else " ".join(comment or ())
    sent = deciding.send_back(store, config, task, text, asking_run(store, "send work back"))
    if as_json:
        with store.read() as tx:
            output.ok(**Answer(task=task_shape(tx, sent.task), land=task_shape(tx, sent.land)))
        return
    then = "is checked and pushed" if sent.is_proposed else "is checked and lands"
    then = "is checked and held for you" if sent.is_held else then
    output.say(f"Sent back to War as {sent.task.id}. After that it {then}.")
    if not presence.find(context.paths()):
        output.say("The box is closed, so it waits for: pdx open")
