"""Caps on how much work agents, recipes and the intake socket can queue."""

from typing import NoReturn

from pdx.domain.errors import Invalid
from pdx.domain.records import Origin, Run, Task
from pdx.domain.roles import ESCALATE, INTAKE, Rules
from pdx.store.graph import alerts
from pdx.store.records import tasks, validation
from pdx.store.transaction import Tx

UNITS = {"chain_depth": "levels of agents queueing for agents", "chain_tasks": "agent-made tasks"}


def cause(tx: Tx, run: Run) -> Task | None:
    """The task that a run is queueing work for. With none, it speaks for a person."""
    if run.task_id and not _kept_from_an_earlier_turn(tx, run):
        return tasks.get(tx, run.task_id)
    # An agent that the box launched does not escape by queueing before its claim, or after.
    launched_for = tx.value("SELECT for_task_id FROM launches WHERE run_id = ?", (run.id,))
    if launched_for and not validation.role(tx, run.agent).resident:
        return tasks.get(tx, run.last_task_id or launched_for)
    return None


def _kept_from_an_earlier_turn(tx: Tx, run: Run) -> bool:
    """A resident may hold an alert for hours, and meanwhile queue unrelated work."""
    if not validation.role(tx, run.agent).resident:
        return False
    sql = """SELECT type FROM events WHERE run_id = ? AND (type = 'task.claimed'
             OR (type = 'run.activity' AND json_extract(payload_json, '$.activity') = 'idle'))
             ORDER BY seq DESC LIMIT 1"""
    return bool(tx.value(sql, (run.id,)) == "run.activity")


def check_intake(tx: Tx) -> None:
    limit = tx.rules.max_queued_intake
    queued = (
        "SELECT count(*) FROM tasks INDEXED BY tasks_queued "
        "WHERE status = 'queued' AND capability = ?"
    )
    if _could_reach(tx, limit) and tx.value(queued, (INTAKE,)) >= limit:
        raise Invalid(
            f"{limit:,} intake tasks are already queued, which is the limit. "
            "Try again later, or raise limits.queued_intake in supervisor.toml."
        )


def place(
    tx: Tx, run: Run, origin: Origin, capability: str, joins: str | None
) -> tuple[str | None, int]:
    """The chain and the depth of a new task, once the caps admit it there.

    With no chain that it `joins`, it takes that of its cause, if it has one.
    """
    parent = cause(tx, run) if origin == "agent" else None
    if parent is None:
        return joins, 0
    chain_id, depth = joins or parent.chain_id, parent.depth + 1
    check_chain(tx, run, capability, chain_id, depth)
    return chain_id, depth


def check_chain(tx: Tx, run: Run, capability: str, chain_id: str, depth: int) -> None:
    """For a task that an agent makes. An agent at a cap can still escalate."""
    if capability == ESCALATE:
        return
    limit = tx.rules.max_chain_depth
    if depth > limit:
        _refuse(tx, run, chain_id, "chain_depth", limit)
    limit = tx.rules.max_chain_tasks
    made = "SELECT count(*) FROM tasks WHERE chain_id = ? AND origin = 'agent' AND depth > 0"
    if _could_reach(tx, limit) and tx.value(made, (chain_id,)) >= limit:
        _refuse(tx, run, chain_id, "chain_tasks", limit)


def check_recipe(name: str, size: int, limit: int) -> None:
    """Whoever runs a recipe, it may not be larger than a chain."""
    if size > limit:
        raise Invalid(
            f"The recipe {name} would queue {size:,} tasks, over the limit of "
            f"{limit:,}. Give a shorter list, or raise limits.chain_tasks in supervisor.toml."
        )


def remedy(alert_key: str) -> str:
    """The command that raises the limit which an alert is about."""
    return f"pdx budget raise {alert_key.partition(':')[0]} {max(_limit_in(alert_key) * 2, 1)}"


def settle_raised(tx: Tx, rules: Rules) -> None:
    """Settle the alerts about limits that are higher by now."""
    now = {"chain_depth": rules.max_chain_depth, "chain_tasks": rules.max_chain_tasks}
    for setting, most in now.items():
        for key in alerts.keys(tx, f"{setting}:"):
            if _limit_in(key) < most:
                alerts.settle(tx, key, "limit raised")


def _limit_in(alert_key: str) -> int:
    return int(alert_key.rpartition(":")[2].split()[0].replace(",", ""))


def _could_reach(tx: Tx, limit: int) -> bool:
    """Saves the count when the whole store is smaller than the limit."""
    return bool((tx.value("SELECT max(seq) FROM tasks") or 0) >= limit)


def _refuse(tx: Tx, run: Run, chain_id: str, setting: str, most: int) -> NoReturn:
    limit = f"{most:,} {UNITS[setting]}"
    problem = f"The chain of {chain_id} has reached its limit of {limit}."
    key = f"{setting}:{chain_id}:{limit}"
    body = (
        f"{problem} {run.agent} ({run.id}) tried to queue more, and was refused.\n\n"
        f"See whether it is going in circles: pithos graph inspect --task {chain_id}\n"
        f"If the work is sound, queue the next step yourself: pdx add TITLE --after TASK\n"
        f"To raise the limit, a person runs: {remedy(key)}"
    )
    title = f"A chain has reached limits.{setting}"
    tx.whatever_happens(
        lambda later: alerts.raise_alert(later, "chain_limit", title, body, key=key)
    )
    raise Invalid(
        f"{problem} Nothing was queued, and a Repair Alert tells the person. "
        f"Only they can raise limits.{setting} in supervisor.toml."
    )


def queued_from_intake(tx: Tx) -> int:
    """Tasks of any capability that outside events have queued, and nobody has taken up."""
    return int(tx.value("SELECT count(*) FROM tasks WHERE status = 'queued' AND origin = 'intake'"))


def queued_events(tx: Tx, key_prefix: str) -> int:
    """Intake tasks whose keys start with this, and that nobody has taken up."""
    sql = """SELECT count(*) FROM tasks INDEXED BY tasks_queued
             WHERE status = 'queued' AND capability = ? AND intake_key GLOB ?"""
    return int(tx.value(sql, (INTAKE, f"{key_prefix}*")))
