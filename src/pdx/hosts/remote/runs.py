"""Every run on another machine, behind the protocol of a host.

The box tracks a run from `open` until `clear`. Whatever a site has that the box does not track is a
stray: its calls reach nothing, and the daemon ends it.
"""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pdx.domain.errors import LaunchError, PdxError
from pdx.domain.launches import Launch
from pdx.hosts.protocol import Host, Program, Sighting, Started, Whereabouts
from pdx.hosts.remote import copies
from pdx.hosts.remote.lender import Lender
from pdx.hosts.remote.site import Site
from pdx.remote import borrowing, carriers, health, record, requests, tracking
from pdx.remote.carriers import Carrier
from pdx.remote.dialling import Line
from pdx.remote.errors import Refused, Unreachable
from pdx.remote.places import Place
from pdx.remote.record import Remote
from pdx.sandbox import record as confinements
from pdx.system import sockets
from pdx.system.paths import Paths
from pdx.system.text import tail
from pdx.system.waiting import Stopwatch, wait_for

_PAUSE_SECONDS = 0.5
# For a cluster to notice that a pod has died.
_NOTICE_SECONDS = 8


class RemoteRuns(Host):
    confines = True

    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        sockets.allow_many()
        self.paths, self._env = paths, env
        self._changing = threading.RLock()
        self._records: dict[str, Remote] = {}
        self._sites: dict[tuple[str, str], Site] = {}
        self._carriers: dict[str, tuple[Place, Carrier]] = {}
        self._lender: Lender | None = None
        # For each run whose site is being made: its host, and why that takes a while.
        self.waits: dict[str, tuple[str, str]] = {}

    def open(
        self, run_id: str, remote: Remote, waiting: Callable[[str], None] = lambda why: None
    ) -> Line:
        """Make room for a run. From here on it needs `stop` and `clear`, even if this raises."""
        self.note(run_id, remote)
        tracking.track(self.paths, run_id)
        # The host's watch may not have seen these settings yet.
        self.configure(remote.place)
        self.carrier(remote.place).make(run_id, waiting)
        line = self._first_line(remote.place, run_id, waiting)
        line.require_same_version()
        line.ask("runs.begin", {"run": run_id})
        self.note(run_id, replace(remote, far_data=str(line.data)))
        return line

    def _first_line(self, place: Place, run_id: str, waiting: Callable[[str], None]) -> Line:
        """A pod on a new node can be out of reach for a while. Behind a proxy, it may stay so."""
        site, waited = self.site(place, run_id), Stopwatch()
        while True:
            try:
                return site.reach()
            except Unreachable as why:
                if site.ending or isinstance(why, Refused) or not site.carrier.has_many_sites:
                    raise
                if waited.read() > place.settings.start_seconds:
                    fix = "The cluster must allow `kubectl exec`, over a WebSocket."
                    raise Refused(f"Its pod runs, but cannot be reached. {why}", fix) from None
                self._unstarted(run_id)
                waiting(why.message.rstrip("."))
            time.sleep(_PAUSE_SECONDS)

    def explained(self, run_id: str, error: Exception) -> Exception:
        """A pod that dies in its launch, as of a set-up that is too big, looks like a lost link."""
        remote = self.record(run_id)
        site = remote and not remote.started and self._sites.get(self._key(remote, run_id))
        if not (site and site.carrier.has_many_sites and type(error) is Unreachable):
            return error

        def is_clear() -> bool:
            site.hurry()
            is_back = (line := site.line) and not line.stream.lost.is_set()
            return bool(site.ending or is_back) or not tracking.is_tracked(self.paths, run_id)

        wait_for(is_clear, _NOTICE_SECONDS, _PAUSE_SECONDS)
        return Refused(site.ending) if site.ending and site.ending != carriers.DELETED else error

    def start(self, program: Program) -> Started:
        """Its paths are the far side's, and its variables go on top of those there.

        After `Unreachable` it may be running. A later look will tell.
        """
        run_id = program.run_id
        site = self.site(self._unstarted(run_id).place, run_id)
        try:
            line = site.reach()
        except Unreachable:
            self._unstarted(run_id)
            raise
        with self._changing:
            self.note(run_id, remote := replace(self._unstarted(run_id), started=True))
        site.sightings.setdefault(run_id, None)
        walls = program.confinement and confinements.written(program.confinement)
        files = {os.fspath(path): content for path, content in program.files.items()}
        args = {**vars(program), "argv": list(program.argv), "env": dict(program.env)}
        args |= {"run": run_id, "mode": remote.mode, "files": files, "confinement": walls}
        try:
            said = requests.having(line.ask("runs.start", args), sent=int, name=str)
        except Unreachable:
            raise
        except PdxError:
            self.stop(run_id, 0)
            raise
        site.catch_up(line, said["sent"])
        return Started(self.look(run_id).pid, said["name"][:200])

    def _unstarted(self, run_id: str) -> Remote:
        if (remote := self.record(run_id)) is None or not tracking.is_tracked(self.paths, run_id):
            raise LaunchError(f"{run_id} was stopped while it was starting.")
        if remote.started:
            raise LaunchError(f"{run_id} was launched before, and a run launches once.")
        return remote

    def look(self, run_id: str) -> Sighting:
        if (remote := self.record(run_id)) is None or not remote.started:
            return Sighting("gone")
        if not tracking.is_tracked(self.paths, run_id):
            return Sighting("gone", *remote.ended or ())
        site = self.site(remote.place, run_id)
        last = site.sightings.get(run_id)
        if site.ending:
            return last if last and last.liveness == "gone" else Sighting("gone")
        return (site.line and last) or Sighting("unknown")

    def stop(self, run_id: str, grace: float) -> bool:
        with self._changing:
            if (remote := self.record(run_id)) is None or not tracking.is_tracked(
                self.paths, run_id
            ):
                return True
            if not remote.started:
                # Before a start that is under way can go ahead.
                tracking.let_go(self.paths, run_id)
        if not remote.started:
            self.clear(run_id)
            return True
        site = self.site(remote.place, run_id)
        try:
            if not self.stop_at(site, run_id, grace):
                return False
        except PdxError:
            if not site.ending:
                if is_given_up := health.is_given_up(self.paths, remote.place.name):
                    self.clear(run_id, keep=True)
                return is_given_up
        last = self.look(run_id)
        with self._changing:
            # It may have been given up meanwhile.
            remote = self.record(run_id) or remote
            self.note(run_id, replace(remote, ended=(last.pid, last.exit_status)))
        return True

    def stop_at(self, site: Site, run_id: str, grace: float) -> bool:
        """Afterwards the box has all of its logs and transcripts."""
        line, files = site.reach(), self.paths.run_files(run_id)
        if files.remote.exists():
            site.sightings.setdefault(run_id, None)
        said = line.ask("runs.stop", {"run": run_id, "grace": grace, "has": copies.listing(files)})
        site.catch_up(line, requests.having(said, sent=int, stopped=bool)["sent"])
        return bool(said["stopped"])

    def clear(self, run_id: str, *, keep: bool = False) -> None:
        """Let go of it, and remove what it has there. With `keep` that stays, as a stray."""
        if (remote := self.record(run_id)) is None:
            return
        if keep:
            self.note(run_id, replace(remote, unreturned=remote.started))
        # One that was given up may still be at work. Only fencing it off may remove it.
        keep = keep or remote.unreturned
        tracking.let_go(self.paths, run_id)
        with suppress(PdxError):
            carrier, site = self.carrier(remote.place), self._sites.get(self._key(remote, run_id))
            if not keep and (site or carrier.has_many_sites):
                self.remove(carrier, site, run_id)
        self.forget(run_id)

    def give_up(self, run_id: str) -> None:
        """It becomes a stray, even if its site's stream has opened meanwhile."""
        remote = self.record(run_id)
        self.clear(run_id, keep=True)
        if remote and (site := self._sites.get(self._key(remote, run_id))):
            site.add_strays([run_id])

    def remove(self, carrier: Carrier, site: Site | None, run_id: str) -> None:
        try:
            if site and (line := site.line):
                line.ask("runs.clear", {"run": run_id})
        finally:
            carrier.remove(run_id)

    def forget(self, run_id: str) -> None:
        with self._changing:
            self._records.pop(run_id, None)
            for site in self._sites.values():
                site.forget(run_id)
            own = [self._sites.pop(key) for key in list(self._sites) if key[1] == run_id]
        for site in own:
            site.close()

    def output(self, run_id: str) -> str:
        remote = self.record(run_id)
        site = self._sites.get(self._key(remote, run_id)) if remote else None
        said = site.ending or "" if site else ""
        if remote and remote.started and tracking.is_tracked(self.paths, run_id) and not said:
            with suppress(PdxError):
                return str(self._ask(site, run_id, "runs.output", {}))[-16000:]
        return "\n".join(filter(None, [tail(self.paths.run_files(run_id).stderr), said]))

    def type_line(self, run_id: str, line: str) -> bool:
        with suppress(PdxError):
            if remote := self.record(run_id):
                site = self.site(remote.place, run_id)
                return bool(self._ask(site, run_id, "runs.type_line", {"line": line}))
        return False

    def whereabouts(self, launch: Launch) -> Whereabouts:
        remote = self.record(launch.run.id)
        command = self.carrier(remote.place).by_hand(launch.run.id) if remote else "pdx host list"
        return Whereabouts(f"pid {launch.pid} on {launch.remote}", command)

    def running(self) -> list[str]:
        return tracking.tracked(self.paths)

    def is_helper(self, argv: Sequence[str]) -> bool:
        return bool(argv) and argv[-1].endswith(" ".join(carriers.SERVE))

    def line_of(self, run_id: str) -> Line | None:
        """None if nothing of the run can be reached any more."""
        remote = self.record(run_id)
        if not (remote and remote.far_data and tracking.is_tracked(self.paths, run_id)):
            return None
        site = self.site(remote.place, run_id)
        try:
            return site.reach()
        except Unreachable:
            if site.ending:
                return None
            raise

    def record(self, run_id: str) -> Remote | None:
        """Every pass asks, and only this process writes it."""
        if (found := self._records.get(run_id)) is None:
            with self._changing:
                found = record.read(self.paths.run_files(run_id))
                if found and tracking.is_tracked(self.paths, run_id):
                    self._records[run_id] = found
        return found

    def note(self, run_id: str, remote: Remote) -> None:
        with self._changing:
            record.write(self.paths.run_files(run_id), remote)
            self._records[run_id] = remote

    def carrier(self, place: Place) -> Carrier:
        with self._changing:
            if place.key not in self._carriers:
                self._carriers[place.key] = place, carriers.of(place, self._env)
            return self._carriers[place.key][1]

    def configure(self, place: Place) -> None:
        """Runs keep the settings of their launch, until config has newer ones for that place."""
        with self._changing:
            if place.key in self._carriers and self._carriers[place.key][0] == place:
                return
            carrier = carriers.of(place, self._env)
            self._carriers[place.key] = place, carrier
            sites = self.sites(place)
        for site in sites:
            site.redial(place, carrier)

    def site(self, place: Place, run_id: str) -> Site:
        with self._changing:
            carrier = self.carrier(place)
            key = place.key, run_id if carrier.has_many_sites else ""
            if key not in self._sites:
                self._lender = self._lender or Lender(self.paths, self._lend)
                place, tracked = (
                    self._carriers[place.key][0],
                    partial(self._tracked_at, place, key[1]),
                )
                self._sites[key] = Site(self.paths, self._env, place, carrier, key[1], tracked)
            return self._sites[key]

    def sites(self, place: Place) -> list[Site]:
        return [site for key, site in list(self._sites.items()) if key[0] == place.key]

    def leave(self, place: Place | None = None) -> None:
        """Close the streams to one host, or to all. The runs go on."""
        with self._changing:
            keys = [key for key in self._sites if place is None or key[0] == place.key]
            sites = [self._sites.pop(key) for key in keys]
            if self._lender and place is None:
                self._lender.close()
                self._lender = None
        for site in sites:
            site.close()

    def _key(self, remote: Remote, run_id: str) -> tuple[str, str]:
        return remote.place.key, run_id if remote.place.settings.kind == "kubernetes" else ""

    def tracked_on(self, place: Place) -> list[str]:
        found = []
        for run_id in tracking.tracked(self.paths):
            with suppress(PdxError):
                if (remote := self.record(run_id)) and remote.place.key == place.key:
                    found.append(run_id)
        return found

    def out_of_reach(self, run_ids: Sequence[str]) -> list[str]:
        """Those of them whose site has been tried, and has failed."""
        records = ((run_id, self.record(run_id)) for run_id in run_ids)
        return [run for run, remote in records if remote and self.site(remote.place, run).trouble]

    def _tracked_at(self, place: Place, site: str) -> list[str]:
        return [site] * tracking.is_tracked(self.paths, site) if site else self.tracked_on(place)

    def _lend(self, run_id: str) -> Line | None:
        remote = self.record(run_id)
        site = remote and self._sites.get(self._key(remote, run_id))
        return site.line if site else None

    def _ask(self, site: Site | None, run_id: str, operation: str, args: dict[str, Any]) -> Any:
        """A command of the person's must not displace the daemon's stream."""
        ask = site.reach().ask if site else borrowing.asker(self.paths, run_id)
        return ask(operation, {"run": run_id, **args})
