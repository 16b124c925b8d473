from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.cli.shared.opening import ready_store
from pdx.domain.errors import Invalid
from pdx.domain.text import nearest


class Answer(TypedDict):
    key: str
    limit: float
    still_held: list[str]


def command(
    key: Annotated[
        str, typer.Argument(metavar="KEY", help="A key of [budgets], chain_depth or chain_tasks.")
    ],
    value: Annotated[float, typer.Argument(metavar="VALUE", help="The new limit.")],
    as_json: output.Json = False,
) -> None:
    """Set a budget, and resume the work that it stopped.

    It edits supervisor.toml, so the new limit stays. Only a person may run it.

    Example:
      pdx budget raise day_usd 150
    """
    from pdx.config.edits import set_setting
    from pdx.config.sections.budgets import Budgets
    from pdx.store.graph import caps
    from pdx.store.supervision import budgets

    require_person("change a budget")
    tables = dict.fromkeys(Budgets.model_fields, "budgets")
    tables |= dict.fromkeys(("chain_depth", "chain_tasks"), "limits")
    key = key.replace("-", "_")
    if key not in tables:
        raise Invalid(f"There is no budget {key!r}. {nearest(key, list(tables))}")
    counts = not key.endswith(("usd", "seconds"))
    if not 0 < value < 1e18 or (counts and not value.is_integer()):
        raise Invalid(f"{key} must be a {'whole ' if counts else ''}number above 0, not {value:g}.")
    store, limit = ready_store(), int(value) if value.is_integer() else value
    set_setting(context.paths(), tables[key], key, limit)
    limits = context.config().section(Budgets)
    with store.write() as tx:
        tx.event("budget.set", setting=key, limit=limit)
        for stop in budgets.outgrown(tx, limits):
            budgets.lift(tx, stop)
        caps.settle_raised(tx, context.config().rules)
        left = [stop.describe(limits) for stop in budgets.stops(tx)]
    if as_json:
        output.ok(**Answer(key=key, limit=limit, still_held=left))
    else:
        output.say("\n".join([f"{key} is now {limit:,}.", *(f"Still stopped: {x}." for x in left)]))
