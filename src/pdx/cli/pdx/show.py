from typing import Annotated

import typer

from pdx.cli.pdx.approvals import card
from pdx.cli.shared import context, output
from pdx.store.supervision import approvals
from pdx.views import anything
from pdx.views.markdown.anything import of_other, of_task


def command(
    id: Annotated[str, typer.Argument(metavar="ID", help="Any id, or a unique prefix of one.")],
    as_json: output.Json = False,
) -> None:
    """Print anything by its id, whole.

    That is a task, an alert, a question, an approval, a run, an artifact, a message, an event, a
    suggestion, a proposal, a schedule or a monitor.

    Example:
      pdx show task_amber-fox
    """
    with context.store().read() as tx:
        shown = anything.show(tx, id, context.paths())
        if as_json:
            text = None
        elif "task" in shown:
            text = of_task(shown)
        elif shown["kind"] == "approval":
            text = card(tx, approvals.get(tx, shown["approval"]["id"]), whole=True)
        elif shown["kind"] == "proposal":
            from pdx.cli.pdx.proposal._shared import print_whole

            print_whole(shown["proposal"])
            return
        else:
            text = of_other(shown)
    if text is None:
        output.ok(**shown)
    else:
        output.markdown(text)
