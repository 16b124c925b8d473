"""The daemon's own part in an upgrade: as the one that comes, and as the one that goes."""

import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress

import anyio
import structlog

from pdx.config.seed import seed
from pdx.domain.errors import PdxError
from pdx.domain.text import one_line, printable
from pdx.hosts import launchers
from pdx.store import migrations
from pdx.store.graph import alerts
from pdx.store.maintenance import handover, installation
from pdx.store.messaging import messages
from pdx.store.supervision import approvals, launches
from pdx.store.transaction import Tx
from pdx.supervisor import presence
from pdx.supervisor.box import Box
from pdx.system.paths import Paths

log = structlog.get_logger(span="upgrade")
_LOOK_SECONDS = 3
_FAILED = "upgrade_failure"


def move_in(box: Box, last: presence.Daemon | None) -> None:
    """Open the store, and replace what another installation has left."""
    if last is None or last.installation == installation.current():
        box.store.open()
        return
    # A full disk must not keep the daemon from starting.
    with suppress(OSError):
        launchers.install(box.paths)
        seed(box.paths)
    brains = box.config.settings.brains
    with box.store.write() as tx:
        alerts.settle(tx, _FAILED, "a new version took over")
        for run in (launch.run for launch in launches.current(tx)):
            # Hope is our own code, and the old code has lost its store or its files.
            if run.agent in brains and brains[run.agent].module:
                launches.terminating(tx, run.id, "upgrade")
        if not last.installation or last.installation.schema < migrations.head():
            _drop_requests(tx, box.paths)
    log.info("took over", from_version=last.version, from_pid=last.pid)


def _drop_requests(tx: Tx, paths: Paths) -> None:
    """The call that waited was old code, so it gave up at the migration and hears no answer."""
    for each in approvals.pending(tx):
        if paths.link(each.run_id).exists():
            # That call is sent again, to this daemon, and goes on waiting.
            continue
        approvals.close(tx, each.id, "abandoned", "The box was upgraded before anyone answered.")
        text = (
            "The box was upgraded while a call of yours waited for approval, so that call was "
            f"refused. Nothing is wrong. Make it again: {one_line(each.summary, 200)}"
        )
        with suppress(PdxError):
            messages.send(tx, run_id=each.run_id, sender="pdx", text=text)


class Watch:
    """Hands the box to whatever is installed over this daemon's files."""

    def __init__(self, box: Box, secrets: Mapping[str, str]) -> None:
        self._paths, self._env = box.paths, {**box.env, **secrets}
        self._store = box.store
        self._known = _installed()

    async def serve(self) -> None:
        before = None
        while True:
            await anyio.sleep(_LOOK_SECONDS)
            if (found := _installed()) in (None, self._known):
                continue
            # The installer has finished once the files stand still.
            if before != (before := installation.fingerprint(installation.package())):
                continue
            log.info("files replaced")
            if complaint := await self._hand_over():
                await anyio.to_thread.run_sync(self._report, complaint)
                raise PdxError(f"The new files did not take over. {complaint}")
            self._known = found
            await anyio.to_thread.run_sync(self._settle)

    def _settle(self) -> None:
        with self._store.write() as tx:
            alerts.settle(tx, _FAILED, "the old files are back")

    def _report(self, complaint: str) -> None:
        body = (
            f"{printable(complaint)}\n\nThe old daemon works on, but commands now run the new "
            "files. Fix that, or install the old version again. The box then moves over by itself."
        )
        with self._store.write() as tx:
            alerts.raise_alert(tx, _FAILED, "A new version could not take over", body, key=_FAILED)

    async def _hand_over(self) -> str | None:
        """Not in a worker thread: our exit would wait for that, and it waits for our exit."""
        complaint: Future[str | None] = Future()

        def request() -> None:
            try:
                complaint.set_result(handover.request(self._paths, self._env))
            except PdxError as error:
                complaint.set_result(error.message)

        threading.Thread(target=request, daemon=True).start()
        while not complaint.done():
            await anyio.sleep(0.2)
        return complaint.result()


def _installed() -> tuple[int, int] | None:
    """Changes with each installation, but not with each edit of a checkout."""
    try:
        found = os.stat(os.path.join(installation.package(), "__init__.py"))
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns
