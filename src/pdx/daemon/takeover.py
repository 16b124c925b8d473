"""Putting this installation's daemon in the place of an older or a stuck one. Agents carry on.

`python -m pdx.daemon.takeover` does it for whoever notices an upgrade: a command that is about
to migrate the store, or a daemon whose files have been replaced.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import psutil

from pdx.config import terminal
from pdx.config.load import effective
from pdx.daemon import lifecycle, opening
from pdx.daemon.service import definition, setup
from pdx.domain.errors import PdxError, ProcessError
from pdx.hosts import box_processes, launchers
from pdx.hosts.local.spec import without_run_variables
from pdx.integrations import outages
from pdx.store.connection import require_sqlite
from pdx.store.graph import alerts
from pdx.store.maintenance import handover, installation, migrate
from pdx.supervisor import presence
from pdx.supervisor.box import Box
from pdx.system import secrets
from pdx.system.paths import Paths
from pdx.system.requirements import programs
from pdx.system.waiting import wait_for
from pdx.views import daemon_health
from pdx.views.daemon_health import Trouble

# A daemon whose passes fail says so after the third, which is 3 s after the first.
_PROOF_SECONDS = 5
_SECRET_LOST = (
    f"A new daemon has taken over the box. The old one had {' or '.join(secrets.VARIABLES)}, and "
    "the command that replaced it did not, so Discord or notifications have stopped.\n"
    "Name a file instead, as discord.token_file or notify.urls_file in supervisor.toml. "
    "Or, in a shell that has the variable, run: pdx daemon restart"
)


@dataclass(frozen=True)
class Predecessor:
    process: psutil.Process
    overrides: Mapping[str, float]
    env: Mapping[str, str]
    # Whether it was handed a secret of the box's own, which no other process can read.
    had_secrets: bool
    # None if it is only that its files have been replaced.
    trouble: Trouble | None


def due(paths: Paths, *, if_stuck: bool = True, always: bool = False) -> Predecessor | None:
    """The daemon that should give way to ours. Raises if ours would not help."""
    wait_for(lambda: not _is_busy(paths), daemon_health.BUSY_SECONDS, 0.01)
    trouble = daemon_health.trouble(paths, 2 * daemon_health.ANSWER_SECONDS)
    daemon, ours = presence.find(paths), installation.rank()
    if not (daemon and daemon.pid):
        return None
    theirs = daemon.installation
    if trouble and (trouble["kind"] == "moved" or (theirs and theirs.rank > ours)):
        raise ProcessError(f"{trouble['cause']} Run: {trouble['command']}")
    if not (always or installation.supersedes(theirs) or (trouble and if_stuck)):
        return None
    with suppress(psutil.Error):
        # `pdx restore` holds the lock too, under the last daemon's signature.
        if box_processes.is_daemon(process := psutil.Process(daemon.pid)):
            env = _environment(process)
            plain = {name: value for name, value in env.items() if name not in secrets.CARRIERS}
            return Predecessor(process, daemon.overrides, plain, plain != env, trouble)
    return None


def take_over(
    box: Box, old: Predecessor, flags: Mapping[str, float], env: Mapping[str, str]
) -> None:
    """The caller holds the turn. `flags` and `env` go over what the old daemon had."""
    paths, box = box.paths, replace(box, env={**old.env, **env})
    handover.refuse_work_in_progress(paths)
    # What would keep the new daemon from starting must not cost the box its old one.
    import_module("pdx.daemon.main")
    import_module("pdx.daemon.services")
    effective(paths)
    programs.refuse_old(box.env, terminal.of_box(paths))
    require_sqlite()
    migrate.rehearse(paths.database)
    # First, since the old launchers are refused by a store that has been migrated.
    launchers.install(paths)
    setup.point_here(box)
    is_hung = old.trouble and old.trouble["kind"] == "hung"
    box_processes.stop_daemons([old.process], 2 if is_hung else box_processes.DAEMON_GRACE_SECONDS)
    given = opening.as_flags({**old.overrides, **flags})
    if definition.is_served(old.env):
        setup.start_daemon(box, given, afresh=True)
    else:
        lifecycle.start_daemon(paths, given, box.env)
    if old.had_secrets and not any(map(box.env.get, secrets.VARIABLES)):
        with box.store.write() as tx:
            title = "The new daemon lacks a secret"
            alerts.raise_alert(tx, outages.KIND, title, _SECRET_LOST, key=outages.SECRET_LOST)
    if old.trouble and old.trouble["kind"] == "failing":
        wait_for(lambda: lifecycle.require_progress(paths), _PROOF_SECONDS, 0.2)


def restart(paths: Paths, env: Mapping[str, str]) -> None:
    """Replace the daemon although it seems well, since a person asks."""
    closed = ProcessError("The box is closed, so there is no daemon to restart. Run: pdx open")
    if not presence.find(paths):
        raise closed
    with lifecycle.turn(paths):
        lifecycle.require_not_older(paths)
        if (old := due(paths, always=True)) is None:
            raise closed
        # A service has its own.
        is_given = definition.is_served(old.env) or any(map(env.get, secrets.VARIABLES))
        if old.had_secrets and not is_given:
            raise ProcessError(
                f"The daemon was given {' or '.join(secrets.VARIABLES)}, and this shell has "
                "neither, so a new one would lose it. Set it here, and run this again."
            )
        take_over(Box.at(paths, old.env), old, {}, env)


def _is_busy(paths: Paths) -> bool:
    daemon = presence.find(paths)
    return bool(daemon and daemon.busy_since is not None and not daemon_health.trouble(paths))


def _environment(daemon: psutil.Process) -> dict[str, str]:
    try:
        env = daemon.environ()
    except (psutil.Error, OSError):
        env = {}
    env = env or without_run_variables(os.environ)
    if search := env.get("PYTHONPATH"):
        # An entry that led to the old code leads to ours.
        ours = str(Path(installation.package()).parent)
        env["PYTHONPATH"] = os.pathsep.join(
            ours if Path(each, "pdx", "__init__.py").exists() else each
            for each in search.split(os.pathsep)
        )
    return env


def _upgrade() -> None:
    kept = secrets.take_from_environment()
    paths = Paths.from_env(os.environ)
    if presence.find(paths):
        with lifecycle.turn(paths):
            if old := due(paths, if_stuck=False):
                user = old.env.get("PDX_USER_DATA_DIR", "")
                paths = Paths.from_env({"PDX_DATA_DIR": str(paths.data), "PDX_USER_DATA_DIR": user})
                take_over(Box.at(paths, old.env), old, {}, kept)
    elif (last := presence.last(paths)) and installation.supersedes(last.installation):
        # For the agents that have outlived their daemon.
        launchers.install(paths)


def main() -> None:
    # In a child of its own session, so that a caller who is ended cannot leave it half done.
    if child := os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os.setsid()
    try:
        _upgrade()
    except (PdxError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
