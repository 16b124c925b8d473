from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output, table
from pdx.cli.shared.opening import ready_store
from pdx.domain.moments import parse_since
from pdx.store.records import tasks
from pdx.store.supervision import spending
from pdx.store.supervision.spending import SpentShape
from pdx.store.transaction import Tx

_ROWS = 10


class ByDay(SpentShape):
    day: str | None


class ByRole(SpentShape):
    role: str | None


class ByModel(SpentShape):
    model: str | None


class ByChain(SpentShape):
    chain: str | None
    title: str | None


class Answer(TypedDict):
    since: str
    total: SpentShape
    today: SpentShape
    day_usd: float
    by_day: list[ByDay]
    by_role: list[ByRole]
    by_model: list[ByModel]
    by_chain: list[ByChain]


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
        cost = _since(tx, day, context.config().section(Budgets).day_usd)
    if as_json:
        output.ok(**cost)
        return
    total, today, limit = cost["total"], cost["today"], cost["day_usd"]
    if not total["runs"]:
        output.say(f"No run has spent anything since {day}.")
        return
    so_far = _money(today) if today["runs"] else "nothing"
    output.say(f"Today: {so_far} of ${limit:,.2f}. Since {day}: {_money(total)}.")
    groups = {
        "day": [_row(each, each["day"]) for each in cost["by_day"]],
        "role": [_row(each, each["role"]) for each in cost["by_role"]],
        "model": [_row(each, each["model"]) for each in cost["by_model"]],
        "chain": [_row(c, c["chain"] or "(no chain)", c["title"]) for c in cost["by_chain"]],
    }
    for group, rows in groups.items():
        print()
        table.show(["cost", "tokens", "runs", group], rows[:_ROWS])
        if len(rows) > _ROWS:
            output.say(f"and {len(rows) - _ROWS} more, with --json")
    if unpriced := total["unpriced_runs"]:
        output.say(f"\nRuns that reported no cost: {unpriced:,}. A + marks a sum without them.")


def _since(tx: Tx, day: str, day_usd: float) -> Answer:
    def by(column: spending.Column) -> list[tuple[str | None, SpentShape]]:
        return [(name, spent.as_json()) for name, spent in spending.by(tx, column, day)]

    return {
        "since": day,
        "total": spending.total_since(tx, day).as_json(),
        "today": spending.total_since(tx, spending.local_day(tx.now)).as_json(),
        "day_usd": day_usd,
        "by_day": [{"day": name, **spent} for name, spent in by("day")],
        "by_role": [{"role": name, **spent} for name, spent in by("role")],
        "by_model": [{"model": name, **spent} for name, spent in by("model")],
        "by_chain": [
            {"chain": name, **spent, "title": name and tasks.get(tx, name).title}
            for name, spent in by("chain_id")
        ],
    }


def _row(row: SpentShape, name: str | None, title: str | None = None) -> list[str]:
    tokens = "unknown" if row["tokens"] is None else f"{row['tokens']:,}"
    return [_money(row), tokens, str(row["runs"]), f"{name or '(not reported)'}  {title or ''}"]


def _money(spent: SpentShape) -> str:
    if spent["usd"] is None:
        return "unknown"
    return f"${spent['usd']:,.2f}{'+' if spent['unpriced_runs'] else ''}"
