"""How a run ends, and what becomes of the task that it held. An ended run stays as it is."""

import json
from functools import partial
from typing import NotRequired, TypedDict

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.moves import DEAD_LETTER, HAND_OVER, INTERRUPT, RECLAIM
from pdx.domain.records import SYSTEM_RUN, Run, RunStatus, Task
from pdx.domain.roles import PANDORA, SYSTEM_ROLE
from pdx.store.graph import alerts, moves
from pdx.store.messaging import forwarding, messages
from pdx.store.records import runs, tasks, validation
from pdx.store.transaction import Tx

_EVIDENCE_CHARACTERS = 4000
_SETBACKS = ("task.reclaimed", "task.dead_lettered", "task.interrupted", "task.failed")


class PreviousAttempt(TypedDict):
    run_id: str | None
    outcome: str
    reason: str
    evidence: str
    replay_reason: str | None
    messages: NotRequired[list[forwarding.Heard]]


def cleanup(
    tx: Tx,
    run_id: str,
    reason: str,
    *,
    spend_attempt: bool = True,
    evidence: str = "",
    untried: bool = False,
) -> Run:
    """The run's process has gone. Its task is requeued, or dead-lettered if out of attempts.

    An `untried` task was claimed for a model that never answered. The next run is told nothing of
    that, or it would take what the person left uncommitted for an earlier attempt's work.
    """
    run = _get(tx, run_id, reason)
    if run.status != "live":
        return run
    if run.task_id is None:
        return _end(tx, run, "ended", "run.cleanup", reason)
    task = tasks.get(tx, run.task_id)
    evidence = evidence[-_EVIDENCE_CHARACTERS:]
    move = partial(
        moves.apply, actor_run_id=SYSTEM_RUN, run_id=run.id, reason=reason, evidence=evidence
    )
    if untried:
        move(tx, task, RECLAIM, attempts=max(task.attempts - 1, 0), untried=True)
        messages.put_back(tx, run)
    elif not spend_attempt:
        move(tx, task, RECLAIM, attempts=max(task.attempts - 1, 0))
    elif task.attempts < task.max_attempts:
        move(tx, task, RECLAIM)
    else:
        task = move(tx, task, DEAD_LETTER, result={"reason": reason})
        alerts.report_broken(tx, "dead_letter", task, run, reason, evidence)
    return _end(tx, run, "failed" if spend_attempt else "ended", "run.cleanup", reason)


def interrupt(tx: Tx, run_id: str, reason: str) -> tuple[Run, Task | None]:
    """Someone stopped the run on purpose, so its task fails and is not retried."""
    run = _get(tx, run_id, reason)
    if run.status != "live":
        return run, None
    if run.task_id is None:
        return _end(tx, run, "cancelled", "run.interrupted", reason), None
    task = moves.apply(
        tx,
        tasks.get(tx, run.task_id),
        INTERRUPT,
        actor_run_id=SYSTEM_RUN,
        run_id=run.id,
        result={"reason": reason},
        reason=reason,
    )
    alerts.report_broken(tx, "interrupt", task, run, reason)
    return _end(tx, run, "failed", "run.interrupted", reason), task


def interrupt_task(tx: Tx, task_id: str, reason: str) -> tuple[Run, Task]:
    task = tasks.get(tx, task_id)
    holder = runs.holder(tx, task.id)
    if holder is None:
        raise NotFound(f"No run holds {task.id}: it is {task.status}.")
    run, _ = interrupt(tx, holder.id, reason)
    return run, tasks.get(tx, task.id)


def timeout(tx: Tx, run_id: str, reason: str) -> Run:
    """The run never got as far as a claim."""
    run = _get(tx, run_id, reason)
    if run.status != "live":
        return run
    if run.agent in (PANDORA, SYSTEM_ROLE):
        raise Invalid(f"{run.id} is {run.agent}, who need not claim, so it cannot time out.")
    _refuse_if_claimed(run, "time out")
    return _end(tx, run, "timed_out", "run.timed_out", reason)


def abort_launch(tx: Tx, run_id: str, reason: str) -> Run:
    run = runs.live(tx, run_id)
    _refuse_if_claimed(run, "have its launch aborted")
    return _end(tx, run, "cancelled", "run.launch_aborted", reason)


def hand_over(tx: Tx, from_run_id: str, to_run_id: str) -> Task:
    """Pass a held task to another run, with a new token and at the cost of no attempt."""
    giver, taker = runs.get(tx, from_run_id), runs.live(tx, to_run_id)
    if giver.task_id is None:
        raise Invalid(f"{giver.id} holds no task, so there is nothing to hand over.")
    task = tasks.get(tx, giver.task_id)
    if taker.task_id:
        raise Invalid(f"{taker.id} already holds {taker.task_id}, so it cannot take another.")
    if taker.scope_id != task.scope_id:
        raise Invalid(f"{taker.id} sits in {taker.scope_id}, and {task.id} is in {task.scope_id}.")
    validation.may_claim(tx, taker, task.capability)
    return moves.apply(
        tx, task, HAND_OVER, actor_run_id=SYSTEM_RUN, run_id=taker.id, from_run_id=giver.id
    )


def previous_attempt(tx: Tx, task_id: str) -> PreviousAttempt | None:
    """What a retry should know: how the last attempt ended, why it was replayed, what it heard."""
    rows = tx.all(
        """SELECT type, run_id, payload_json FROM events
           WHERE task_id = ? AND type IN ('task.replayed', ?, ?, ?, ?)
           AND json_extract(payload_json, '$.untried') IS NULL ORDER BY seq DESC""",
        (task_id, *_SETBACKS),
    )
    if not rows:
        return None
    setback = next((row for row in rows if row["type"] in _SETBACKS), None)
    replayed = next((row for row in rows if row["type"] == "task.replayed"), None)
    details = json.loads(setback["payload_json"]) if setback else {}
    attempt: PreviousAttempt = {
        "run_id": setback["run_id"] if setback else None,
        "outcome": setback["type"].removeprefix("task.") if setback else "cancelled",
        "reason": details.get("reason", ""),
        "evidence": details.get("evidence", ""),
        "replay_reason": json.loads(replayed["payload_json"]).get("reason") if replayed else None,
    }
    if heard := forwarding.read_by_earlier_attempts(tx, task_id):
        attempt["messages"] = heard
    return attempt


def _get(tx: Tx, run_id: str, reason: str) -> Run:
    validation.wording(tx, "reason", reason)
    return runs.get(tx, run_id)


def _refuse_if_claimed(run: Run, what: str) -> None:
    if run.has_claimed_task:
        raise Invalid(
            f"{run.id} has claimed a task, so it cannot {what}. "
            f"To end it, run: pithos run cleanup --run {run.id} --reason TEXT"
        )


def _end(tx: Tx, run: Run, status: RunStatus, event: str, reason: str) -> Run:
    tx.run("UPDATE runs SET status = ?, updated_at = ? WHERE id = ?", (status, tx.stamp, run.id))
    tx.event(event, run_id=run.id, status=status, reason=reason, held_task_id=run.task_id)
    return runs.get(tx, run.id)
