"""This box's sessions on its tmux server. Each carries the box's tag; the rest are not ours."""

import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote_to_bytes

from pdx.domain.errors import NotFound, ProcessError, UserError
from pdx.domain.launches import safe_name
from pdx.domain.text import one_line
from pdx.hosts.local.spec import without_run_variables
from pdx.hosts.shim.identity import birth
from pdx.hosts.tmux.client import Absent, Client, Duplicate, NoServer
from pdx.system import sockets
from pdx.system.files import on_disk, private_dir, write_atomic
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.hosts.tmux.server import CheckedServer

# In the data dir. It names the server that the box last used.
SOCKET_FILE = "tmux-socket"
_PANE_FIELDS = "#{session_id} #{pane_id} #{pane_pid} #{pane_dead}"
_LISTING = _PANE_FIELDS + " #{@pdx_box} #{@pdx_owner} #{@pdx_pane} #{session_name}"
_STATUS_WIDTH, _NAME_WIDTH = 100, 40
# Terminals of about this many columns, as globs, since tmux does sums only from 3.2.
_NARROW = {120: "1[23]?", 100: "1[01]?", 80: "??"}


@dataclass(frozen=True)
class Pane:
    session_id: str
    session_name: str
    id: str
    pid: int
    dead: bool
    # Whose session it is in, if one of this box's: a run id, or the daemon.
    session_owner: str | None
    # Whose program it runs, if one of this box's. A person may split a window or move a pane.
    owner: str | None

    def is_alive(self) -> bool:
        return not self.dead and birth(self.pid) is not None


class Tmux:
    def __init__(self, paths: Paths, env: Mapping[str, str]) -> None:
        self._paths = paths
        self._env = without_run_variables(env)
        # INVOCATION_ID is systemd's, and PDX_ENV_FILE says that the unit is ours.
        self._in_unit = "INVOCATION_ID" in env and "PDX_ENV_FILE" in env
        self._socket_file = paths.data / SOCKET_FILE
        self._tag = quote(os.fsencode(on_disk(paths.data)))

    def require(self) -> str:
        """Where tmux is."""
        if program := self._find():
            return os.path.abspath(program)
        fix = "brew install tmux" if sys.platform == "darwin" else "sudo apt install tmux"
        raise ProcessError(f"tmux is not on PATH, and Pandora lives in it. Install it: {fix}")

    @property
    def client(self) -> Client:
        """Of the server that this box last used, or else the one that the environment names."""
        return Client(self.require(), self._remembered_socket(), self._env)

    @property
    def server(self) -> "CheckedServer":
        """That server, as libtmux's objects. Our own calls do without, to start sooner."""
        from pdx.hosts.tmux.server import CheckedServer

        return CheckedServer(self.require(), self._remembered_socket(), self._env)

    def forget_server(self) -> None:
        """Let the next session go to the caller's server, unless a run lives on the last one."""
        panes = self.panes()
        if not any(pane.owner and pane.is_alive() for pane in panes):
            self._kill(panes)
            self._socket_file.unlink(missing_ok=True)

    def panes(self) -> list[Pane]:
        """The panes that run this box's programs or sit in its sessions."""
        # With no tmux, and no server that the box once used, there can be none.
        if not self._find() and not self._last_server_listens():
            return []
        try:
            return self._list()
        except Absent:
            return []

    def pane(self, owner: str) -> Pane | None:
        return next((pane for pane in self.panes() if pane.owner == quote(owner)), None)

    def create(self, name: str, owner: str, argv: Sequence[str], *, keep_screen: bool) -> Pane:
        """Run `argv`, with no shell, in a new session: under `name`, unless that is taken."""
        for candidate in self._names(safe_name(name)):
            # A server on its way out drops the call, and the next call starts another.
            for tries_left in (2, 1, 0):
                try:
                    return self._create(candidate, quote(owner), argv, keep_screen)
                except Duplicate:
                    break
                except NoServer:
                    if not tries_left:
                        raise
        raise ProcessError(f"Too many tmux sessions are named like {name}. Close some of them.")

    def remove(self, owner: str) -> None:
        owner = quote(owner)
        panes = self.panes()
        # A pane that was moved into another run's session goes alone.
        moved = [p for p in panes if p.owner == owner != p.session_owner]
        self._kill([replace(pane, session_owner=None) for pane in moved])
        self._kill([pane for pane in panes if pane.session_owner == owner])

    def remove_all(self) -> None:
        self._kill(self.panes())

    def attach(self, session_name: str) -> None:
        """Become a tmux client. Inside the box's own server, switch the client and return."""
        client = self.client
        if self._is_inside(client):
            self.switch(session_name)
            return
        argv = [*client.argv, "attach-session", "-t", self._session_id(session_name)]
        sys.stdout.flush()
        sys.stderr.flush()
        os.execve(argv[0], argv, {k: v for k, v in self._env.items() if k != "TMUX"})

    @property
    def is_inside(self) -> bool:
        """Whether the caller is in a pane of the box's server."""
        return "TMUX" in self._env and bool(self._find()) and self._is_inside(self.client)

    def switch(self, session_name: str) -> None:
        session = self._session_id(session_name)
        try:
            self.client.cmd("switch-client", target=session)
        except ProcessError as error:
            if "client" not in error.message.partition("failed:")[2]:
                raise
            raise UserError(
                f"No tmux client is attached, so none can switch to {session_name}. "
                "Use `pdx attach`."
            ) from error

    def show_status(self, text: str) -> None:
        # An option's value is not expanded again, but `#[` in it would still be a style. Only
        # from 3.2 does `##` escape that, so a space parts them.
        shown = re.sub(r"#(?=[#\[])", "# ", one_line(text, _STATUS_WIDTH))
        names = {pane.session_id: pane.session_name for pane in self.panes() if pane.session_owner}
        for session, name in names.items():
            with suppress(Absent):
                self.client.batch(
                    ["set-option", "-t", session, "--", "@pdx_status", shown],
                    ["set-option", "-t", session, "status-right", _status_format(name)],
                    ["set-option", "-t", session, "status-right-length", str(_STATUS_WIDTH + 2)],
                )

    def _find(self) -> str | None:
        return shutil.which("tmux", path=self._env.get("PATH", os.defpath))

    def _last_server_listens(self) -> bool:
        if socket := self._remembered_socket():
            with suppress(FileNotFoundError, ConnectionRefusedError):
                with suppress(PermissionError, TimeoutError, BlockingIOError):
                    sockets.connect(Path(socket), 1).close()
                return True
        return False

    def _list(self) -> list[Pane]:
        panes = []
        for line in self.client.cmd("list-panes", "-a", "-F", _LISTING).stdout:
            if line.count(" ") < 7:
                continue
            session, pane, pid, dead, box, session_owner, pane_tag, name = line.split(" ", 7)
            pane_box, _, owner = pane_tag.partition(":")
            in_ours, is_ours = self._is_our_tag(box), self._is_our_tag(pane_box)
            if in_ours or is_ours:
                owners = (session_owner if in_ours else None, owner if is_ours else None)
                panes.append(Pane(session, name, pane, int(pid or 0), dead == "1", *owners))
        return panes

    def _is_our_tag(self, tag: str) -> bool:
        """It may spell the data dir in another way, as through a link left where that was."""
        if tag == self._tag or not tag.startswith("/") or "%00" in tag:
            return tag == self._tag
        return quote(os.fsencode(on_disk(os.fsdecode(unquote_to_bytes(tag))))) == self._tag

    def _create(self, name: str, owner: str, argv: Sequence[str], keep_screen: bool) -> Pane:
        client = self.client
        here = ["-t", f"={name}:"]
        new = ["new-session", "-d", "-s", name, "-n", name.split("__")[0].removeprefix("pdx--")]
        # One call, so that no crash can leave a session without its tag.
        steps = [
            [*new, "-x", "160", "-y", "48", "-P", "-F", _PANE_FIELDS + " #{socket_path}", *argv],
            ["set-option", *here, "destroy-unattached", "off"],
            ["set-option", *here, "@pdx_box", self._tag],
            ["set-option", *here, "@pdx_owner", owner],
            ["set-option", "-p", *here, "@pdx_pane", f"{self._tag}:{owner}"],
            ["set-option", "-p", *here, "remain-on-exit", "on" if keep_screen else "off"],
            ["set-option", *here, "detach-on-destroy", "off"],
            ["set-option", *here, "status-left-length", str(_NAME_WIDTH)],
            # For a shell that a person opens beside the agent.
            ["set-environment", *here, "PDX_DATA_DIR", str(self._paths.data)],
            ["set-environment", *here, "PDX_USER_DATA_DIR", str(self._paths.user)],
        ]
        send = client.batch
        try:
            self._clear_remains(name)
        except NoServer:
            # This server will be ours, and must stay up with nobody attached.
            steps.append(["set-option", "-s", "exit-unattached", "off"])
            if client.socket_path:
                private_dir(Path(client.socket_path).parent)
            send = client.batch_in_scope if self._in_unit else send
        answer = send(*steps)
        fields = "\n".join(answer.stdout).split(" ", 4)
        if len(fields) < 5 or not fields[2].isdigit():
            raise ProcessError(f"tmux made no session: {' '.join(answer.stderr + answer.stdout)}")
        session, pane, pid, _, socket = fields
        if socket != client.socket_path:
            write_atomic(self._socket_file, os.fsencode(socket))
        return Pane(session, name, pane, int(pid), False, owner, owner)

    def _clear_remains(self, name: str) -> None:
        """Free the name if all that holds it is a program of this box that has ended."""
        try:
            panes = [pane for pane in self._list() if pane.session_name == name]
        except NoServer:
            raise
        except Absent:
            return
        if not any(pane.is_alive() for pane in panes):
            self._kill(panes)

    def _names(self, name: str) -> Iterator[str]:
        yield name
        yield (own := f"{name}-{zlib.crc32(self._tag.encode()):08x}")
        yield from (f"{own}-{number}" for number in range(2, 20))

    def _kill(self, panes: Sequence[Pane]) -> None:
        steps = {
            ("kill-session", pane.session_id) if pane.session_owner else ("kill-pane", pane.id)
            for pane in panes
        }
        # The caller's own pane goes last, since the caller goes with it.
        mine = {p.session_id for p in panes if p.id == self._env.get("TMUX_PANE")}
        for command, target in sorted(steps, key=lambda step: step[1] in mine):
            with suppress(Absent):
                self.client.cmd(command, target=target)

    def _session_id(self, name: str) -> str:
        for pane in self.panes():
            if pane.session_name == name:
                return pane.session_id
        raise NotFound(f"This box has no tmux session {name}. See `pdx run list`, or `pdx open`.")

    def _is_inside(self, client: Client) -> bool:
        if not (inside := self._env.get("TMUX", "").rsplit(",", 2)[0]):
            return False
        return os.path.realpath(inside) == os.path.realpath(client.socket_path or inside)

    def _remembered_socket(self) -> str | None:
        try:
            return os.fsdecode(self._socket_file.read_bytes()) or None
        except FileNotFoundError:
            return None


def _status_format(session_name: str) -> str:
    """Left to itself, tmux would cut the start of the text, which says what waits on the person."""
    taken = min(len(f"[{session_name}] "), _NAME_WIDTH) + len(" … ")
    text = "#{@pdx_status}"
    for columns, glob in _NARROW.items():
        cut = f"#{{=/{columns - taken}/…:@pdx_status}}"
        text = f"#{{?#{{m:{glob},#{{client_width}}}},{cut},{text}}}"
    return f" {text} "
