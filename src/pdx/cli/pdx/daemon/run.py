import os

from pdx.cli import context
from pdx.cli.pdx._daemon_flags import Interval, MaxAfk, overrides
from pdx.cli.pdx._ready import ready_store

HIDDEN = True


def command(max_afk: MaxAfk = None, interval_seconds: Interval = None) -> None:
    """Be the daemon. `pdx open` and the service start this.

    Example:
      pdx daemon run
    """
    from pdx.cli.reference import command_reference
    from pdx.daemon import main
    from pdx.daemon.service.definition import own_variables

    os.environ.update(own_variables(os.environ))
    ready_store().close()
    main.run(context.paths(), command_reference(), overrides(max_afk, interval_seconds))
