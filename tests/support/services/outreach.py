"""The daemon's Discord and notification services in the test's own process, with no agents."""

import socket
from contextlib import ExitStack
from dataclasses import replace

import anyio
from anyio.from_thread import start_blocking_portal

from pdx.daemon import outreach
from pdx.store.records import runs
from pdx.store.supervision import approvals
from pdx.supervisor.box import Box, Changes
from pdx.system import sockets
from tests.support.store import StoreDriver


class OutreachDriver(StoreDriver):
    def __init__(self, box, service):
        super().__init__(box.paths.data)
        self.box = box
        self._parts = Box.at(box.paths, box.env)
        self.store = self._parts.store
        self._service = getattr(outreach, service)
        self._running = ExitStack()

    def configure(self, **tables):
        self.box.write_config("supervisor.toml", tables)
        sockets.ring(self.box.paths.doorbell)

    def start(self, **secrets):
        self._parts = replace(self._parts, changes=Changes())
        portal = self._running.enter_context(start_blocking_portal())
        self._task, _ = portal.start_task(self._serve, secrets)
        self._running.callback(self._task.cancel)

    def stop(self):
        self._running.close()

    def wait(self, condition, what=None):
        def met():
            assert not self._task.done(), self._task.result()
            return condition()

        return self.box.wait(met, what)

    def log(self):
        return self.box.paths.log.read_text() if self.box.paths.log.exists() else ""

    def open_alerts(self):
        return [each for each in self.alerts() if each["status"] == "queued"]

    def ask(self, command="git push"):
        """A run waits for an approval. Returns its id."""
        ask = approvals.Ask("Bash", command, command, "/repo", "push", "It pushes.", command)
        return self.do(approvals.request, self.do(runs.get, self.run()), ask, 600).id

    async def _serve(self, secrets, task_status):
        path = self.box.paths.doorbell
        path.unlink(missing_ok=True)
        with sockets.bind(path, socket.SOCK_DGRAM) as bell:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._service, self._parts, secrets)
                task_status.started()
                while True:
                    await anyio.wait_readable(bell)
                    bell.recv(16)
                    self._parts.changes.announce()
