"""Tokens and money, as the harnesses report them."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from pdx.domain.launches import Launch
from pdx.domain.roles import HOPE
from pdx.store.transaction import Tx

Column = Literal["run_id", "day", "model", "role", "chain_id"]
COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd")
_TOKENS = "input_tokens + output_tokens + cache_read_tokens + cache_write_tokens"
# Hope calls no model, so what she leaves unreported is nothing, not unknown.
_SUMS = f"""
    iif(min(role = '{HOPE}'), 0.0, round(sum(cost_usd), 6)) AS usd,
    iif(min(role = '{HOPE}'), 0, sum({_TOKENS})) AS tokens,
    count(DISTINCT run_id) AS runs,
    count(DISTINCT run_id) - count(DISTINCT
        CASE WHEN cost_usd IS NOT NULL OR role = '{HOPE}' THEN run_id END) AS unpriced_runs
"""
# Each run `r` with its rows, or with one empty row while it has reported nothing.
_OF_RUN = f"""r.id AS run_id, r.agent_kind AS role, {", ".join(COUNTS[:-1])},
    iif(r.is_local, 0.0, cost_usd) AS cost_usd"""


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


NO_RUNS = Spent(None, None, 0, 0)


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
        "AND coalesce(cost_usd, 0) = 0",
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
    sql = f"SELECT round(sum(cost_usd), 6), sum({_TOKENS}) FROM spending WHERE run_id = ?"
    ((usd, tokens),) = tx.all(sql, (run.id,))
    tx.event("run.spent", run_id=run.id, usd=usd, tokens=tokens)


def total_for(tx: Tx, column: Column, value: str) -> Spent:
    return Spent(**tx.all(f"SELECT {_SUMS} FROM spending WHERE {column} = ?", (value,))[0])


def today_by(tx: Tx, role: str) -> Spent:
    sql = f"SELECT {_SUMS} FROM spending WHERE day = ? AND role = ?"
    return Spent(**tx.all(sql, (local_day(tx.now), role))[0])


def of_runs(tx: Tx, run_ids: Sequence[str]) -> dict[str, Spent]:
    """The totals of those runs that reported any."""
    rows = tx.all(
        f"""SELECT run_id, {_SUMS} FROM spending
            WHERE run_id IN (SELECT value FROM json_each(?)) GROUP BY run_id""",
        (json.dumps(run_ids),),
    )
    return {run_id: Spent(*sums) for run_id, *sums in rows}


def of_tasks(tx: Tx, task_ids: Sequence[str]) -> dict[str, Spent]:
    """The sum of every run that was launched for each task or held it, less the residents."""
    residents = [role.name for role in tx.rules.roles.values() if role.resident]
    rows = tx.all(
        f"""SELECT task, {_SUMS} FROM (
                SELECT task, {_OF_RUN} FROM (
                    SELECT DISTINCT e.task_id AS task, e.run_id AS id,
                        e.type = 'run.launched' AS only_launched
                    FROM events e WHERE e.task_id IN (SELECT value FROM json_each(?))
                    AND e.type IN ('run.launched', 'task.claimed', 'task.handed_over')
                ) met CROSS JOIN runs r ON r.id = met.id LEFT JOIN spending s ON s.run_id = r.id
                WHERE met.only_launched != r.has_claimed_task
                AND r.agent_kind NOT IN (SELECT value FROM json_each(?))
            ) GROUP BY task""",
        (json.dumps(task_ids), json.dumps(residents)),
    )
    return {task_id: Spent(*sums) for task_id, *sums in rows}


def in_scope(tx: Tx, scope_id: str, after: str, until: str) -> Spent:
    """The sum of the runs that began in a scope between two stored times."""
    sql = f"""SELECT {_SUMS} FROM (
        SELECT {_OF_RUN} FROM runs r LEFT JOIN spending s ON s.run_id = r.id
        WHERE r.scope_id = ? AND r.created_at > ? AND r.created_at <= ?)"""
    return Spent(**tx.all(sql, (scope_id, after, until))[0])


def after(tx: Tx, moment: float) -> Spent:
    """What was spent from a moment on. Rows are by day, so events divide the first day."""
    first = local_day(moment)
    rows = tx.all(
        f"""SELECT run_id, role, sum(cost_usd) AS usd, sum({_TOKENS}) AS tokens,
                min(day) = :day AND NOT coalesce(launched_at >= :at, 0) AS straddles
            FROM spending LEFT JOIN launches USING (run_id)
            WHERE day >= :day AND NOT coalesce(ended_at < :at, 0) GROUP BY +run_id""",
        {"day": first, "at": moment},
    )
    shares = []
    for run_id, role, usd, tokens, straddles in rows:
        if straddles and (before := _reported_before(tx, run_id, moment)):
            if before["is_last"]:
                continue
            whole = total_for(tx, "run_id", run_id)
            usd = usd and min(usd, (whole.usd or 0) - (before["usd"] or 0))
            tokens = tokens and min(tokens, (whole.tokens or 0) - (before["tokens"] or 0))
        shares.append((role == HOPE, usd, tokens))
    paid = [(usd, tokens) for free, usd, tokens in shares if not free]
    if shares and not paid:
        return Spent(0.0, 0, len(shares), 0)
    priced = [usd for usd, _ in paid if usd is not None]
    counted = [tokens for _, tokens in paid if tokens is not None]
    return Spent(
        round(sum(priced), 6) if priced else None,
        sum(counted) if counted else None,
        len(shares),
        len(paid) - len(priced),
    )


def _reported_before(tx: Tx, run_id: str, moment: float) -> sqlite3.Row | None:
    """A run's totals at a moment, and whether it has reported none since."""
    reports = "FROM events WHERE run_id = :run AND type = 'run.spent'"
    return tx.one(
        f"""SELECT json_extract(payload_json, '$.usd') AS usd,
                json_extract(payload_json, '$.tokens') AS tokens,
                seq = (SELECT seq {reports} ORDER BY seq DESC LIMIT 1) AS is_last
            {reports} AND +at < :at ORDER BY seq DESC LIMIT 1""",
        {"run": run_id, "at": moment},
    )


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
