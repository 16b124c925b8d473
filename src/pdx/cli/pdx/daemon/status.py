from pdx.cli.shared import context, output
from pdx.cli.shared.opening import ready_store


def command(as_json: output.Json = False) -> None:
    """Print the daemon, its runs, the queue and the caps.

    It prints JSON, with or without --json, and works with the box closed.

    Example:
      pdx daemon status
    """
    from pdx.config.sections.supervisor import Supervision
    from pdx.views.daemon_status import daemon_status

    max_afk = context.config().section(Supervision).max_afk
    with ready_store().read() as tx:
        output.ok(**daemon_status(tx, context.paths(), max_afk))
