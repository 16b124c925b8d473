"""Opening and closing the box, from outside the daemon."""

import os
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.config.load import load
from pdx.daemon import opening
from pdx.daemon.opening import turn as turn
from pdx.daemon.service.definition import daemon_argv
from pdx.domain.errors import IpcError, PandoraAwaited, PandoraStartupFailed, PdxError, ProcessError
from pdx.domain.launches import Launch
from pdx.domain.records import GLOBAL, Scope
from pdx.domain.roles import PANDORA
from pdx.harness import registry
from pdx.hosts import box_processes, daemon_session
from pdx.hosts.tmux import Tmux
from pdx.store.maintenance import installation
from pdx.store.supervision import launches, pauses, setbacks
from pdx.supervisor import presence
from pdx.supervisor.box import Box
from pdx.system import sockets
from pdx.system.log import log_to
from pdx.system.paths import Paths
from pdx.system.text import tail
from pdx.system.waiting import wait_for
from pdx.views import daemon_health

if TYPE_CHECKING:
    from pdx.daemon.control import Reply, Request

_PATIENCE_SECONDS = 90
_POLL_SECONDS = 0.01
# The config that says how long may be gone too.
_STRAY_GRACE_SECONDS = 5
# How long a harness that says nothing is watched for dying at once. One that should report and
# stays silent is at a first-run dialog, which only the person can answer.
_SETTLE_SECONDS = {True: 4.0, False: 0.1}


def ask(paths: Paths, request: "Request", timeout: float = 10) -> "Reply | None":
    """The daemon's answer, or None if it gave none."""
    if (reply := sockets.exchange(paths.control_socket, request, timeout)) is None:
        return None
    if not reply["ok"]:
        raise IpcError(f"The daemon refused: {reply['error']}")
    data: Reply = reply["data"]
    return data


def is_open(paths: Paths) -> bool:
    """Waits out a daemon that is still starting or already stopping."""

    def settled() -> bool:
        return not presence.find(paths) or ask(paths, {"kind": "ping"}) is not None

    if not wait_for(settled, _PATIENCE_SECONDS, _POLL_SECONDS):
        raise IpcError(
            f"The daemon for {paths.data} is running but does not answer. "
            "Run `pdx close`, then `pdx open`."
        )
    return presence.find(paths) is not None


def require_not_older(paths: Paths) -> None:
    """An older version gets neither the daemon nor the agents of a newer one."""
    theirs = (last := presence.last(paths)) and last.installation
    in_use = presence.find(paths) or any(paths.runs.glob("run_*.pid"))
    if theirs and theirs.rank > installation.rank() and in_use:
        raise ProcessError(
            f"This box was opened by a newer Pandora's Box: {theirs}. "
            "Use that one, or close the box first with: pdx close"
        )


def require_nothing_abandoned(box: Box, held: int | None = None) -> box_processes.Found:
    """With no daemon at the lock, refuse to open beside agents that no daemon could adopt."""
    paths, former = box.paths, daemon_health.moved_from(box.paths)
    found = box_processes.find(paths.data, but_for=held)
    if former and box_processes.find(Path(former)).processes:
        cause = f"The data dir was moved from {former} while the box was open"
    elif found.processes and not _knows(box, [os.path.basename(mark) for mark in found.runs]):
        cause = f"The database in {paths.data} was moved or removed while the box was open"
    else:
        return found
    raise ProcessError(
        f"{cause}, and the box is still running. Put it back, or end the box with: pdx close"
    )


def _knows(box: Box, run_ids: list[str]) -> bool:
    if not box.paths.database.exists():
        return False
    # Damage is reported, with its own cure, by whatever comes next.
    with suppress(PdxError), box.store.read() as tx:
        return all(launches.get(tx, run_id) for run_id in run_ids)
    return True


def require_progress(paths: Paths) -> None:
    if (trouble := daemon_health.trouble(paths)) and trouble["kind"] == "failing":
        raise ProcessError(
            f"{trouble['cause']}\nStarting it again did not help. It goes on by itself once that "
            "is fixed. For the details, run: pdx daemon logs"
        )


def start_daemon(paths: Paths, flags: list[str], env: Mapping[str, str] = os.environ) -> None:
    env = opening.daemon_env(paths, env)
    errors = daemon_session.stderr_log(paths)
    daemon_session.start(paths, [*daemon_argv(), *flags], env)

    def answered_or_refused() -> bool:
        return ask(paths, {"kind": "ping"}) is not None or (
            bool(tail(errors).strip()) and not presence.find(paths)
        )

    wait_for(answered_or_refused, _PATIENCE_SECONDS, _POLL_SECONDS)
    # Something on stderr may have been only a warning.
    if not wait_for(lambda: ask(paths, {"kind": "ping"}) is not None, 3):
        daemon_session.remove(paths, env)
        raise ProcessError(f"The daemon did not start. {tail(errors).strip()}\nRun: pdx doctor")


def check_ready_to_open(box: Box) -> None:
    """Refuse broken config or a missing harness before anything is made."""
    opening.check_machine(box.paths, box.env)
    check_config(box)


def check_config(box: Box) -> None:
    agent = load(box.paths).agent(PANDORA, Scope(GLOBAL, "global"), box.paths.data)
    registry.choose(agent.harness, box.env)


def give_pandora_another_try(box: Box) -> bool:
    """A person has probably just fixed whatever stopped her. Says whether agents are running."""
    with box.store.write() as tx:
        pauses.resume(tx, pauses.launch_key(PANDORA, GLOBAL))
        return bool(launches.current(tx))


def wait_for_pandora(box: Box) -> Launch:
    def up_unless_failing() -> Launch | None:
        require_progress(box.paths)
        return _pandora_up(box)

    launch = wait_for(lambda: _pandora_up(box), 5, _POLL_SECONDS)
    if launch := launch or wait_for(up_unless_failing, _PATIENCE_SECONDS - 5, 0.1):
        return launch
    raise PandoraStartupFailed(
        f"Pandora did not start within {_PATIENCE_SECONDS} s. See: pdx daemon logs"
    )


def _pandora_up(box: Box) -> Launch | None:
    with box.store.read() as tx:
        hers = [each for each in launches.current(tx) if each.run.agent == PANDORA]
        setback = pauses.get(tx, pauses.launch_key(PANDORA, GLOBAL))
    if hers and _is_up(box, hers[0]):
        return hers[0]
    if setback and setback.failures > 1 and setbacks.awaits_server(setback):
        raise PandoraAwaited(
            f"Pandora has not started yet. {setback.reason}\n"
            "The box stays open, and she starts once it is ready. Then run: pdx attach"
        )
    # A single setback may only be the end of her previous session.
    if setback and (setback.failures > 1 or setback.until is None):
        raise PandoraStartupFailed(
            f"Pandora did not start. {setback.reason}\n"
            "Fix that and run `pdx open` again. `pdx doctor` checks the set-up."
        )
    return None


def _is_up(box: Box, launch: Launch) -> bool:
    run = launch.run
    if launch.phase != "live" or run.status != "live":
        return False
    reports = registry.declaration(run.harness_kind).reports_activity
    began = reports and launch.session_began_at is not None
    settled = (
        abs(time.time() - (launch.session_began_at or launch.launched_at))
        > _SETTLE_SECONDS[reports]
    )
    return (began or settled) and box.host_of(launch).look(run.id).liveness == "alive"


def close(box: Box) -> None:
    """Leave nothing running, whether the daemon is well, hung or gone, and its files too."""
    paths, former = box.paths, daemon_health.moved_from(box.paths)
    if presence.find(paths):
        asked = wait_for(
            lambda: not presence.find(paths) or bool(ask(paths, {"kind": "stop"}, 5)), 5
        )
        if not (
            asked and wait_for(lambda: not presence.find(paths), _PATIENCE_SECONDS, _POLL_SECONDS)
        ):
            _kill_daemon(paths)
    places = [paths.data, Path(former)] if former else [paths.data]
    left = {place: box_processes.find(place) for place in places}
    try:
        # One whose lock was removed would launch again whatever is ended.
        box_processes.stop_daemons(daemon for found in left.values() for daemon in found.daemons)
        if paths.database.exists() or paths.lock.exists():
            with presence.as_supervisor(paths):
                clear_out(box)
    finally:
        for place, found in left.items():
            box_processes.end(place, found, box.env, _STRAY_GRACE_SECONDS)


def clear_out(box: Box) -> None:
    """The caller holds the daemon's lock."""
    from pdx.supervisor import closing
    from pdx.workspace import checkouts
    from pdx.workspace.local_trunk import moving

    paths = box.paths
    log_to(paths.log)
    try:
        if paths.database.exists():
            closing.end_all(box)
        moving.recover(paths)
    finally:
        checkouts.stop_all(paths)
        for leftover in paths.data.glob("*.sock"):
            leftover.unlink(missing_ok=True)
        Tmux(paths, box.env).remove_all()


def _kill_daemon(paths: Paths) -> None:
    # The pid is signed into a lock that is still held, so it cannot be another process's.
    if (daemon := presence.find(paths)) and daemon.pid:
        with suppress(ProcessLookupError):
            os.kill(daemon.pid, signal.SIGKILL)
    wait_for(lambda: not presence.find(paths), 10)
