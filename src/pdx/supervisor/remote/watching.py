"""Keeps in touch with one host: says how it is, ends its strays, and gives it up if it is lost."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import structlog

from pdx import __version__
from pdx.domain.errors import PdxError
from pdx.hosts.remote.site import Site
from pdx.remote import dialling, health, places, tracking
from pdx.remote.dialling import Line
from pdx.remote.errors import Refused, Unreachable
from pdx.remote.health import Health
from pdx.remote.places import Place
from pdx.store.graph import alerts, queue
from pdx.store.records import scopes
from pdx.store.supervision import holdups, launches, pauses
from pdx.store.transaction import Tx
from pdx.supervisor.box import Box
from pdx.supervisor.remote import alerting, fencing
from pdx.supervisor.remote.placing import Placer
from pdx.system import sockets
from pdx.system.waiting import Stopwatch

log = structlog.get_logger(span="host")
_FIRST_TICK, _TICK_SECONDS = 0.05, 1.0
_LISTING_SECONDS = 30
# A site that no run owns is that of a `pdx host check`, which takes less than this.
_CHECK_SECONDS = 1800


class Watch:
    """Times are by a stopwatch, so a laptop's sleep is not counted against the host."""

    def __init__(self, box: Box, place: Place, is_configured: bool) -> None:
        self.place = place
        # False once config no longer leads there. It then stays only for its runs.
        self.is_configured = is_configured
        # Others of this name, after a change of its target. They share a file and an alert.
        self.namesakes: Sequence[Watch] = ()
        self._box, self._runs = box, box.remote_runs
        self._told = Health()
        self._asked_version_at = 0.0
        self._clock, self._health = Stopwatch(), Health()
        self._since: dict[str, float] = {}
        self._listing: threading.Thread | None = None
        self._listed_at = float("-inf")
        self._listed: Health = Health()
        self._unowned: dict[str, float] = {}
        self._may_have_alert = True
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._keep, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _keep(self) -> None:
        is_first = True
        while not self._stopped.is_set():
            try:
                if is_first:
                    self._let_go_of_forgotten()
                    is_first = False
                self._review(self._clock.read())
            except Exception as error:
                log.error("failed", step=f"host {self.place.name}", error=str(error))
            tick = _FIRST_TICK if self._health.state == "unknown" else _TICK_SECONDS
            self._stopped.wait(tick)
        with suppress(PdxError):
            is_named = self.namesakes or self.place.name in places.configured(self._box.config)
            if not (is_named or self._runs.tracked_on(self.place)):
                self._leave_no_alert()
        self._box.store.close()

    def _let_go_of_forgotten(self) -> None:
        """A store that was restored or reset knows nothing of them."""
        tracked = self._runs.tracked_on(self.place)
        for run_id in tracked:
            # This dials its site.
            self._runs.look(run_id)
        with self._box.store.read() as tx:
            current = {launch.run.id for launch in launches.current(tx)}
        self._give_up([run for run in tracked if run not in current])

    def _review(self, now: float) -> None:
        seen, sites = self._look(now), self._runs.sites(self.place)
        # A look at each run, every second, would be most of what an idle daemon does.
        tracked = [] if all(site.knows_all for site in sites) else self._runs.tracked_on(self.place)
        silent = [run for run in tracked if self._runs.look(run).liveness == "unknown"]
        waits = dict(self._runs.waits).items()
        delays = {run: why for run, (host, why) in waits if host == self.place.name}
        seen = replace(seen, silent=tuple(silent), delays=delays)
        if silent and not seen.why:
            seen = replace(seen, why=next((it.trouble.message for it in sites if it.trouble), ""))
        self._publish(seen)
        troubled = [*silent, *[""] * seen.is_failing]
        self._since = {each: self._since.get(each, now) for each in troubled}
        if troubled:
            self._see_to_loss(now)
        elif any(each._health.silent or each._health.is_failing for each in self.namesakes):
            self._may_have_alert = True
        elif seen.state == "up" and (self._may_have_alert or self._is_given_up()):
            self._recover()
        self._fence_strays(sites)

    def _look(self, now: float) -> Health:
        try:
            if self.is_configured:
                self._runs.configure(self.place)
            if self._runs.carrier(self.place).has_many_sites:
                return self._list_sites(now)
            site = self._runs.site(self.place, "")
            if line := site.line:
                self._ask_version_again(site, line, now)
                line.require_same_version()
                return Health("up", version=line.version)
            return _failing(site.trouble) if site.trouble else Health()
        except Unreachable as why:
            return _failing(why)

    def _ask_version_again(self, site: Site, line: Line, now: float) -> None:
        """A far side stays the version that it started as, though the host is upgraded."""

        def ask() -> None:
            box = self._box
            with suppress(PdxError), dialling.visit(box.paths, site.place, "", box.env) as fresh:
                if fresh.version != line.version:
                    line.close()

        is_due = now - self._asked_version_at >= self.place.settings.silence_seconds
        if is_due and line.version != __version__:
            self._asked_version_at = now
            threading.Thread(target=ask, daemon=True).start()

    def _is_given_up(self) -> bool:
        return health.is_given_up(self._box.paths, self.place.name)

    def _publish(self, seen: Health) -> None:
        last = self._health
        seen = replace(seen, since=last.since if seen.state == last.state else time.time())
        self._health, others = seen, self.namesakes
        if self.is_configured or (seen.silent and not any(it.is_configured for it in others)):
            theirs = (run for each in others for run in each._health.silent)
            if (told := replace(seen, silent=(*seen.silent, *theirs))) != self._told:
                health.write(self._box.paths, self.place.name, told)
                self._told = told
                sockets.ring(self._box.paths.doorbell)

    def _see_to_loss(self, now: float) -> None:
        box, name, seen = self._box, self.place.name, self._health
        self._may_have_alert, limit = True, self.place.settings.lost_seconds
        # A new daemon has yet to try, and the host may be back.
        if self._is_given_up() and seen.state != "unknown":
            self._give_up(self._runs.out_of_reach(seen.silent))
            self._end_waiting("it was given up")
            return
        longest = now - min(self._since.values())
        if longest < limit and seen.state != "refused":
            return
        overdue = [run for run in seen.silent if now - self._since[run] >= limit]
        with box.store.read() as tx:
            placer = Placer(tx, box.config, {})
            # That another host answers shows that the fault is not in this machine's network.
            moving = [run for run in overdue if _has_another_host(tx, placer, run)]
            is_news = alerts.keyed(tx, alerting.lost_key(name)) is None
            is_news = is_news and bool(seen.silent or _work_waits(tx, placer, name))
        if is_news:
            with box.store.write() as tx:
                alerting.lost(tx, name, seen, longest, moving)
        self._give_up(moving)

    def _give_up(self, run_ids: list[str]) -> None:
        for run_id in run_ids:
            log.warning("given up", run_id=run_id, host=self.place.name)
            self._runs.give_up(run_id)
            sockets.ring(self._box.paths.doorbell)

    def _recover(self) -> None:
        health.set_given_up(self._box.paths, self.place.name, False)
        self._end_waiting("it answers again")
        self._may_have_alert = False

    def _end_waiting(self, resolution: str) -> None:
        """Retires the alert, and has Hope try her checks again at once."""
        store, name = self._box.store, self.place.name
        key, checks = alerting.lost_key(name), _of_checks(name)
        with store.read() as tx:
            is_needed = alerts.keyed(tx, key) or pauses.get(tx, checks)
        if is_needed:
            with store.write() as tx:
                alerts.settle(tx, key, resolution)
                pauses.resume(tx, checks)

    def _leave_no_alert(self) -> None:
        self._end_waiting("the host is no longer used")
        with self._box.store.write() as tx:
            pauses.resume_matching(tx, pauses.of_host(self.place.name))

    def _fence_strays(self, sites: list[Site]) -> None:
        """Each is tried once on each stream, and beside this thread, since it may take long."""
        for site in sites:
            for run_id in site.take_strays():
                if not tracking.is_tracked(self._box.paths, run_id):
                    threading.Thread(target=self._fence, args=(site, run_id), daemon=True).start()

    def _fence(self, site: Site, run_id: str) -> None:
        try:
            fencing.fence(self._box, site, run_id)
        except (PdxError, OSError) as error:
            log.warning("not fenced", run_id=run_id, host=self.place.name, error=str(error))
        finally:
            self._box.store.close()

    def _list_sites(self, now: float) -> Health:
        """In a thread of its own, since the cluster may be slow to fail."""
        is_calm = self._listed.state == "up" and not self._health.silent
        is_due = now - self._listed_at >= (_LISTING_SECONDS if is_calm else _TICK_SECONDS)
        if is_due and not (self._listing and self._listing.is_alive()):
            self._listed_at = now
            self._listing = threading.Thread(target=self._sweep, args=(now,), daemon=True)
            self._listing.start()
        return self._listed

    def _sweep(self, now: float) -> None:
        box, carrier = self._box, self._runs.carrier(self.place)
        try:
            sites = carrier.sites()
        except Unreachable as why:
            self._listed = _failing(why)
            return
        self._listed = Health("up")
        self._unowned = {site: self._unowned.get(site, now) for site in sites}
        with suppress(PdxError, OSError):
            for site in sites:
                self._sweep_one(site, now)
            for each in self._runs.sites(self.place):
                if each.ending and not tracking.is_tracked(box.paths, each.name):
                    self._runs.forget(each.name)
        box.store.close()

    def _sweep_one(self, site: str, now: float) -> None:
        box, (owner, is_visit, _) = self._box, site.partition(".")
        if tracking.is_tracked(box.paths, site):
            return
        if is_visit:
            with box.store.read() as tx:
                launch = launches.get(tx, owner)
            if launch.phase != "gone" if launch else now - self._unowned[site] < _CHECK_SECONDS:
                return
        remote = None if is_visit else self._runs.record(site)
        # Once such a site is reached, it lists its run as a stray.
        if remote and remote.unreturned and not self._runs.site(self.place, site).ending:
            return
        self._runs.carrier(self.place).remove(site)


def _failing(why: Unreachable) -> Health:
    return Health("refused" if isinstance(why, Refused) else "down", why.message)


def _of_checks(host: str) -> str:
    return holdups.key(holdups.host_cause(host))


def _has_another_host(tx: Tx, placer: Placer, run_id: str) -> bool:
    if (launch := launches.get(tx, run_id)) is None:
        return True
    run = launch.run
    if (role := tx.rules.roles.get(run.agent)) is None:
        return False
    offers = placer.offers(role, scopes.get(tx, run.scope_id), launch.capability)
    return any(offer.obstacle is None for offer in offers)


def _work_waits(tx: Tx, placer: Placer, host: str) -> bool:
    """An idle box wakes nobody for a host that is switched off."""
    return bool(holdups.parked(tx, _of_checks(host))) or any(
        offer.host == host
        for work in queue.ready(tx)
        for role in tx.rules.claimants(work.capability)
        for offer in placer.offers(role, scopes.get(tx, work.scope_id), work.capability)
    )
