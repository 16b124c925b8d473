from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import output, table
from pdx.cli.shared.opening import ready_store
from pdx.domain.records import Suggestion
from pdx.views.overview import phrases


class Answer(TypedDict):
    suggestions: list[Suggestion]


def command(
    everything: Annotated[
        bool, Option("--all", help="Also those that were accepted or dismissed.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """List the open suggestions, those that most runs saw first.

    Example:
      pdx suggestion list
    """
    from pdx.store import suggestions

    with ready_store().read() as tx:
        found = suggestions.listing(tx, decided_since=0 if everything else None)
    if as_json:
        output.ok(**Answer(suggestions=found))
    elif not found:
        output.say("No agent has suggested anything." if everything else "No suggestion is open.")
    else:
        headings = ["id", *["status"] * everything, "repo", "by", "title"]
        table.show(headings, [_row(each, everything) for each in found])
        output.say("To read one: pdx show ID. To decide: pdx suggestion accept|dismiss ID")


def _row(each: Suggestion, with_status: bool) -> list[str]:
    repo = phrases.place(each["repo"]).rpartition("/")[2]
    by = each["role"] + f" +{each['seen'] - 1:,}" * (each["seen"] > 1)
    short_id = each["id"].removeprefix("suggestion_")
    return [short_id, *[each["status"]] * with_status, repo, by, each["title"]]
