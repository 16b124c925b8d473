"""The daemon: the supervisor, its doorbell and the services, in one event loop.

A signal stops the daemon and leaves the agents for the next one to adopt. Only `stop` on the
control socket closes the box.
"""

import gc
import math
import os
import signal
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial

import anyio
import structlog
from anyio.abc import TaskGroup, TaskStatus

from pdx.daemon import lifecycle, succession, warm_server
from pdx.domain.errors import PdxError
from pdx.scheduling.event_loop import EventLoop
from pdx.supervisor import presence
from pdx.supervisor.box import Box
from pdx.supervisor.loop import Supervisor
from pdx.system import sockets
from pdx.system.paths import Paths
from pdx.system.secrets import take_from_environment

log = structlog.get_logger(span="daemon")
# A launch may be in a set-up command that takes minutes. The next supervisor can finish it.
_DRAIN_SECONDS = 10
# Each ring that is answered wakes every service. This many are answered at once, and in a longer
# storm of commits one in each interval, which leaves the CPU to those who make them.
_RINGS_AT_ONCE = 40
_RING_SECONDS = 0.05
# The longest that the other services wait for the first launches, such as Pandora's.
_FIRST_LAUNCHES_SECONDS = 0.25


def run(
    paths: Paths,
    reference: Mapping[str, str],
    overrides: Mapping[str, float],
    secrets: Mapping[str, str] | None = None,
    forked: warm_server.Forked | None = None,
) -> None:
    secrets = take_from_environment() if secrets is None else secrets
    lifecycle.require_not_older(paths)
    last = presence.last(paths)
    with presence.as_supervisor(paths, overrides):
        box = Box.at(paths, os.environ, reference, overrides)
        succession.move_in(box, last)
        log.info("started", pid=os.getpid())
        # What is loaded by now stays, so no collection need ever visit it. The one that
        # follows is free, and ends the respite that the client gave the imports.
        gc.freeze()
        gc.collect()
        daemon = _Daemon(box, secrets, warm_server.WarmServer(forked))
        if anyio.run(daemon.serve, backend_options={"loop_factory": EventLoop}):
            for each in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
                signal.signal(each, signal.SIG_IGN)
            lifecycle.clear_out(box)
        log.info("stopped")


class _Daemon:
    def __init__(self, box: Box, secrets: Mapping[str, str], warm: warm_server.WarmServer) -> None:
        self._box = box
        self._warm = warm
        self._secrets = secrets
        self._closing = False

    async def serve(self) -> bool:
        """Run until told to stop. Returns whether the box is to be closed."""
        self._stopped = anyio.Event()
        paths = self._box.paths
        in_charge = partial(presence.require_same_lock, paths, paths.lock.stat())
        supervisor = Supervisor(self._box, in_charge)
        async with anyio.create_task_group() as loop:
            async with anyio.create_task_group() as services:
                await services.start(self._on_signals, supervisor)
                await services.start(self._doorbell)
                services.start_soon(_keep_running, "warm server", self._warm.serve)
                loop.start_soon(supervisor.run)
                # A harness takes longer to start than the services do, so it goes first.
                with anyio.move_on_after(_FIRST_LAUNCHES_SECONDS):
                    await supervisor.caught_up.wait()
                await self._start_services(services, supervisor)
                presence.set_serving(paths, True)
                await self._stopped.wait()
                presence.set_serving(paths, False)
                supervisor.stop()
                services.cancel_scope.cancel()
            loop.cancel_scope.deadline = anyio.current_time() + _DRAIN_SECONDS
        return self._closing

    async def _start_services(self, group: TaskGroup, supervisor: Supervisor) -> None:
        from pdx.daemon import services

        for name, service in services.lasting(supervisor, self._secrets, self._stopped).items():
            group.start_soon(_keep_running, name, service)
        await services.listen(group, supervisor, self._close)

    def _close(self) -> None:
        self._closing = True
        self._stopped.set()

    async def _on_signals(self, supervisor: Supervisor, task_status: TaskStatus[None]) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            task_status.started()
            async for received in signals:
                log.info("signalled", signal=received.name)
                supervisor.stop()
                self._stopped.set()

    async def _doorbell(self, task_status: TaskStatus[None]) -> None:
        path = self._box.paths.doorbell
        with sockets.bind(path, socket.SOCK_DGRAM) as bell:
            bell.setblocking(False)
            task_status.started()
            due = -math.inf
            try:
                while True:
                    await anyio.wait_readable(bell)
                    now = anyio.current_time()
                    due = max(due, now - _RINGS_AT_ONCE * _RING_SECONDS) + _RING_SECONDS
                    if due > now:
                        await anyio.sleep(due - now)
                    with suppress(BlockingIOError):
                        while bell.recv(16):
                            pass
                    self._box.changes.announce()
            finally:
                path.unlink(missing_ok=True)


async def _keep_running(name: str, service: Callable[[], Awaitable[None]]) -> None:
    """A service that fails is started again, and takes nothing else down with it."""
    wait = 0.5
    while True:
        began = anyio.current_time()
        try:
            return await service()
        except Exception as error:
            expected = isinstance(error, PdxError | OSError)
            log.error("failed", step=name, error=str(error), exc_info=None if expected else error)
        wait = 0.5 if anyio.current_time() - began > 60 else min(wait * 2, 60)
        await anyio.sleep(wait)
