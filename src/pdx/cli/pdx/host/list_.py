import time
from typing import TYPE_CHECKING, TypedDict

from pdx.cli.shared import context, output, table
from pdx.cli.shared.opening import ready_store
from pdx.supervisor import presence

if TYPE_CHECKING:
    from pdx.views.hosts import ListedHost


class Answer(TypedDict):
    hosts: "list[ListedHost]"


def command(as_json: output.Json = False) -> None:
    """List the hosts, each with its roles, its load and its health.

    The health is what the daemon last saw, so this needs no network. To try a host now, use
    `pdx host check`.

    Example:
      pdx host list
    """
    from pdx.views import hosts

    is_open = presence.find(context.paths()) is not None
    with ready_store().read() as tx:
        found = hosts.listing(tx, context.config(), is_open)
    if as_json:
        output.ok(**Answer(hosts=found))
    elif not found:
        output.say(hosts.NO_HOSTS)
    else:
        table.show(hosts.HEADINGS, [hosts.row(each, time.time()) for each in found])
        for note in hosts.notes(found, is_open):
            output.say(f"\n{note}")
