from typing import TYPE_CHECKING, TypedDict

from pdx.cli.shared import context, output, table
from pdx.cli.shared.opening import ready_store

if TYPE_CHECKING:
    from pdx.views.repos import Repo


class Answer(TypedDict):
    repos: "list[Repo]"


def command(as_json: output.Json = False) -> None:
    """List the repos, each with its check and how work lands there.

    Example:
      pdx repo list
    """
    from pdx.views import repos

    with ready_store().read() as tx:
        found = repos.listing(tx, context.config())
    if as_json:
        output.ok(**Answer(repos=found))
    elif not found:
        output.say("There are no repos yet. To set one up: pdx repo add DIR")
    else:
        table.show(["repo", "lands by", "mend", "check"], [repos.row(each) for each in found])
        if not all(each["checked"] for each in found):
            output.say("\nTo give a repo a check: pdx repo add DIR")
