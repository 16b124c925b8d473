"""The daemon and its registry, in the original's shape. Works with the box closed."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NotRequired, TypedDict

from pdx.domain.launches import Launch, Phase
from pdx.domain.roles import Mode
from pdx.hosts import daemon_session
from pdx.store.graph import queue
from pdx.store.supervision import launches
from pdx.store.transaction import Tx
from pdx.supervisor import presence
from pdx.system.paths import Paths
from pdx.views.daemon_health import Trouble, trouble


class Daemon(TypedDict):
    running: bool
    target: str
    socket_path: str
    intake_socket: str
    # Why a running daemon makes no progress, if it makes none.
    trouble: Trouble | None


class RegistryEntry(TypedDict):
    runId: str
    agent: str
    mode: Mode
    scopeId: str
    state: Phase
    logicalName: str
    launchedAt: str
    everClaimed: bool
    pid: NotRequired[int | None]
    tmuxTarget: NotRequired[str]
    panePid: NotRequired[int | None]
    host: NotRequired[str]


class Registry(TypedDict):
    entries: list[RegistryEntry]


class Queue(TypedDict):
    claimable: int
    by_scope_capability: dict[str, dict[str, int]]


class Caps(TypedDict):
    max_afk: float
    afk_used: int


class DaemonStatus(TypedDict):
    daemon: Daemon
    registry: Registry
    queue: Queue
    caps: Caps


def daemon_status(tx: Tx, paths: Paths, default_max_afk: int) -> DaemonStatus:
    current = launches.current(tx)
    daemon = presence.find(paths)
    ready = queue.ready_counts(tx)
    claimable = sum(sum(counts.values()) for counts in ready.values())
    overrides: Mapping[str, float] = daemon.overrides if daemon else {}
    return {
        "daemon": {
            "running": daemon is not None,
            "target": (daemon and daemon_session.name(paths)) or "pdx--daemon",
            "socket_path": str(paths.control_socket),
            "intake_socket": str(paths.intake_socket),
            "trouble": trouble(paths),
        },
        "registry": {"entries": [_entry(launch) for launch in current]},
        "queue": {"claimable": claimable, "by_scope_capability": ready},
        "caps": {
            "max_afk": overrides.get("max_afk", default_max_afk),
            "afk_used": sum(launch.run.mode == "afk" for launch in current),
        },
    }


def _entry(launch: Launch) -> RegistryEntry:
    run = launch.run
    launched = datetime.fromtimestamp(launch.launched_at, UTC).isoformat(timespec="milliseconds")
    entry: RegistryEntry = {
        "runId": run.id,
        "agent": run.agent,
        "mode": run.mode,
        "scopeId": run.scope_id,
        "state": launch.phase,
        "logicalName": launch.name,
        "launchedAt": launched.replace("+00:00", "Z"),
        "everClaimed": run.has_claimed_task,
    }
    if launch.remote:
        entry["host"] = launch.remote
    if run.mode == "afk":
        return {**entry, "pid": launch.local_pid}
    return {**entry, "tmuxTarget": launch.name, "panePid": launch.local_pid}
