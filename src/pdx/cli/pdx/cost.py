from dataclasses import asdict
from typing import Annotated, Any

import typer

from pdx.cli.shared import context, output, table
from pdx.cli.shared.opening import ready_store
from pdx.domain.since import parse_since
from pdx.store.records import tasks
from pdx.store.supervision import spending

_GROUPS: dict[str, spending.Column] = {
    "day": "day",
    "role": "role",
    "model": "model",
    "chain": "chain_id",
}
_ROWS = 10


def command(
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="From this day on: today, 7d, 2026-01-31.")
    ] = "30d",
    as_json: output.Json = False,
) -> None:
    """Sum spending by day, chain, role and model.

    The figures are what the harnesses reported. Where one reported none, it is unknown, not zero.

    Example:
      pdx cost --since today
    """
    from pdx.config.sections.budgets import Budgets

    with ready_store().read() as tx:
        day = spending.local_day(parse_since(since, tx.now))
        total = asdict(spending.total_since(tx, day))
        today = asdict(spending.total_since(tx, spending.local_day(tx.now)))
        groups = {
            group: [{group: name, **asdict(spent)} for name, spent in spending.by(tx, column, day)]
            for group, column in _GROUPS.items()
        }
        for chain in groups["chain"]:
            chain["title"] = chain["chain"] and tasks.get(tx, chain["chain"]).title
    limit = context.config().section(Budgets).day_usd
    if as_json:
        by_group = {f"by_{group}": rows for group, rows in groups.items()}
        output.ok(since=day, total=total, today=today, day_usd=limit, **by_group)
        return
    if not total["runs"]:
        output.say(f"No run has spent anything since {day}.")
        return
    so_far = _money(today) if today["runs"] else "nothing"
    output.say(f"Today: {so_far} of ${limit:,.2f}. Since {day}: {_money(total)}.")
    for group, rows in groups.items():
        print()
        table.show(["cost", "tokens", "runs", group], [_row(group, row) for row in rows[:_ROWS]])
        if len(rows) > _ROWS:
            output.say(f"and {len(rows) - _ROWS} more, with --json")
    if unpriced := total["unpriced_runs"]:
        output.say(f"\nRuns that reported no cost: {unpriced:,}. A + marks a sum without them.")


def _row(group: str, row: dict[str, Any]) -> list[str]:
    name = row[group] or ("(no chain)" if group == "chain" else "(not reported)")
    tokens = "unknown" if row["tokens"] is None else f"{row['tokens']:,}"
    return [_money(row), tokens, str(row["runs"]), f"{name}  {row.get('title') or ''}"]


def _money(spent: dict[str, Any]) -> str:
    if spent["usd"] is None:
        return "unknown"
    return f"${spent['usd']:,.2f}{'+' if spent['unpriced_runs'] else ''}"
