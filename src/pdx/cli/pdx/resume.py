from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.cli.shared.opening import ready_store
from pdx.store.supervision import pauses


class Answer(TypedDict):
    resumed: list[str]
    still_held: list[str]


def command(as_json: output.Json = False) -> None:
    """Launch again after a pause or failed launches.

    It lifts `pdx pause`, stopped launches, a login failure and a rate limit, and gives a task that
    ran out of its run's budget a fresh run. A day's or a chain's budget must be raised instead.
    Landings that wait try again at once, and a trunk that failed its check is checked again.

    Example:
      pdx resume
    """
    from pdx.config.sections.budgets import Budgets
    from pdx.store.landing import waits
    from pdx.store.supervision import budgets

    require_person("resume the box")
    limits = context.config().section(Budgets)
    with ready_store().write() as tx:
        lifted = [each.key for each in pauses.unsettled(tx) if not each.key.startswith("budget:")]
        for key in lifted:
            pauses.resume(tx, key)
        for stop in budgets.stops(tx):
            if stop.level == "run":
                budgets.lift(tx, stop)
                lifted.append(stop.key)
        lifted += waits.release_all(tx)
        budgets.release_halted(tx)
        left = [
            f"{stop.describe(limits)}. Run: {stop.remedy(limits)}" for stop in budgets.stops(tx)
        ]
    if as_json:
        output.ok(**Answer(resumed=lifted, still_held=left))
    elif lifted or left:
        output.say("\n".join(["Resumed."] * bool(lifted) + left))
    else:
        output.say("Nothing was paused.")
