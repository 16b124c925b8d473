from typing import Annotated, TypedDict

from typer import Argument, Option

from pdx.cli.shared import context, output, stdin
from pdx.cli.shared.task_flags import ActingRun


class Answer(TypedDict):
    message_id: str
    posts: int


def command(
    message: Annotated[str, Argument(metavar="MESSAGE", help="Its id, or a unique prefix.")],
    from_stdin: Annotated[bool, Option("--stdin", help="Read the answer from stdin.")] = False,
    attach: Annotated[
        list[str] | None, Option("--attach", metavar="FILE", help="A file of up to 10 MiB.")
    ] = None,
    run: ActingRun = None,
) -> None:
    """Answer a message that came from Discord.

    The answer is stored, and the daemon posts it in the channel that the message came from. Only
    Pandora may answer, as often as she needs. A file that the gate guards is refused.

    Example:
      echo "Queued. The report is attached." | pithos reply message_amber-fox --stdin --attach a.md
    """
    from pdx.integrations.discord.replies import reply

    config, run_id = context.pithos_config(), context.acting_run(run)
    text = stdin.text("the answer", config.rules.max_body_bytes) if from_stdin else ""
    question, posts = reply(context.pithos_store(), config, run_id, message, text, attach or ())
    output.ok(**Answer(message_id=question.message_id, posts=posts))
