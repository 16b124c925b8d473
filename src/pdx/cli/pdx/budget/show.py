from pdx.cli import context, output
from pdx.cli.pdx import _table
from pdx.cli.pdx._ready import ready_store


def command(as_json: output.Json = False) -> None:
    """Show each budget, and what has reached one.

    Example:
      pdx budget show
    """
    from pdx.config.sections.budgets import Budgets
    from pdx.store import budgets

    limits = context.config().section(Budgets)
    with ready_store().read() as tx:
        held = [
            {
                "setting": hold.setting,
                "reason": hold.describe(limits),
                "command": hold.remedy(limits),
            }
            for hold in budgets.holds(tx)
        ]
    if as_json:
        output.ok(budgets=limits.model_dump(), held=held)
        return
    rows = [[key, budgets.amount(key, limit) if limit else "none"] for key, limit in limits]
    _table.show(["budget", "limit"], rows)
    for hold in held:
        output.say(f"\n{hold['reason']}.\nRaise it with: {hold['command']}")
