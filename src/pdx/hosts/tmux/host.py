"""HITL runs: a tmux session that a person can attach to."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from pdx.domain.errors import ProcessError
from pdx.domain.text import one_line
from pdx.hosts.local.base import LocalHost
from pdx.hosts.local.spec import shim_argv
from pdx.hosts.protocol import HostKind, Program
from pdx.hosts.tmux import Pane, Tmux
from pdx.hosts.tmux.client import Absent
from pdx.hosts.tmux.screen import Screen
from pdx.system.files import write_atomic
from pdx.system.masking import known
from pdx.system.paths import Paths, RunFiles
from pdx.system.text import tail

# How long a screen must stand still, and a person must have left the keys alone.
QUIET_SECONDS = 0.3
HANDS_OFF_SECONDS = 10
_OUTPUT_LIMIT = 4000
_STATE = "#{cursor_x} #{cursor_y} #{cursor_flag} #{pane_in_mode}#{pane_input_off}#{pane_dead}"


class TmuxHost(LocalHost):
    has_terminal = True

    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        super().__init__(paths)
        self._tmux = Tmux(paths, env)
        self._last_typed: dict[str, str] = {}

    def output(self, run_id: str) -> str:
        with suppress(ProcessError):
            if said := self._capture(run_id):
                return said
        return tail(self.paths.run_files(run_id).stderr, _OUTPUT_LIMIT)

    def type_line(self, run_id: str, line: str) -> bool:
        try:
            pane = self._tmux.pane(run_id)
            if pane is None or self.look(run_id).liveness != "alive":
                return False
            screen = self._undisturbed_screen(pane)
            time.sleep(QUIET_SECONDS)
            if screen is None or screen != self._undisturbed_screen(pane):
                return False
            line = one_line(line)
            if screen.holds_only(self._last_typed.get(run_id, line)):
                self._paste(pane, "\n")
            elif screen.is_at_empty_prompt():
                self._last_typed[run_id] = line
                self._paste(pane, line + "\n")
            else:
                return False
        except ProcessError:
            return False
        return True

    def _spawn(self, program: Program, files: RunFiles) -> tuple[str, Callable[[], bool]]:
        argv = shim_argv("watch", files.dir)
        pane = self._tmux.create(program.name, program.run_id, argv, keep_screen=True)
        return pane.session_name, pane.is_alive

    def _remove(self, run_id: str) -> bool:
        self._last_typed.pop(run_id, None)
        if said := self._capture(run_id):
            with suppress(OSError):
                write_atomic(self.paths.run_files(run_id).stderr, said)
        self._tmux.remove(run_id)
        return True

    def _capture(self, run_id: str) -> str:
        if (pane := self._tmux.pane(run_id)) is None:
            return ""
        with suppress(Absent):
            shot = self._tmux.client.cmd("capture-pane", "-p", "-J", "-S", "-100", target=pane.id)
            lines = [line.rstrip() for line in shot.stdout if not line.startswith("Pane is dead")]
            return known.mask(self.paths.data).text("\n".join(filter(None, lines)))[-_OUTPUT_LIMIT:]
        return ""

    def _undisturbed_screen(self, pane: Pane) -> Screen | None:
        """The screen, unless a person is using the pane."""
        answer = self._tmux.client.batch(
            ["list-clients", "-t", pane.session_id, "-F", "#{client_activity}"],
            ["display-message", "-p", "-t", pane.id, _STATE],
            ["capture-pane", "-p", "-t", pane.id],
        ).stdout
        while answer[0].isdigit():
            if abs(time.time() - int(answer.pop(0))) < HANDS_OFF_SECONDS:
                return None
        x, y, shown, obstacles = answer[0].split()
        if int(obstacles):
            return None
        return Screen(tuple(answer[1:]), int(x), int(y), shown == "1")

    def _paste(self, pane: Pane, text: str) -> None:
        # Unlike send-keys, a paste is verbatim and stays out of synchronized panes.
        buffer = f"pdx{pane.id}"
        self._tmux.client.batch(
            ["set-buffer", "-b", buffer, "--", text],
            ["paste-buffer", "-d", "-b", buffer, "-t", pane.id],
        )


KIND = HostKind(modes=("hitl",), make=TmuxHost)
