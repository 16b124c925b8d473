"""The daemon and its registry, in the original's shape. Works with the box closed."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pdx.domain.launches import Launch
from pdx.hosts import daemon_session
from pdx.store.supervision import launches
from pdx.store.transaction import Tx
from pdx.supervisor import presence
from pdx.system.paths import Paths


def daemon_status(tx: Tx, paths: Paths, default_max_afk: int) -> dict[str, Any]:
    current = launches.current(tx)
    daemon = presence.find(paths)
    ready = tx.all(
        """SELECT scope_id, capability, count(*) AS tasks FROM tasks
           WHERE status = 'queued' AND blockers = 0 AND parked IS NULL
           GROUP BY scope_id, capability"""
    )
    by_scope: dict[str, dict[str, int]] = {}
    for row in ready:
        by_scope.setdefault(row["scope_id"], {})[row["capability"]] = row["tasks"]
    overrides: Mapping[str, float] = daemon.overrides if daemon else {}
    return {
        "daemon": {
            "running": daemon is not None,
            "target": (daemon and daemon_session.name(paths)) or "pdx--daemon",
            "socket_path": str(paths.control_socket),
        },
        "registry": {"entries": [_entry(launch) for launch in current]},
        "queue": {"claimable": sum(row["tasks"] for row in ready), "by_scope_capability": by_scope},
        "caps": {
            "max_afk": overrides.get("max_afk", default_max_afk),
            "afk_used": sum(launch.run.mode == "afk" for launch in current),
        },
    }


def _entry(launch: Launch) -> dict[str, Any]:
    run = launch.run
    launched = datetime.fromtimestamp(launch.launched_at, UTC).isoformat(timespec="milliseconds")
    place = (
        {"pid": launch.pid}
        if run.mode == "afk"
        else {"tmuxTarget": launch.name, "panePid": launch.pid}
    )
    return {
        "runId": run.id,
        "agent": run.agent,
        "mode": run.mode,
        "scopeId": run.scope_id,
        "state": launch.phase,
        "logicalName": launch.name,
        "launchedAt": launched.replace("+00:00", "Z"),
        "everClaimed": run.has_claimed_task,
        **place,
    }
