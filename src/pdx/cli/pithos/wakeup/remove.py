from pdx.cli import context, output, timed
from pdx.cli.pithos._flags import ActingRun
from pdx.inlets import wakeups
from pdx.store import runs
from pdx.store.timed import SCHEDULES


def command(name: timed.Name, run: ActingRun = None) -> None:
    """Remove a wakeup of your chain.

    Example:
      pithos wakeup remove wakeup_amber-otter-quill
    """
    with context.pithos_store().write() as tx:
        wakeups.remove_own(tx, SCHEDULES, name, runs.live(tx, context.acting_run(run)))
    output.ok(removed=name)
