from typing import Annotated, TypedDict

from typer import Argument, Option

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.domain.records import Suggestion
from pdx.domain.text import one_line


class Answer(TypedDict):
    suggestions: list[Suggestion]


def command(
    ids: Annotated[list[str], Argument(metavar="ID...", help="Suggestions, by id or prefix.")],
    reason: Annotated[
        str, Option(metavar="TEXT", help="What an agent is told if it suggests the same again.")
    ] = "",
    as_json: output.Json = False,
) -> None:
    """Put suggestions away for good.

    A repeat does not bring one back. If one id is refused, none is dismissed.

    Example:
      pdx suggestion dismiss amber-fox --reason "That module is about to go."
    """
    from pdx.store import suggestions

    require_person("dismiss a suggestion")
    with context.store().write() as tx:
        wanted = dict.fromkeys(suggestions.resolve(tx, each)["id"] for each in ids)
        dismissed = [suggestions.dismiss(tx, each, reason) for each in wanted]
    if as_json:
        output.ok(**Answer(suggestions=dismissed))
        return
    for each in dismissed:
        output.say(f"Dismissed: {one_line(each['title'], 100)}")
