"""AFK runs: a detached process whose output goes to the run's logs."""

import os
import subprocess
from collections.abc import Callable, Mapping

from pdx.hosts.protocol import Program, Sighting
from pdx.hosts.shimmed import ShimmedHost, without_run_variables
from pdx.hosts.tree import KILL_SECONDS, wait_for
from pdx.system.paths import Paths
from pdx.system.text import tail


class ProcessHost(ShimmedHost):
    has_terminal = False

    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        super().__init__(paths)
        self._env = without_run_variables(env)
        # Only for reaping. An adopted run is not here, and needs none.
        self._shims: dict[str, subprocess.Popen[bytes]] = {}

    def look(self, run_id: str) -> Sighting:
        self._reap(run_id)
        return super().look(run_id)

    def output(self, run_id: str) -> str:
        return tail(self.paths.run_files(run_id).stderr)

    def type_line(self, run_id: str, line: str) -> bool:
        return False

    def _spawn(self, program: Program, argv: list[str]) -> tuple[str, Callable[[], bool]]:
        log = self.paths.run_files(program.run_id).stderr
        with open(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as stderr:
            shim = subprocess.Popen(
                argv,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                start_new_session=True,
            )
        self._shims[program.run_id] = shim
        return program.name, lambda: shim.poll() is None

    def _remove(self, run_id: str) -> bool:
        return wait_for(lambda: self._reap(run_id), KILL_SECONDS)

    def _reap(self, run_id: str) -> bool:
        if (shim := self._shims.get(run_id)) and shim.poll() is None:
            return False
        if shim:
            self._shims.pop(run_id, None)
        return True
