import os
import sys

from pdx.cli.framework import light_imports
from pdx.cli.shared.opening import Interval, MaxAfk, overrides, ready_store

HIDDEN = True
# tmux moves a person to this pane when the session that they were in ends.
_SIGN = """\
This is the daemon of Pandora's Box. There is nothing to type here, and Ctrl-C stops it.

  Ctrl-b s   choose a session, such as Pandora's. She starts again if she has exited.
  Ctrl-b d   leave. The work goes on, and `pdx open` brings you back to her.
"""


def command(max_afk: MaxAfk = None, interval_seconds: Interval = None) -> None:
    """Be the daemon. `pdx open` and the service start this.

    Example:
      pdx daemon run
    """
    light_imports.begin()
    from pdx.cli.framework.reference import command_reference
    from pdx.cli.shared import context
    from pdx.config import terminal
    from pdx.daemon import lifecycle, warm_server
    from pdx.daemon.service.definition import is_served, own_variables
    from pdx.hosts import daemon_session
    from pdx.supervisor.box import Box
    from pdx.system.requirements import programs
    from pdx.system.secrets import take_from_environment

    os.environ.update(own_variables(os.environ))
    # A `pdx open` that holds this daemon has just looked.
    if not daemon_session.is_held(context.paths()):
        programs.refuse_old(os.environ, terminal.of_box(context.paths()))
    forked = warm_server.fork()
    # The warm server needs no event loop and no logger, so they come after the fork.
    light_imports.load_structlog()
    from pdx.daemon import main

    if is_served(os.environ):
        # No `pdx open` has looked.
        lifecycle.require_nothing_abandoned(Box.at(context.paths(), os.environ))
    secrets = take_from_environment()
    daemon_session.await_starter(context.paths())
    ready_store().close()
    if "TMUX_PANE" in os.environ and sys.stdout and sys.stdout.isatty():
        print(_SIGN, flush=True)
    asked = overrides(max_afk, interval_seconds)
    main.run(context.paths(), command_reference(), asked, secrets, forked)
