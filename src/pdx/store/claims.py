"""An agent's hold on a task, from claim to complete or fail."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pdx.domain.errors import Invalid, NoClaimableWork
from pdx.domain.moves import CLAIM, COMPLETE, FAIL, HEARTBEAT, RECLAIM
from pdx.domain.records import Task
from pdx.domain.roles import ArtifactRule
from pdx.store.graph import alerts, artifacts, fencing, gate_edges, moves, queue
from pdx.store.records import runs, scopes, tasks, validation
from pdx.store.transaction import Tx


def claim(tx: Tx, run_id: str, scope_id: str, capability: str) -> Task:
    """Take the oldest claimable task."""
    run = runs.live(tx, run_id)
    validation.claimed_by_someone(tx, capability)
    validation.may_claim(tx, run, capability)
    scope = scopes.find(tx, scope_id)
    if scope is None or scope.id != run.scope_id:
        raise Invalid(f"{run.id} sits in {run.scope_id}, so it cannot claim work in {scope_id}.")
    if run.task_id:
        raise Invalid(
            f"{run.id} already holds {run.task_id}. Complete or fail that first. "
            f"For its token, run: pithos task inspect {run.task_id} --json"
        )
    task_id = queue.first(tx, scope.id, capability)
    if task_id is None:
        raise NoClaimableWork(f"No {capability} task in {scope.id} can be claimed now.")
    task = tasks.get(tx, task_id)
    task = moves.apply(
        tx, task, CLAIM, actor_run_id=run.id, run_id=run.id, attempts=task.attempts + 1
    )
    gate_edges.release(tx, task, run.id)
    return task


def heartbeat(tx: Tx, run_id: str, task_id: str | None = None, token: int | None = None) -> str:
    """Returns the status of the task, or else of the run."""
    if task_id is None and token is None:
        run = runs.live(tx, run_id)
        runs.note_progress(tx, run.id)
        tx.event("run.heartbeat", run_id=run.id, actor_run_id=run.id, status=run.status)
        return run.status
    if task_id is None or token is None:
        raise Invalid("A task heartbeat needs both --task and --token. Give both, or neither.")
    run, task = fencing.held(tx, run_id, task_id, token)
    return moves.apply(tx, task, HEARTBEAT, actor_run_id=run.id, run_id=run.id).status


def complete(
    tx: Tx,
    run_id: str,
    task_id: str,
    token: int,
    result: Mapping[str, Any],
    contract: Sequence[ArtifactRule] = (),
) -> Task:
    run, task = fencing.held(tx, run_id, task_id, token)
    try:
        validation.size(tx, "result", json.dumps(result, ensure_ascii=False, allow_nan=False))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The result cannot be stored as JSON: {error}.") from None
    if missing := artifacts.missing(tx, task, contract):
        raise Invalid(
            f"{task.id} is missing required artifacts: {', '.join(missing)}. Add each with: pithos "
            f"task artifact add {task.id} --token {token} --kind {missing[0]} --title TITLE --stdin"
        )
    return moves.apply(tx, task, COMPLETE, actor_run_id=run.id, run_id=run.id, result=result)


def give_back(tx: Tx, run_id: str, task_id: str, token: int, reason: str) -> Task:
    """Its holder cannot go on for now, through no fault of the task, so no attempt is spent."""
    run, task = fencing.held(tx, run_id, task_id, token)
    attempts = task.attempts - 1
    return moves.apply(
        tx, task, RECLAIM, actor_run_id=run.id, run_id=run.id, attempts=attempts, reason=reason
    )


def fail(tx: Tx, run_id: str, task_id: str, token: int, reason: str) -> Task:
    run, task = fencing.held(tx, run_id, task_id, token)
    validation.wording(tx, "reason", reason)
    task = moves.apply(
        tx, task, FAIL, actor_run_id=run.id, run_id=run.id, result={"reason": reason}, reason=reason
    )
    alerts.report_broken(tx, "task_failed", task, run, reason)
    return task
