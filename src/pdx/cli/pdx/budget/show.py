from typing import TypedDict

from pdx.cli.shared import context, output, table
from pdx.cli.shared.opening import ready_store
from pdx.store.supervision import spending


class Stop(TypedDict):
    setting: str
    reason: str
    command: str


class Answer(TypedDict):
    budgets: dict[str, float | None]
    caps: dict[str, int]
    today: spending.SpentShape
    held: list[Stop]


def command(as_json: output.Json = False) -> None:
    """Show each budget, and what has reached one.

    Example:
      pdx budget show
    """
    from pdx.config.sections.budgets import Budgets
    from pdx.config.sections.limits import Limits
    from pdx.store.graph import caps
    from pdx.store.supervision import budgets

    config = context.config()
    limits = config.section(Budgets)
    chain_caps = {key: getattr(config.section(Limits), key) for key in caps.UNITS}
    with ready_store().read() as tx:
        today = spending.total_for(tx, "day", spending.local_day(tx.now))
        held: list[Stop] = [
            {
                "setting": stop.setting,
                "reason": stop.describe(limits),
                "command": stop.remedy(limits),
            }
            for stop in budgets.stops(tx)
        ]
    if as_json:
        answer = Answer(
            budgets=limits.model_dump(), caps=chain_caps, today=today.as_json(), held=held
        )
        output.ok(**answer)
        return
    rows = [
        [key, budgets.amount(key, limit) if limit else "none"]
        for key, limit in limits
        if config.rules.has_curator or not key.startswith("curator_")
    ]
    rows += [[key, f"{limit:,} {caps.UNITS[key]}"] for key, limit in chain_caps.items()]
    table.show(["budget", "limit"], rows)
    if today.usd is not None:
        output.say(f"\nSpent today: {budgets.amount('usd', today.usd)}. For the details: pdx cost")
    if today.unpriced_runs:
        output.say(
            f"\nNo cost is known for {today.unpriced_runs:,} of today's runs, so no limit in money "
            "counts them. A limit in tokens does, where the harness reports tokens."
        )
    for stop in held:
        output.say(f"\n{stop['reason']}.\nRaise it with: {stop['command']}")
