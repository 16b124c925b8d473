"""What the contract needs to know of a host: how to make it, and how to see what its runs do."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from pdx.config.load import effective
from pdx.hosts import shim
from pdx.hosts.protocol import Program
from pdx.hosts.registry import find, hosts
from pdx.remote import places
from pdx.remote.record import Remote
from pdx.sandbox import record
from tests.support import sandboxes
from tests.support.hosts import written
from tests.support.waiting import wait_until


class Ground:
    """A host on this machine. Use it in a `with`.

    A path is as the run knows it, until `seen` gives the test's way to it. `awkward` is a name for
    any folder that the host lets its owner choose.
    """

    # What a launch would record, if not the default of the mode.
    recorded_as = None
    # By the name of a test, why its promise cannot hold here.
    exempt = {}  # noqa: RUF012
    # How many runs it takes to show a leak.
    many = 18

    def __init__(self, box, mode, confined=False, *, request=None, awkward=None):
        self.box, self.mode, self.confined = box, mode, confined
        self.cwd, self.home, self.python = box.root, box.home, sys.executable
        self.host = self.new_host()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def new_host(self, **variables):
        """As another supervisor would make it."""
        return find(hosts(self.box.paths, self.box.env | variables), self.recorded_as, self.mode)

    def make_room(self, run_id="run_a"):
        """What comes before a start. Safe to repeat."""

    def start(self, script="", run_id="run_a", *, argv=None, env=None, cwd=None, stdin=None):
        self.make_room(run_id)
        cwd, argv = Path(cwd or self.cwd), argv or ["sh", "-c", script]
        walls = replace(self.walls(), cwd=cwd) if self.confined else None
        given = (run_id, f"pdx--{run_id}", argv, cwd, self.env() | (env or {}), 1 << 20)
        return self.host.start(Program(*given, stdin=stdin, confinement=walls))

    def start_from_another_process(self, script):
        """Start run_a from a supervisor that then exits."""
        self.make_room()
        if self.confined:
            record.write(self.box.paths.run_files("run_a"), self.walls())
        self.host = None
        code = (
            "import os; from pdx.hosts.registry import *; from pdx.sandbox import record;"
            "from pdx.hosts.protocol import Program; paths = Paths.from_env(os.environ);"
            f"host = find(hosts(paths, dict(os.environ)), {self.recorded_as!r}, {self.mode!r});"
            "walls = record.read(paths.run_files('run_a'));"
            f"argv, env = ['sh', '-c', {script!r}], {self.env()!r};"
            "host.start(Program('run_a', 'pdx--a', argv, '/', env, 999, confinement=walls))"
        )
        self.box.run(sys.executable, "-c", code)

    def env(self):
        return self.box.env

    def walls(self, account=None):
        usual = sandboxes.usual(account or self.box, self.cwd)
        return usual.plus(read=[self.files().dir], variables=["BIG"])

    def files(self, run_id="run_a"):
        return self.box.paths.run_files(run_id)

    def seen(self, path, run_id="run_a"):
        """A relative path is in the run's working directory."""
        return self.cwd / path

    def written(self, path, run_id="run_a"):
        return written(self.seen(path, run_id))

    def hand_over(self):
        """Make what the test wrote the run's own."""

    def processes(self, run_id="run_a"):
        """All that are where this run is, with the pids that they have in the test."""
        return self.box.processes()

    def process(self, pid, run_id="run_a", *, inside=False):
        """By the pid that its host knows, or with `inside`, that the run knows."""
        inside = inside and self.confined
        if sys.platform != "linux":
            return psutil.Process(int(pid))
        known_as = {}
        for process in self.processes(run_id):
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                known_as[process] = status.partition("NSpid:")[2].splitlines()[0].split()
        for process, pids in known_as.items():
            if pids[-1] == str(pid) and (len(pids) > min(map(len, known_as.values()))) == inside:
                return process
        pytest.fail(f"There is no process {pid} among {known_as}.")

    def process_in(self, name):
        """The one whose pid the run wrote to this file."""
        return self.process(self.written(name), inside=True)

    def settles(self, condition):
        """On this machine it must hold at once."""
        assert condition()

    def expect(self, liveness, run_id="run_a"):
        self.settles(lambda: self.host.look(run_id).liveness == liveness)
        return self.host.look(run_id)

    def clear(self, run_id):
        """What comes after a stop."""

    def assert_nothing_left(self):
        assert self.box.sessions() == []
        assert list(self.box.paths.runs.glob("*.pid")) == []
        assert list(self.box.paths.runs.glob(f"*/{shim.SPEC}")) == []
        # The fork server is this process's child, and stays as long as its host.
        ours = psutil.Process().children()
        wait_until(lambda: set(self.box.processes()) <= set(ours), state=self.box.processes)


class RemoteGround(Ground):
    """Any host of `[hosts]`, named far. A subclass configures it, and then calls this."""

    def __init__(self, box, mode, confined=False):
        self.place = places.named(effective(box.paths), "far")
        self.recorded_as = f"{self.place.settings.kind}:far"
        self._hosts, self._opened = [], set()
        super().__init__(box, mode, confined)

    def __exit__(self, *_):
        self.leave()

    def leave(self):
        for host in self._hosts:
            host.leave()

    def new_host(self, **variables):
        self._hosts.append(super().new_host(**variables))
        return self._hosts[-1]

    def make_room(self, run_id="run_a"):
        if run_id not in self._opened:
            self._opened.add(run_id)
            self.host.open(run_id, Remote(self.place, self.mode, self.confined))

    def start_from_another_process(self, script):
        self.make_room()
        self.leave()
        super().start_from_another_process(script)

    def env(self):
        return {}

    def settles(self, condition):
        """News takes time to cross the stream."""
        wait_until(condition)

    def clear(self, run_id):
        self.host.clear(run_id)

    def clear_all(self):
        for run_id in self._opened:
            self.clear(run_id)
        assert list(self.host.running()) == []


class SshGround(RemoteGround):
    """`kind` is `Sshd` or `Nearby`."""

    def __init__(self, kind, box, mode, confined=False, *, request=None, awkward=None, **keys):
        self.far = far = kind(box)
        far.configure(**({"directory": f"~/{awkward}"} if awkward else {}), **keys)
        super().__init__(box, mode, confined)
        self.cwd, self.home, self.python = far.home / "work", far.home, far.python
        self.cwd.mkdir()
        far.hand_over()
        self.cut, self.mend, self.hand_over = far.cut, far.mend, far.hand_over

    def __exit__(self, *_):
        self.leave()
        self.far.destroy()

    def walls(self):
        walls = super().walls(self.far)
        self.hand_over()
        return walls

    def files(self, run_id="run_a"):
        return self.far.paths.run_files(run_id)

    def processes(self, run_id="run_a"):
        return self.far.processes()

    def assert_nothing_left(self):
        far = self.far
        assert far.sessions() == []
        assert list(far.paths.runs.glob("*.pid")) == []
        assert list(far.paths.runs.glob(f"*/{shim.SPEC}")) == []
        self.clear_all()
        assert not far.paths.runs.exists() or os.listdir(far.paths.runs) == []
        self.leave()
        far.wait_until_idle()
        super().assert_nothing_left()
