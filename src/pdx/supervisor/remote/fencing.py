"""Ending what a host still has of a run that the box no longer tracks."""

from dataclasses import replace

import structlog

from pdx.domain.errors import PdxError
from pdx.harness.usage import spending
from pdx.hosts.remote.site import Site
from pdx.remote.errors import Unreachable
from pdx.store.graph import alerts
from pdx.store.supervision import launches
from pdx.supervisor.box import Box
from pdx.supervisor.remote import alerting
from pdx.workspace.remote import returning

log = structlog.get_logger(span="host")


def fence(box: Box, site: Site, run_id: str) -> None:
    """Its task may be another run's by now, so its work goes to a branch of its own."""
    elsewhere = box.remote_runs
    if not elsewhere.stop_at(site, run_id, box.settings.stop_grace_seconds):
        return
    if (remote := elsewhere.record(run_id)) and remote.unreturned:
        with box.store.read() as tx:
            launch = launches.get(tx, run_id)
        if launch:
            # It went on spending while it was out of reach.
            usage = spending.at_end(box.paths, launch)
            with box.store.write() as tx:
                spending.account(tx, box.config, launch, usage)
        try:
            saved = returning.save_aside(site.reach().ask, box.paths, run_id)
        except (PdxError, OSError) as error:
            if launch and not isinstance(error, Unreachable):
                with box.store.write() as tx:
                    alerting.work_left(tx, launch, elsewhere, str(error))
            raise
        if launch:
            with box.store.write() as tx:
                tx.event("run.fenced", run_id=run_id, host=site.place.name)
                alerting.saved_aside(tx, launch, saved)
                alerts.settle(tx, alerting.work_left_key(run_id), "it was saved aside")
        elsewhere.note(run_id, replace(remote, unreturned=False))
    elsewhere.remove(site.carrier, site, run_id)
    elsewhere.forget(run_id)
    log.info("fenced", run_id=run_id, host=site.place.name)
