from pdx.cli import context, output
from pdx.cli.pdx._person import require_person
from pdx.cli.pdx._ready import ready_store
from pdx.store import pauses


def command(as_json: output.Json = False) -> None:
    """Launch again after a pause or failed launches.

    It lifts `pdx pause`, stopped launches, a login failure and a rate limit, and gives a task that
    ran out of its run's budget a fresh run. A day's or a chain's budget must be raised instead.

    Example:
      pdx resume
    """
    from pdx.config.sections.budgets import Budgets
    from pdx.store import budgets

    require_person("resume the box")
    limits = context.config().section(Budgets)
    with ready_store().write() as tx:
        lifted = [each.key for each in pauses.active(tx) if not each.key.startswith("budget:")]
        for key in lifted:
            pauses.resume(tx, key)
        for hold in budgets.holds(tx):
            if hold.level == "run":
                budgets.lift(tx, hold)
                lifted.append(hold.key)
        budgets.release_halted(tx)
        left = [
            f"{hold.describe(limits)}. Run: {hold.remedy(limits)}" for hold in budgets.holds(tx)
        ]
    if as_json:
        output.ok(resumed=lifted, still_held=left)
    elif lifted or left:
        output.say("\n".join(["Resumed."] * bool(lifted) + left))
    else:
        output.say("Nothing was paused.")
