"""A cluster as the contract sees it. Each run has a pod, which the test looks into by /proc."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from pdx.hosts import shim
from pdx.remote.kubernetes import manifest
from pdx.system.paths import Paths
from tests.support.hosts.grounds import RemoteGround
from tests.support.waiting import wait_until

_USER = 10001


class PodGround(RemoteGround):
    many = 4

    def __init__(self, box, mode, confined=False, *, request, awkward=None, **keys):
        self.cluster = cluster = request.getfixturevalue("cluster")
        box.write_config("supervisor.toml", {"hosts": {"far": cluster.table(**keys)}})
        super().__init__(box, mode, confined)
        self.cwd = self.home = Path("/home/worker")
        self.python = "/opt/pdx/bin/python"
        self.cut, self.mend = cluster.cut_link, cluster.mend_link
        self._keepers = {}

    def make_room(self, run_id="run_a"):
        super().make_room(run_id)
        if run_id not in self._keepers:
            self._keepers[run_id] = self.cluster.keeper_of(manifest.name_of(self.place, run_id))

    def files(self, run_id="run_a"):
        data = Path(manifest.DIRECTORY, self.place.tenant)
        return Paths(data, data / "config").run_files(run_id)

    def seen(self, path, run_id="run_a"):
        return Path(f"/proc/{self._keepers[run_id].pid}/root{self.cwd / path}")

    def hand_over(self):
        for run_id in self._keepers:
            for top in (self.home, self.files(run_id).runs):
                for path in self.seen(top, run_id).rglob("*"):
                    os.lchown(path, _USER, _USER)

    def processes(self, run_id="run_a"):
        def namespace(process):
            with suppress(OSError):
                return os.readlink(f"/proc/{process.pid}/ns/pid")

        pod = namespace(self._keepers[run_id])
        return [process for process in psutil.process_iter() if pod and namespace(process) == pod]

    def assert_nothing_left(self):
        for run_id in set(self.host.running()):
            files = self.files(run_id)
            assert not self.seen(files.pid, run_id).exists()
            assert not self.seen(files.dir / shim.SPEC, run_id).exists()
            # The pod's end would hide a program that a stop had missed.
            wait_until(lambda run_id=run_id: not self._strangers(run_id))
        self.clear_all()
        self.leave()
        self.cluster.wait_for_no_pods()
        super().assert_nothing_left()

    def _strangers(self, run_id):
        found = []
        for process in self.processes(run_id):
            with suppress(psutil.Error):
                words = " ".join(process.cmdline())
                found += [] if "pdx host " in words or "/hosts/shim" in words else [words]
        return found
