"""What a box has running, found in the process table alone, for when its files are gone."""

import os
import signal
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from pdx.domain.errors import ProcessError
from pdx.domain.text import one_line
from pdx.hosts.local import process_tree
from pdx.hosts.local.process_tree import Tree
from pdx.hosts.tmux import Tmux
from pdx.system.files import on_disk
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for
from pdx.workspace import git
from pdx.workspace.isolation import leftovers

if TYPE_CHECKING:
    from pdx.hosts.zellij.servers import Server

# A daemon gives its launches 10 s to finish.
DAEMON_GRACE_SECONDS = 15.0
_MOST_NAMED = 10


@dataclass
class Found:
    daemons: list[psutil.Process] = field(default_factory=list)
    # By the mark of their run, whose last part is its id.
    runs: dict[str, list[psutil.Process]] = field(default_factory=dict)
    # Whether a set-up or a check may have left something.
    in_checkouts: bool = False
    # The value of TMUX in each pane that one of them is in.
    servers: set[str] = field(default_factory=set)
    # Each holds the session of one run.
    zellij_servers: list["Server"] = field(default_factory=list)

    @property
    def processes(self) -> list[psutil.Process]:
        return [*self.daemons, *(each for run in self.runs.values() for each in run)]


def find(data: Path, but_for: int | None = None) -> Found:
    """`but_for` is a daemon to leave out, with any fork of it that has not yet shed its name."""
    home, found, marks = on_disk(data), Found(), set()
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            env = process.environ()
            mark, checkout = env.get(process_tree.MARK), env.get(git.MARK)
            of_a_run = mark and on_disk(os.path.dirname(os.path.dirname(mark))) == home
            found.in_checkouts |= bool(checkout and _is_checkout(checkout, home))
            if f":{home}/" in env.get(process_tree.SESSION_OF, ""):
                found.zellij_servers += _as_zellij_server(process, home)
            is_ours = is_daemon(process) and _data_dir(process, env) == home
            if not (of_a_run or is_ours) or not _is_beside_us(process):
                continue
            if is_ours and but_for in (pid, process.ppid()):
                continue
            if is_ours:
                found.daemons.append(process)
            elif mark:
                marks.add(mark)
            found.servers |= {env["TMUX"]} if "TMUX" in env else set()
    # A person's shell has the mark too, if a run started their tmux server.
    found.runs = {mark: them for mark in marks if (them := Tree(None, mark).members())}
    return found


def _as_zellij_server(process: psutil.Process, home: str) -> list["Server"]:
    if not (process_tree.is_zellij_server(process) and _is_beside_us(process)):
        return []
    from pdx.hosts.zellij.servers import Server

    server = Server.of(process)
    return [server] if server and Path(server.run_dir).parents[1] == Path(home) else []


def is_daemon(process: psutil.Process) -> bool:
    with suppress(psutil.Error, OSError):
        words = process.cmdline()
        if "daemon" in words and "python" in os.path.basename(words[0]).lower():
            at = words.index("daemon")
            # As a module or a script, or as the `-c` of a launcher.
            is_pdx = any(os.path.basename(w) == "pdx" or "pdx.client" in w for w in words[:at])
            return is_pdx and words[at + 1 : at + 2] == ["run"]
    return False


def stop_daemons(daemons: Iterable[psutil.Process], grace: float = DAEMON_GRACE_SECONDS) -> None:
    """Their agents carry on."""
    for daemon in daemons:
        if not (_ends(daemon, grace, signal.SIGTERM) or _ends(daemon, 10, signal.SIGKILL)):
            raise ProcessError(f"The daemon cannot be ended. {_what_is_left([daemon])}")


def _ends(process: psutil.Process, seconds: float, number: int) -> bool:
    # A stopped process acts on TERM only once it is continued.
    process_tree.send([process], number, signal.SIGCONT)
    return wait_for(lambda: not process_tree.runs(process), seconds, 0.01)


def end(data: Path, found: Found, env: Mapping[str, str], grace: float) -> None:
    """End all that was found and whatever it has started since, or say what is left."""
    paths, home = Paths(data, data / "config"), on_disk(data)
    with suppress(ProcessError):
        stop_daemons(found.daemons)
    left = find(data) if found.processes else found
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda mark: Tree(None, mark).end(grace), left.runs))
    if found.in_checkouts:
        leftovers.end(git.MARK, lambda checkout: _is_checkout(checkout, home))
    for server in found.servers:
        Tmux(paths, {**env, "TMUX": server}).remove_all()
    for session in left.zellij_servers:
        session.kill()
    if left.processes and (stubborn := find(data).processes):
        raise ProcessError(f"The box is not closed. {_what_is_left(stubborn)}")


def _what_is_left(processes: list[psutil.Process]) -> str:
    named = []
    for process in processes[:_MOST_NAMED]:
        with suppress(psutil.Error, OSError):
            named.append(f"{process.pid} ({one_line(' '.join(process.cmdline()), 60)})")
    pids = " ".join(str(each.pid) for each in processes)
    return f"Still running: {', '.join(named)}. Run `kill -9 {pids}`, then `pdx close`."


def _is_checkout(path: str, home: str) -> bool:
    real = Path(on_disk(path))
    return any(real.is_relative_to(Path(home, each)) for each in ("worktrees", "landing"))


def _data_dir(daemon: psutil.Process, env: Mapping[str, str]) -> str:
    words = [part for word in daemon.cmdline() for part in word.split("=", 1)]
    given = words[words.index("--data-dir") + 1 :] if "--data-dir" in words else []
    named = given[0] if given else env.get("PDX_DATA_DIR") or "~/.pdx"
    if named.startswith("~/"):
        named = env.get("HOME", "~") + named[1:]
    return on_disk(named if os.path.isabs(named) else os.path.join(daemon.cwd(), named))


def _is_beside_us(process: psutil.Process) -> bool:
    """In a container, the same path is another box's."""
    root = f"/proc/{process.pid}/root"
    return not os.path.exists(root) or os.path.samefile(root, "/")
