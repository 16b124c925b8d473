import json
from typing import Annotated

from typer import Argument, Option

from pdx.cli.framework import readers
from pdx.cli.shared import context, output, stdin
from pdx.cli.shared.opening import ready_store
from pdx.domain.errors import Invalid
from pdx.intake import events
from pdx.store.records import validation


def command(
    title: Annotated[
        str | None, Argument(metavar="TITLE", help="What happened, in a line.")
    ] = None,
    named_title: Annotated[
        str | None, Option("--title", metavar="TEXT", help="The same as TITLE.")
    ] = None,
    body: Annotated[
        str | None, Option(metavar="TEXT", help="The details. Defaults to the title.")
    ] = None,
    from_stdin: Annotated[bool, Option("--stdin", help="Read the body from stdin.")] = False,
    key: Annotated[
        str | None, Option(metavar="TEXT", help="A key that was sent before queues nothing.")
    ] = None,
    as_json: output.Json = False,
) -> None:
    """Send an event for Envy to read.

    For a shell, a git hook or cron. With the box closed, it waits for the next `pdx open`.

    Example:
      pdx intake "The nightly build failed" --body "See the log on the build machine."
      git show --stat | pdx intake "New commit" --stdin --key "$(git rev-parse HEAD)"
    """
    from pdx.config.sections.limits import Limits

    if (title is None) == (named_title is None):
        raise Invalid('Give the event one title, as in: pdx intake "The build failed"')
    title = title or named_title or ""
    validation.filled("title", title)
    if key is not None:
        validation.filled("text of --key", key)
    limit = context.config().section(Limits).intake_bytes
    details = stdin.body(body, from_stdin, limit, "limits.intake_bytes")
    event = {"title": title, "body": details or title, "key": key}
    if len(json.dumps(event, ensure_ascii=False).encode(errors="replace")) > limit:
        raise Invalid(
            f"The event is over the limit of {limit:,} bytes. "
            "Shorten it, or raise limits.intake_bytes in supervisor.toml."
        )
    store, here, run_id = ready_store(), context.directory(), readers.reader()
    answer = events.accept(store, context.config(), event, sent_from=here, run_id=run_id)
    if as_json:
        output.ok(**answer)
    elif answer["enqueued"]:
        output.say(f"Queued {answer['task_id']} for intake.")
    else:
        output.say(f"This key was sent before, as {answer['task_id']}. Nothing was queued.")
