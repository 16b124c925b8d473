import sys
from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.domain.errors import Invalid


class Answer(TypedDict):
    url: str


def command(
    host: Annotated[
        str, Option(metavar="ADDRESS", help="The loopback address to serve on.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, Option(metavar="N", help="The port. Defaults to the last one, or a free one.")
    ] = None,
    no_open: Annotated[bool, Option("--no-open", help="Do not open a browser.")] = False,
    as_json: output.Json = False,
) -> None:
    """Serve the control centre to your browser.

    It prints its URL first, and serves until Ctrl-C, with the box open or closed. The URL holds
    a token that is new each time. Whoever has it can approve tool calls, so keep it to yourself.

    Example:
      pdx ui --port 8765 --no-open
    """
    from pdx.views.overview.source import Source
    from pdx.web.server import serve

    require_person("open the control centre")
    if port is not None and not 0 <= port <= 65535:
        raise Invalid(f"--port is {port}. Give one from 1 to 65535, or 0 for a free one.")
    source = Source(context.paths(), context.store())
    if source.exists:
        source.store.open()

    def announce(url: str) -> None:
        if as_json:
            output.ok(**Answer(url=url))
        else:
            output.say(url)
        sys.stdout.flush()
        if sys.stderr.isatty():
            print("Serving the control centre. Ctrl-C stops it.", file=sys.stderr)

    serve(source, host, port, announce, browse=not no_open)
