"""The command that deals with each Repair Alert, and which alerts have one cause."""

import os
import shlex
from dataclasses import dataclass

from pdx.config.load import Config
from pdx.domain.records import Task
from pdx.store.graph import alerts, caps
from pdx.store.landing import pull_requests
from pdx.store.records import tasks
from pdx.store.reports import escalations
from pdx.store.supervision import local_waits
from pdx.store.transaction import Tx
from pdx.views.overview import own_faults, phrases
from pdx.views.overview.shapes import Action
from pdx.workspace import land_tasks

RESUME = "pdx resume"
_RESUMED = ("launch_failure", "login_failure", "usage_limit", "provider_outage", "holdup")
_FOR_PULL_REQUESTS = {"pull_request_closed": "pdx land", "pull_request_unmended": "pdx send-back"}


@dataclass(frozen=True)
class Remedy:
    command: str
    actions: tuple[Action, ...] = ("dismiss",)
    # The broken task, and why it broke.
    target_task_id: str | None = None
    cause: str = ""
    # Equal for alerts with one cause. Their commands differ only in the id that they end with.
    sameness: tuple[str, ...] | None = None


def of(tx: Tx, config: Config, alert: Task, kind: str) -> Remedy:
    if broken := alerts.to_repair(tx, alert.id):
        return _for_broken(tx, broken, kind)
    key = alerts.key_of(tx, alert.id) or ""
    if local_waits.needs_config(key):
        return Remedy(own_faults.edit(config.paths.user / "agents.toml"))
    if kind in _RESUMED:
        return Remedy(local_waits.command(key) or RESUME)
    if kind in _FOR_PULL_REQUESTS and (pull := pull_requests.find(tx, key.partition(":")[2])):
        return Remedy(f"{_FOR_PULL_REQUESTS[kind]} {pull.task_id}")
    if command := key and _for_key(kind, key):
        return Remedy(command)
    body = tasks.body(tx, alert.id)
    if command := key and own_faults.command(config, kind, key, body):
        # Its last paragraph is advice.
        return Remedy(command, cause=phrases.cause(body.rpartition("\n\n")[0] or body))
    return Remedy(f"pdx dismiss {alert.id}")


def sameness(tx: Tx, alert: Task) -> tuple[str, ...] | None:
    kind = alerts.kind_of(tx, alert.id)
    broken = alerts.to_repair(tx, alert.id)
    return _for_broken(tx, broken, kind).sameness if kind and broken else None


def _for_broken(tx: Tx, broken: Task, kind: str) -> Remedy:
    reason, evidence = escalations.how_broken(tx, broken.id)
    cause = phrases.cause(reason)
    if broken.capability == land_tasks.LAND:
        is_empty = land_tasks.had_nothing(tx, broken)
        actions: tuple[Action, ...] = ("dismiss",) if is_empty else ("land", "dismiss")
        return Remedy(land_tasks.repair_command(tx, broken), actions, broken.id, cause)
    # Every crash has much the same reason, so its last words tell two causes apart.
    last_words = evidence.strip().rpartition("\n")[2]
    sameness = (kind, reason, last_words) if reason else None
    command = f"pdx task replay {broken.id}"
    return Remedy(command, ("replay", "dismiss"), broken.id, cause, sameness)


def _for_key(kind: str, key: str) -> str | None:
    noun, _, subject = key.partition(":")
    match kind:
        case "run_stalled":
            return f"pdx run kill {subject} --reason stalled"
        case "monitor_failed" | "schedule_failed":
            return f"pdx {noun} remove {shlex.quote(subject)}"
        case "worktree_missing":
            return f"pdx worktree land {shlex.quote(os.path.basename(subject))}"
        case "landing_stuck":
            return f"pdx land {subject}"
        case "host_lost":
            return f"pdx host give-up {subject}"
        case "work_left":
            return "pdx daemon restart"
        case "chain_limit":
            return caps.remedy(key)
    return None
