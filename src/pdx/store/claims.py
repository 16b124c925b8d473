"""An agent's hold on a task, from claim to complete or fail."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pdx.domain.errors import Invalid, NoClaimableWork
from pdx.domain.moves import CLAIM, COMPLETE, FAIL, HEARTBEAT, RECLAIM
from pdx.domain.records import Run, Task
from pdx.domain.roles import ArtifactRule
from pdx.domain.text import one_line
from pdx.store.graph import alerts, artifacts, fencing, gate_edges, moves, queue
from pdx.store.landing import verifications
from pdx.store.records import local_work, runs, scopes, tasks, validation
from pdx.store.transaction import Tx

_SUMMARY_CHARACTERS, _TITLE_CHARACTERS = 400, 120


def claim(
    tx: Tx,
    run_id: str,
    scope_id: str,
    capability: str,
    *,
    wanted: str | None = None,
    at_launch: bool = False,
) -> Task:
    """Take the first claimable task, or the one wanted. At a launch, the box does it for a run."""
    run = runs.live(tx, run_id)
    validation.claimed_by_someone(tx, capability)
    validation.may_claim(tx, run, capability)
    scope = scopes.find(tx, scope_id)
    if scope is None or scope.id != run.scope_id:
        raise Invalid(f"{run.id} sits in {run.scope_id}, so it cannot claim work in {scope_id}.")
    if run.task_id:
        task = tasks.get(tx, run.task_id)
        if made_at_launch(tx, run) and task.capability == capability and wanted in (None, task.id):
            # A prompt or a script that claims for itself gets the task that it already has.
            return task
        raise Invalid(
            f"{run.id} already holds {run.task_id}. Complete or fail that first. "
            f"For its token, run: pithos task inspect {run.task_id} --json"
        )
    task_id = wanted or _first_for(tx, run, capability)
    if task_id is None:
        raise NoClaimableWork(f"No {capability} task in {scope.id} can be claimed now.")
    task = tasks.get(tx, task_id)
    if not task.claimable or (task.scope_id, task.capability) != (scope.id, capability):
        raise NoClaimableWork(
            f"{task.id} is not a {capability} task in {scope.id} that can be claimed now. "
            f"See why with: pithos task inspect {task.id}"
        )
    if not local_work.may_hold(tx, run, task):
        raise NoClaimableWork(
            f"{task.id} stays on local models, and the harness of {run.id} is not marked local."
        )
    how: dict[str, Any] = {"at_launch": True} if at_launch else {}
    task = moves.apply(
        tx, task, CLAIM, actor_run_id=run.id, run_id=run.id, attempts=task.attempts + 1, **how
    )
    gate_edges.release(tx, task, run.id)
    return task


def _first_for(tx: Tx, run: Run, capability: str) -> str | None:
    """Work that stays on local models does not hold up the rest of its queue."""
    first = queue.first(tx, run.scope_id, capability)
    if first is None or local_work.may_hold(tx, run, tasks.get(tx, first)):
        return first
    others = queue.first_few(tx, run.scope_id, capability, -1)
    return next((id for id in others if local_work.may_hold(tx, run, tasks.get(tx, id))), first)


def made_at_launch(tx: Tx, run: Run) -> bool:
    """Whether the run's latest claim is one that the box made for it."""
    sql = """SELECT json_extract(payload_json, '$.at_launch') FROM events
             WHERE task_id = ? AND +run_id = ? AND type = 'task.claimed'
             ORDER BY seq DESC LIMIT 1"""
    return bool(tx.value(sql, (run.last_task_id, run.id)))


def awaits_session(tx: Tx, run: Run) -> bool:
    """Whether the box has claimed for a run whose session has not begun."""
    sql = "SELECT 1 FROM launches WHERE run_id = ? AND session_began_at IS NULL"
    return tx.one(sql, (run.id,)) is not None and made_at_launch(tx, run)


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
    if asked := verifications.get(tx, task.id):
        result = {**result, **verifications.decide(tx, asked, run, "passed")}
    return moves.apply(tx, task, COMPLETE, actor_run_id=run.id, run_id=run.id, result=result)


def report(tx: Tx, run_id: str, task_id: str, token: int, kind: str, text: str) -> dict[str, str]:
    """Attach the report that comes with an ending. Returns what the result says of it."""
    validation.wording(tx, "report", text)
    # Masked first, since a secret that is cut in two would no longer be known.
    summary = one_line(tx.mask.text(text).strip().partition("\n")[0], _SUMMARY_CHARACTERS)
    title = validation.fitted(tx, one_line(summary, _TITLE_CHARACTERS))
    added = artifacts.add(tx, run_id, task_id, token, kind, title, text)
    return {"summary": summary, "report_id": added.id}


def finished_with_report(tx: Tx, run: Run) -> bool:
    """Whether the run has completed the task that it was launched with, and said all it has to."""
    if run.task_id or not run.last_task_id or not made_at_launch(tx, run):
        return False
    sql = """SELECT 1 FROM tasks t JOIN artifacts a ON a.task_id = t.id
             WHERE t.id = ? AND t.status = 'done' AND a.run_id = ?
             AND a.id = json_extract(t.result_json, '$.report_id')"""
    return tx.one(sql, (run.last_task_id, run.id)) is not None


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
    if asked := verifications.get(tx, task.id):
        # It is the change that fails. Hope sends that back, or raises the one alert.
        result = {"reason": reason, **verifications.decide(tx, asked, run, "rejected")}
        return moves.apply(tx, task, COMPLETE, actor_run_id=run.id, run_id=run.id, result=result)
    task = moves.apply(
        tx, task, FAIL, actor_run_id=run.id, run_id=run.id, result={"reason": reason}, reason=reason
    )
    alerts.report_broken(tx, "task_failed", task, run, reason)
    return task
