import os
from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.domain.errors import UserError


class Answer(TypedDict):
    sent: list[str]


def command(as_json: output.Json = False) -> None:
    """Send a test notification to each apprise URL.

    The URLs are those in `notify.urls_file`, or else in PDX_NOTIFY_URLS. None is ever printed.

    Example:
      pdx notify test
    """
    from pdx.config.load import load
    from pdx.config.secrets import notify_urls
    from pdx.daemon.service import definition, managers
    from pdx.integrations.notify import destinations

    paths, env = context.paths(), dict(os.environ)
    if managers.installed(paths, env):
        env |= definition.kept_variables(paths)
    places = destinations(notify_urls(load(paths), env))
    said = "This is a test. You will hear here when something waits on you."
    failed = [
        f"{place}: {cause}." for place in places if (cause := place.send("Pandora's Box", said))
    ]
    if failed:
        raise UserError(
            f"{len(failed)} of {len(places)} failed. {' '.join(failed)} "
            "Check the spelling against apprise's list of services, and the network."
        )
    if as_json:
        output.ok(**Answer(sent=[str(place) for place in places]))
    else:
        output.say(f"Sent to {', '.join(map(str, places))}.")
