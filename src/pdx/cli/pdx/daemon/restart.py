import os

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person


def command() -> None:
    """Put a new daemon in the place of the one that runs. Agents carry on.

    The new one is of the version that is installed, and has this shell's environment over the old
    one's. It tries again at once whatever kept failing. If that still fails, its alert returns.

    Example:
      pdx daemon restart
    """
    from pdx.daemon import takeover

    require_person("restart the daemon")
    takeover.restart(context.paths(), os.environ)
    output.say("A new daemon runs, and agents carry on. See what still waits with: pdx status")
