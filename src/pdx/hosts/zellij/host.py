"""HITL runs: a Zellij session that a person can attach to."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from pdx.hosts import shim
from pdx.hosts.local.base import LocalHost
from pdx.hosts.local.spec import shim_argv
from pdx.hosts.protocol import Program
from pdx.hosts.zellij import screen
from pdx.hosts.zellij.sessions import Zellij
from pdx.system.files import write_atomic
from pdx.system.locks import is_locked
from pdx.system.masking import known
from pdx.system.paths import Paths, RunFiles
from pdx.system.text import tail
from pdx.system.waiting import wait_for

_OUTPUT_LIMIT = 4000
_LAST_WORDS_SECONDS = 1.0
# Held for as long as `pane.py` lives.
_PANE_LOCK = "pane.lock"


class ZellijHost(LocalHost):
    has_terminal = True
    cannot_type = (
        "Zellij cannot type into a session that nobody is attached to. Give the role a harness "
        'with hooks, or remove terminal = "zellij" from supervisor.toml.'
    )

    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        super().__init__(paths)
        self._zellij = Zellij(paths, env)

    def output(self, run_id: str) -> str:
        files = self.paths.run_files(run_id)
        return self._shown(files) or tail(files.stderr, _OUTPUT_LIMIT)

    def _spawn(self, program: Program, files: RunFiles) -> tuple[str, Callable[[], bool]]:
        lock, log = files.dir / _PANE_LOCK, _log(files)
        pane = [Path(__file__).with_name("pane.py"), files.dir / shim.SPEC, lock, log]
        argv = [sys.executable, "-IS", *map(str, pane), *shim_argv("watch", files.dir)]
        name = self._zellij.create(program.name, program.run_id, argv)
        return name, lambda: is_locked(lock)

    def _remove(self, run_id: str) -> bool:
        files = self.paths.run_files(run_id)
        if said := self._shown(files):
            with suppress(OSError):
                write_atomic(files.stderr, said)
        removed = self._zellij.remove(run_id)
        _log(files).unlink(missing_ok=True)
        return removed

    def _shown(self, files: RunFiles) -> str:
        if self.look(files.run_id).liveness == "gone":
            wait_for(lambda: not is_locked(files.dir / _PANE_LOCK), _LAST_WORDS_SECONDS)
        try:
            written = _log(files).read_bytes().decode(errors="replace")
        except OSError:
            return ""
        return known.mask(self.paths.data).text(screen.readable(written))[-_OUTPUT_LIMIT:]


def _log(files: RunFiles) -> Path:
    return files.runs / f"{files.run_id}.screen.log"
