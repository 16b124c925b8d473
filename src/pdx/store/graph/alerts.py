"""Repair Alerts: escalations from the box itself. No limit, rule or gate edge can keep one out."""

from collections.abc import Mapping

from pdx.domain.launches import IN_SANDBOX
from pdx.domain.moves import CANCEL, SETTLE
from pdx.domain.records import BROKEN, GLOBAL, HELD, SYSTEM_RUN, Edge, Run, Task
from pdx.domain.roles import ESCALATE
from pdx.domain.text import one_line
from pdx.store.graph import branches, edges, gate_edges, moves
from pdx.store.records import local_work, runs, tasks
from pdx.store.transaction import Tx

_EVIDENCE_LINES = 8
_IN_THE_SANDBOX = (
    "It ran in the sandbox. If it lacked a file, a variable or a host, a person can add that to "
    "`read`, `write`, `variables` or `hosts` under [sandbox] in supervisor.toml."
)
_OUTCOMES = {
    "task_failed": "failed",
    "interrupt": "was interrupted",
    "dead_letter": "ran out of attempts",
}


def raise_alert(
    tx: Tx,
    kind: str,
    title: str,
    body: str,
    *,
    repair: str | None = None,
    key: str | None = None,
    quotes: str | None = None,
) -> Task | None:
    """Returns None if an alert with this key was raised and has not been settled.

    `quotes` is the scope that its text comes from. Beside a local-only repo, a cloud model reads
    only an alert that is known to come from elsewhere.
    """
    if key is not None and tx.one("SELECT 1 FROM repair_alerts WHERE key = ?", (key,)):
        return None
    broken = tasks.get(tx, edges.canonical(tx, repair)) if repair else None
    alert = tasks.insert(
        tx,
        run_id=SYSTEM_RUN,
        scope_id=GLOBAL,
        capability=ESCALATE,
        title=one_line(tx.mask.text(title), 200),
        body=body,
        origin="system",
        chain_id=broken.chain_id if broken else None,
        depth=broken.depth if broken else 0,
    )
    tx.insert("repair_alerts", task_id=alert.id, kind=kind, key=key, created_at=tx.stamp)
    if quotes:
        local_work.note_source(tx, alert.id, quotes)
    if key is not None:
        tx.event("alert.raised", task_id=alert.id, kind=kind, key=key)
    if broken:
        branches.attach(tx, alert.id, [Edge("repair", broken.id)], SYSTEM_RUN, urgent=True)
    return alert


def report_broken(tx: Tx, kind: str, task: Task, run: Run, reason: str, evidence: str = "") -> None:
    """The alert for a task that broke in a run's hands: cause, evidence and repair."""
    if tasks.is_reading(tx, task.id):
        # Nothing waits for it, so it is worth nobody's attention until they read the report.
        moves.apply(tx, task, CANCEL, actor_run_id=SYSTEM_RUN, reason=reason)
        return
    outcome = _OUTCOMES[kind]
    lines = [
        f"{task.id} {outcome}: {one_line(task.title, 200)}",
        "",
        f"Cause: {reason}",
        "",
        f"- Work: {task.capability} in {task.scope_id}",
        f"- Attempts: {task.attempts} of {task.max_attempts}",
        f"- Run: {run.id} ({run.agent}, {run.mode}, {run.harness_kind}), session {run.session_id}",
    ]
    if times := _times_repaired(tx, task.id):
        lines.append(f"- It was repaired {times} time{'s' * (times > 1)} before")
    if last_lines := tx.mask.text(evidence).strip().splitlines()[-_EVIDENCE_LINES:]:
        lines += ["", "Its last output:", "", *(f"    {one_line(x, 400)}" for x in last_lines)]
    if kind != "interrupt" and _was_confined(tx, run):
        lines += ["", _IN_THE_SANDBOX]
    lines += [
        "",
        f"Read the task: pithos task inspect {task.id}",
        f"Read the run: pdx run transcript {run.id}",
        *_repairs(task),
        f"If it is no longer wanted: pdx task drop {task.id}",
    ]
    title = f"{one_line(task.title, 120)} {outcome}"
    raise_alert(tx, kind, title, "\n".join(lines) + "\n", repair=task.id)


def _was_confined(tx: Tx, run: Run) -> bool:
    host = tx.value("SELECT host FROM launches WHERE run_id = ?", (run.id,))
    return bool(host and host.endswith(IN_SANDBOX))


def _times_repaired(tx: Tx, task_id: str) -> int:
    """Its replays or mends, the tasks that it supersedes, and theirs."""
    versions = list(edges.versions(tx, task_id))
    # A landing that is sent back after failing is replayed too, which is one repair.
    sql = """SELECT max(total(type = 'task.replayed'), total(type = 'land.sent_back'))
             FROM events WHERE task_id = ?"""
    return len(versions) - 1 + sum(int(tx.value(sql, (each,))) for each in versions)


def _repairs(task: Task) -> list[str]:
    if task.capability == "land":
        return [
            f"To have War mend a conflict or a failed check: pdx send-back {task.id}",
            f"To try it again, and mend it if need be, a person runs: pdx land {task.id}",
        ]
    return [
        f'To try it again: pdx task replay {task.id} --reason "what has changed"',
        "If the task itself is wrong, supersede it with a corrected one.",
    ]


def settle(tx: Tx, key: str, resolution: str) -> None:
    """The cause has gone: free the key, and retire the alert."""
    if alert_id := tx.value("SELECT task_id FROM repair_alerts WHERE key = ?", (key,)):
        _retire(tx, tasks.get(tx, alert_id), resolution)


def retire_repairs(tx: Tx, target_id: str, resolution: str) -> None:
    """A task needs no repair any more, since it was cancelled or superseded."""
    sql = """SELECT e.task_id FROM task_edges e JOIN repair_alerts a ON a.task_id = e.task_id
             WHERE target_task_id = ? AND e.kind = 'repair'"""
    for row in tx.all(sql, (target_id,)):
        _retire(tx, tasks.get(tx, row[0]), resolution)
    _settle_unstuck(tx, resolution)


def _settle_unstuck(tx: Tx, resolution: str) -> None:
    """The alerts of landings that were given up, or that wait for no cancelled work any more."""
    for key in keys(tx, "landing_stuck:"):
        land = tasks.get(tx, key.partition(":")[2])
        members = (each for gate in gate_edges.of(tx, land.id) for each in gate.members)
        if land.status != "queued" or all(each.status != "cancelled" for each in members):
            settle(tx, key, resolution)


def _retire(tx: Tx, alert: Task, resolution: str) -> None:
    tx.run("UPDATE repair_alerts SET key = NULL WHERE task_id = ?", (alert.id,))
    put_away(tx, alert, resolution)


def put_away(tx: Tx, alert: Task, resolution: str) -> None:
    """Whoever has taken it up still completes it, but it waits on no person. Its key stays."""
    if alert.status == "queued":
        _complete(tx, alert, SYSTEM_RUN, {"resolution": resolution})
    elif alert.status in HELD:
        tx.event("alert.retired", task_id=alert.id, resolution=resolution)


def is_retired(tx: Tx, alert: Task) -> bool:
    sql = "SELECT 1 FROM events WHERE task_id = ? AND type = 'alert.retired'"
    return alert.claim_sequence > 0 and tx.one(sql, (alert.id,)) is not None


def to_repair(tx: Tx, alert_id: str) -> Task | None:
    """The task that an alert is about, while it is broken and nobody has given it up."""
    for edge in edges.outgoing(tx, alert_id):
        task = tasks.get(tx, edge.target_task_id)
        # The box itself cancels a task that it cannot launch.
        given_up = task.status == "cancelled" and kind_of(tx, alert_id) != "launch_precondition"
        if edge.kind == "repair" and task.status in BROKEN and not given_up:
            return None if edges.replacement(tx, task.id) else task
    return None


def settle_repairs(tx: Tx, target_id: str, actor_run_id: str, result: Mapping[str, object]) -> None:
    """A task was repaired: complete every open alert that asks for that."""
    sql = "SELECT task_id FROM task_edges WHERE target_task_id = ? AND kind = 'repair'"
    for row in tx.all(sql, (target_id,)):
        tx.run("UPDATE repair_alerts SET key = NULL WHERE task_id = ?", (row[0],))
        if (alert := tasks.get(tx, row[0])).status in SETTLE.sources:
            _complete(tx, alert, actor_run_id, result)
    _settle_unstuck(tx, str(result["resolution"]))


def dismiss(tx: Tx, alert: Task, reason: str) -> None:
    """A person wants no more of it, even if Pandora holds it. Its key stays, so it stays away."""
    if alert.status == "queued":
        moves.apply(tx, alert, CANCEL, actor_run_id=SYSTEM_RUN, reason=reason)
    else:
        _complete(tx, alert, SYSTEM_RUN, {"resolution": "dismissed", "reason": reason})


def kind_of(tx: Tx, task_id: str) -> str | None:
    kind: str | None = tx.value("SELECT kind FROM repair_alerts WHERE task_id = ?", (task_id,))
    return kind


def key_of(tx: Tx, task_id: str) -> str | None:
    key: str | None = tx.value("SELECT key FROM repair_alerts WHERE task_id = ?", (task_id,))
    return key


def keyed(tx: Tx, key: str | None) -> Task | None:
    """The alert that was raised with this key, until it is settled."""
    task_id = tx.value("SELECT task_id FROM repair_alerts WHERE key = ?", (key,))
    return tasks.get(tx, task_id) if task_id else None


def keys(tx: Tx, prefix: str) -> list[str]:
    """The unsettled keys that start with this."""
    sql = "SELECT key FROM repair_alerts WHERE key GLOB ?"
    return [row[0] for row in tx.all(sql, (f"{prefix}*",))]


def _complete(tx: Tx, alert: Task, actor_run_id: str, result: Mapping[str, object]) -> None:
    holder = runs.holder(tx, alert.id)
    moves.apply(
        tx,
        alert,
        SETTLE,
        actor_run_id=actor_run_id,
        run_id=holder.id if holder else None,
        result=result,
        resolution=result["resolution"],
    )
