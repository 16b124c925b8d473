from importlib.util import find_spec
from typing import Annotated

from typer import Option

from pdx.cli.shared import context
from pdx.domain.errors import UserError


def command(
    local: Annotated[
        bool, Option("--local", help="The client's model is local, and may read local-only work.")
    ] = False,
) -> None:
    """Serve add, status, search and inspect to an MCP client.

    The client starts this command and speaks to it on stdin and stdout. It needs the `mcp` extra,
    and works whether the box is open or closed.

    Example:
      pdx mcp --data-dir ~/.pdx
    """
    if find_spec("mcp") is None:
        raise UserError(
            "`pdx mcp` needs the `mcp` extra, which is not installed. In your checkout of "
            "Pandora's Box, run: make local"
        )
    from pdx.integrations.mcp import serve

    serve(context.paths(), local)
