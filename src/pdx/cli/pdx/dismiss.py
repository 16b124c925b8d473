from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.domain.text import one_line
from pdx.store import alert_answers
from pdx.views.listing import ListedTask, task_shape


class Answer(TypedDict):
    dismissed: list[ListedTask]


def command(
    ids: Annotated[
        list[str], typer.Argument(metavar="ID...", help="Repair Alerts, by id or prefix.")
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")] = "",
    as_json: output.Json = False,
) -> None:
    """Put Repair Alerts away, and repair nothing.

    What each is about stays as it is, and a pause or a budget stop still waits on you. To be rid
    of broken work too, use `pdx task drop`. If one id is refused, none is dismissed.

    Example:
      pdx dismiss amber-fox quiet-owl
    """
    require_person("dismiss an alert")
    with context.store().write() as tx:
        wanted = dict.fromkeys(alert_answers.open_alert(tx, each).id for each in ids)
        dismissed = [task_shape(tx, alert_answers.dismiss(tx, each, reason)) for each in wanted]
    if as_json:
        output.ok(**Answer(dismissed=dismissed))
        return
    for alert in dismissed:
        output.say(f"Dismissed {alert['id']}: {one_line(alert['title'], 100)}")
