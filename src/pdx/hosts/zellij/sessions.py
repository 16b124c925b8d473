"""This box's Zellij sessions. They sit beside the person's own, and use the person's config."""

import json
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from pdx.domain.errors import NotFound, ProcessError
from pdx.domain.launches import ZELLIJ, safe_name
from pdx.domain.text import one_line
from pdx.hosts import shim
from pdx.hosts.local.process_tree import SESSION_OF
from pdx.hosts.local.spec import plain
from pdx.hosts.zellij import layout, screen, servers
from pdx.hosts.zellij.servers import Server
from pdx.system import commands
from pdx.system.files import on_disk, write_atomic
from pdx.system.locks import locked
from pdx.system.paths import Paths
from pdx.system.requirements.programs import GET_ZELLIJ
from pdx.system.waiting import wait_for

_DEADLINE_SECONDS = 20.0
_LEAVING_SECONDS = 3.0
_TRIES = 3
_SOCKET_DIR = "ZELLIJ_SOCKET_DIR"
_SETTINGS = (_SOCKET_DIR, "ZELLIJ_CONFIG_DIR", "ZELLIJ_CONFIG_FILE")
# What macOS allows a socket's path, less the longest folder that a Zellij puts its sockets in.
_SOCKET_BYTES = 103 - len("/contract_version_1/")
# In the data dir. Every call of Zellij probes every session, so calls take turns with starts.
_LOCK = "zellij.lock"
# In a run's directory.
_LAYOUT, _SOCKET = "zellij.kdl", "zellij.socket"
_OPTIONS = (
    # A session that was kept for resurrection would hold its name, and its screen, for good.
    *("--session-serialization", "false"),
    *("--show-startup-tips", "false", "--show-release-notes", "false"),
    # It would outlive the box.
    *("--web-server", "false"),
)


class Zellij:
    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        self._paths, self._caller = paths, env
        # Zellij crashes on a variable that is not text.
        kept = {**plain(env), **{name: env[name] for name in _SETTINGS if env.get(name)}}
        self._env = {k: v for k, v in kept.items() if _is_text(v) and not k.startswith("TMUX")}
        if self._env.get("TERM", "dumb") == "dumb":
            self._env["TERM"] = "xterm-256color"

    def require(self) -> str:
        """Where Zellij is. Refuses what would keep it from making a session."""
        if not (program := shutil.which(ZELLIJ, path=self._env.get("PATH", os.defpath))):
            raise ProcessError(
                f'zellij is not on PATH, and supervisor.toml has terminal = "zellij". '
                f"{GET_ZELLIJ}, or remove that line to use tmux."
            )
        if self._room < layout.SHORTEST_NAME:
            raise ProcessError(
                f"Zellij keeps its sockets in {self._socket_dir}, and a path that long leaves no "
                f"room for a session's name. Set {_SOCKET_DIR} to a shorter one."
            )
        return os.path.abspath(program)

    def check_config(self) -> None:
        done = self._run([self.require(), "setup", "--check"])
        if done.status:
            raise ProcessError(f"Zellij refuses its own config: {_complaint(done)}")

    def create(self, name: str, run_id: str, argv: Sequence[str]) -> str:
        """Run `argv` in a new session, and return its name once the run's spec is taken.

        The shim takes it to launch, and `stop` to cancel.
        """
        program, run_dir = self.require(), self._paths.run_files(run_id).dir
        if odd := next((word for word in argv if not _is_text(word)), None):
            raise ProcessError(f"Zellij cannot take {odd!r}, which is not UTF-8. Rename it.")
        name = safe_name(name)
        title = name.split("__")[0].removeprefix("pdx--")
        write_atomic(run_dir / _LAYOUT, layout.of_run(title, argv))
        with locked(self._paths.data / _LOCK):
            for _ in range(_TRIES):
                if _is_taken(run_dir):
                    return name
                free = self._free_name(program, name)
                done = self._start(program, free, run_dir)
                if not done.status and self._await_pane(run_dir):
                    return free
                for server in servers.of_run(run_dir):
                    server.kill()
        said = _complaint(done) or "Its server ended, or did not start the pane."
        raise ProcessError(f"Zellij made no session for {name}. {said} Run: zellij setup --check")

    def remove(self, run_id: str) -> bool:
        # A start in progress ends first. Its client would wait for ever for a server killed now.
        with locked(self._paths.data / _LOCK):
            found = servers.of_run(self._paths.run_files(run_id).dir)
            socket = self._socket(run_id)
        # A server that leaves in good order unlinks its first socket, whoever has that name now.
        if found and socket and (socket == (first := found[0].first_socket) or not first.exists()):
            with suppress(ProcessError), locked(self._paths.data / _LOCK):
                argv = [found[0].client, "kill-session", socket.name]
                self._run(argv, _reaching(socket), _LEAVING_SECONDS)
                wait_for(lambda: not any(map(Server.runs, found)), _LEAVING_SECONDS, 0.01)
        ended = [server.kill() for server in found if server.runs()]
        if socket := self._socket(run_id):
            servers.remove_if_dead(socket)
        return all(ended)

    def attach(self, run_id: str) -> NoReturn:
        server, socket = self._session(run_id)
        # No options: Zellij would write them into the person's config when they next save it.
        argv = [ZELLIJ, "attach", socket.name]
        env = {name: value for name, value in self._caller.items() if _is_text(name + value)}
        sys.stdout.flush()
        sys.stderr.flush()
        os.execve(server.client, argv, env | _reaching(socket))

    def directions(self, run_id: str) -> str | None:
        """For a caller inside Zellij, where a second client would take none of their keys."""
        if "ZELLIJ" not in self._caller:
            return None
        server, socket = self._session(run_id)
        if self._caller.get("ZELLIJ_SESSION_NAME") in (socket.name, server.first_socket.name):
            return (
                f"This is already the Zellij session {socket.name}. The agent is in its first tab."
            )
        return self.how_to_switch(run_id)

    def how_to_switch(self, run_id: str) -> str:
        return (
            "Zellij cannot switch sessions by command. Press Ctrl-o w and choose "
            f"{self._session(run_id)[1].name}, or leave with Ctrl-o d and run: pdx attach {run_id}"
        )

    @property
    def _socket_dir(self) -> str:
        """Zellij's own choice, so that `zellij ls` and its session manager show ours."""
        if named := self._env.get(_SOCKET_DIR):
            return os.path.abspath(named)
        if sys.platform == "linux" and os.path.isabs(run := self._env.get("XDG_RUNTIME_DIR", "")):
            return os.path.join(run, ZELLIJ)
        return os.path.abspath(f"{self._env.get('TMPDIR') or '/tmp'}/zellij-{os.getuid()}")

    @property
    def _room(self) -> int:
        """For a name. With one that is too long, Zellij hangs."""
        return _SOCKET_BYTES - len(os.fsencode(self._socket_dir))

    def _free_name(self, program: str, wanted: str) -> str:
        # The list has the exited sessions too, which a start under their name would resurrect.
        try:
            listing = self._run([program, "list-sessions", "--short", "--no-formatting"])
        except commands.TimedOut as error:
            raise ProcessError(
                f"`zellij list-sessions` does not answer, so a session in {self._socket_dir} is "
                "stuck. End its server, which `ps ax` shows as `zellij --server`."
            ) from error
        taken = listing.stdout.splitlines()
        for name in layout.names(wanted, self._room):
            if name not in taken:
                return name
        raise ProcessError(f"Too many Zellij sessions are named like {wanted}. Delete some.")

    def _start(self, program: str, name: str, run_dir: Path) -> commands.Finished:
        argv = [program, "attach", "--create-background", name, "options", *_OPTIONS]
        env = {
            SESSION_OF: f"{name}:{on_disk(run_dir)}",
            # For a shell that a person opens beside the agent.
            "PDX_DATA_DIR": str(self._paths.data),
            "PDX_USER_DATA_DIR": str(self._paths.user),
        }
        try:
            return self._run([*argv, "--default-layout", str(run_dir / _LAYOUT)], env)
        except commands.TimedOut as error:
            raise ProcessError(
                f"Zellij made no session in {_DEADLINE_SECONDS:g} s. Check that you can write to "
                f"{self._socket_dir}, or set {_SOCKET_DIR} to another place."
            ) from error

    def _await_pane(self, run_dir: Path) -> bool:
        """Zellij's exit status does not say that it has done anything."""
        found = servers.of_run(run_dir)
        with suppress(OSError, IndexError):
            socket = found[0].first_socket
            write_atomic(run_dir / _SOCKET, json.dumps([str(socket.parent), *_identity(socket)]))
        wait_for(lambda: _is_taken(run_dir) or not any(map(Server.runs, found)), _DEADLINE_SECONDS)
        return _is_taken(run_dir)

    def _session(self, run_id: str) -> tuple[Server, Path]:
        if not (found := servers.of_run(self._paths.run_files(run_id).dir)):
            raise NotFound(f"{run_id} has no Zellij session. See `pdx run list`, or `pdx open`.")
        if not (socket := self._socket(run_id)):
            raise NotFound(
                f"The Zellij session of {run_id} has lost its socket, {found[0].first_socket}, as "
                f"happens at a logout. To start the run again: pdx run kill {run_id}"
            )
        return found[0], socket

    def _socket(self, run_id: str) -> Path | None:
        """Found as the same file, since it is renamed with its session."""
        with suppress(OSError, ValueError):
            folder, *identity = json.loads(
                (self._paths.run_files(run_id).dir / _SOCKET).read_text()
            )
            for socket in Path(folder).iterdir():
                with suppress(OSError):
                    if _identity(socket) == identity:
                        return socket
        return None

    def _run(
        self,
        argv: Sequence[str],
        more: Mapping[str, str] | None = None,
        seconds: float = _DEADLINE_SECONDS,
    ) -> commands.Finished:
        # A server that this call starts keeps its directory for good.
        home = self._env.get("HOME", "/")
        env = {**self._env, _SOCKET_DIR: self._socket_dir, **(more or {})}
        return commands.run(
            argv, timeout=seconds, env=env, cwd=home if os.path.isdir(home) else "/"
        )


def _is_taken(run_dir: Path) -> bool:
    return not (run_dir / shim.SPEC).exists()


def _reaching(socket: Path) -> dict[str, str]:
    return {_SOCKET_DIR: str(socket.parent.parent)}


def _identity(socket: Path) -> list[int]:
    found = socket.stat()
    return [found.st_ino, found.st_mtime_ns]


def _is_text(word: str) -> bool:
    return not any("\ud800" <= each <= "\udfff" for each in word)


def _complaint(done: commands.Finished) -> str:
    return one_line(screen.readable(done.stderr), 400)
