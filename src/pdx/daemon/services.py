"""What the daemon does besides supervising. It loads this once its first runs have started."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from importlib import import_module

import anyio
from anyio.abc import TaskGroup

from pdx.config.sections.limits import Limits
from pdx.daemon import chores, control, macos, outreach, reload, status_line, succession
from pdx.intake import events, socket_server
from pdx.scheduling import runner, watchers
from pdx.store.records import tasks
from pdx.supervisor.box import Box
from pdx.supervisor.loop import Supervisor

# So that the first launch in a repo does not wait for them.
import_module("pdx.workspace.checkouts")
import_module("pdx.workspace.preconditions")


def lasting(
    supervisor: Supervisor, secrets: Mapping[str, str], stopped: anyio.Event
) -> dict[str, Callable[[], Awaitable[None]]]:
    """By name, those that run for as long as the daemon does."""
    box = supervisor.box
    return {
        "config watcher": partial(reload.watch, box, stopped),
        "schedules and monitors": partial(runner.serve, box),
        "watchers": partial(watchers.serve, box),
        "hosts": partial(_hosts, box),
        "status line": partial(status_line.keep_current, box),
        "pruning": partial(chores.prune_hourly, box),
        "worktree sweep": partial(chores.sweep_worktrees, box, supervisor),
        "waiting landings": partial(chores.resume_landings, box),
        "pull requests": partial(outreach.forges, box),
        "curator": partial(_curator, box),
        "upgrades": succession.Watch(box, secrets).serve,
        "staying awake": partial(macos.keep_awake, box),
        "noting descendants": partial(macos.note_descendants, box),
        "discord": partial(outreach.discord, box, secrets),
        "notifications": partial(outreach.notify, box, secrets),
    }


async def listen(group: TaskGroup, supervisor: Supervisor, close: Callable[[], None]) -> None:
    """Returns once both sockets answer."""
    box = supervisor.box

    def limits() -> Limits:
        return box.config.section(Limits)

    await group.start(socket_server.serve, box.paths.intake_socket, limits, partial(_intake, box))
    # Last, because an answer to a ping means that the box is ready.
    answer = partial(control.answer, box, close, trouble=supervisor.trouble)
    await group.start(socket_server.serve, box.paths.control_socket, limits, answer)


async def _hosts(box: Box) -> None:
    while not box.may_have_remote_runs():
        await box.changes.wait()
    from pdx.daemon import remote_hosts

    await remote_hosts.serve(box)


async def _curator(box: Box) -> None:
    def has_reading() -> bool:
        with box.store.read() as tx:
            return bool(tasks.open_readings(tx))

    # She may have been turned off while the box was closed.
    is_needed = await anyio.to_thread.run_sync(has_reading)
    while not (is_needed or box.config.settings.tables.get("curator", {}).get("enabled")):
        await box.changes.wait()
    from pdx.curator import service

    await service.serve(box)


async def _intake(box: Box, event: dict[str, object]) -> events.Accepted:
    accepted = await anyio.to_thread.run_sync(events.accept, box.store, box.config, event)
    # The doorbell is heard late in a busy box.
    box.changes.announce()
    return accepted
