"""Tokens and money, as the harnesses report them."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from pdx.domain.launches import Launch
from pdx.store.transaction import Tx

Column = Literal["run_id", "day", "model", "role", "chain_id"]
COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd")
_SUMS = """
    round(sum(cost_usd), 6) AS usd,
    sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens) AS tokens,
    count(DISTINCT run_id) AS runs,
    count(DISTINCT run_id) - count(DISTINCT CASE WHEN cost_usd IS NOT NULL THEN run_id END)
        AS unpriced_runs
"""


class SpentShape(TypedDict):
    usd: float | None
    tokens: int | None
    runs: int
    unpriced_runs: int


@dataclass(frozen=True)
class Spent:
    """None is unknown: no harness reported it."""

    usd: float | None
    tokens: int | None
    runs: int
    # Runs that reported no cost, and so are missing from `usd`.
    unpriced_runs: int

    def as_json(self) -> SpentShape:
        return {
            "usd": self.usd,
            "tokens": self.tokens,
            "runs": self.runs,
            "unpriced_runs": self.unpriced_runs,
        }


def local_day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def chain_of(tx: Tx, launch: Launch) -> str | None:
    """A resident role's session serves every chain, so it is charged to none."""
    role = tx.rules.roles.get(launch.run.agent)
    if role and role.resident:
        return None
    task_id = launch.run.last_task_id or launch.for_task_id
    chain_id: str | None = tx.value("SELECT chain_id FROM tasks WHERE id = ?", (task_id,))
    return chain_id


def record(tx: Tx, launch: Launch, totals: Mapping[str, float | None], model: str | None) -> None:
    """Take a run's totals so far. What is new is charged to today, so repeats count once."""
    run, chain_id = launch.run, chain_of(tx, launch)
    sums = ", ".join(f"sum({name}) AS {name}" for name in COUNTS)
    (before,) = tx.all(f"SELECT count(*) AS rows, {sums} FROM spending WHERE run_id = ?", (run.id,))
    added = {
        name: None if (total := totals[name]) is None else max(total - (before[name] or 0), 0)
        for name in COUNTS
    }
    if before["rows"] and not any(round(amount or 0, 6) for amount in added.values()):
        return
    increase = ", ".join(
        f"{name} = coalesce({name} + excluded.{name}, {name}, excluded.{name})" for name in COUNTS
    )
    tx.run(
        "DELETE FROM spending WHERE run_id = ? AND model = '' AND input_tokens IS NULL "
        "AND cost_usd IS NULL",
        (run.id,),
    )
    tx.run(
        f"""INSERT INTO spending (run_id, day, model, role, chain_id, {", ".join(COUNTS)})
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (run_id, day, model) DO UPDATE SET {increase}""",
        (run.id, local_day(tx.now), model or "", run.agent, chain_id, *added.values()),
    )
    # Before its claim, a run is charged to the task that it was launched for.
    tx.run("UPDATE spending SET chain_id = ? WHERE run_id = ?", (chain_id, run.id))
    spent = total_for(tx, "run_id", run.id)
    tx.event("run.spent", run_id=run.id, usd=spent.usd, tokens=spent.tokens)


def total_for(tx: Tx, column: Column, value: str) -> Spent:
    return Spent(**tx.all(f"SELECT {_SUMS} FROM spending WHERE {column} = ?", (value,))[0])


def of_runs(tx: Tx, run_ids: Sequence[str]) -> dict[str, Spent]:
    """The totals of those runs that reported any."""
    rows = tx.all(
        f"""SELECT run_id, {_SUMS} FROM spending
            WHERE run_id IN (SELECT value FROM json_each(?)) GROUP BY run_id""",
        (json.dumps(run_ids),),
    )
    return {run_id: Spent(*sums) for run_id, *sums in rows}


def total_since(tx: Tx, day: str) -> Spent:
    return Spent(**tx.all(f"SELECT {_SUMS} FROM spending WHERE day >= ?", (day,))[0])


def by(tx: Tx, column: Column, since_day: str) -> list[tuple[str | None, Spent]]:
    """Newest first for days, else dearest first."""
    order = "day DESC" if column == "day" else "usd DESC, tokens DESC"
    rows = tx.all(
        f"""SELECT nullif({column}, '') AS name, {_SUMS} FROM spending WHERE day >= ?
            GROUP BY {column} ORDER BY {order}""",
        (since_day,),
    )
    return [(row["name"], Spent(*tuple(row)[1:])) for row in rows]
