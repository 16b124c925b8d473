"""The tmux session that the daemon runs in. No agent depends on it. With Zellij it has none."""

import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pdx.config import terminal
from pdx.domain.errors import PdxError
from pdx.domain.launches import DAEMON_SESSION, TMUX
from pdx.hosts import detached_daemon
from pdx.hosts.detached_daemon import Detached
from pdx.hosts.local.spec import shim_argv, write_spec
from pdx.hosts.tmux import SOCKET_FILE, Pane, Tmux
from pdx.system import secrets
from pdx.system.files import private_dir, write_atomic
from pdx.system.locks import is_locked, locked
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for

_OWNER = "daemon"
_SPEC = "daemon.spec"
_LOCK = "daemon-session.lock"
# What a start writes in the data dir, besides its log.
_FILES = (_LOCK, SOCKET_FILE, detached_daemon.FILE)
_HANDOVER_SECONDS = 90


def start(paths: Paths, argv: Sequence[str], env: Mapping[str, str]) -> str:
    """Start the daemon, unless its session still runs one. Returns the session's name."""
    with _starting(paths, argv, env) as (pane, _):
        return pane.session_name


@contextmanager
def held(paths: Paths, argv: Sequence[str], env: Mapping[str, str]) -> Iterator[int | None]:
    """Start a daemon that only loads its code until the block ends. An error takes it back.

    Gives its pid, or None if this call started none.
    """
    before = {paths.data / name: _content(paths.data / name) for name in _FILES}
    with ExitStack() as stack:
        made = None
        # The block may have a better word for what is wrong. If not, `start` meets it again.
        with suppress(PdxError, OSError):
            pane, is_new = stack.enter_context(_starting(paths, argv, env))
            made = pane if is_new else None
        try:
            yield made.pid if made else None
        except BaseException:
            if made:
                _take_back(paths, made, env)
            _restore(before)
            raise


def is_held(paths: Paths) -> bool:
    return is_locked(paths.data / _LOCK)


def await_starter(paths: Paths) -> None:
    """For the daemon: wait for as long as it is held."""
    if is_held(paths):
        with locked(paths.data / _LOCK):
            pass


@contextmanager
def _starting(
    paths: Paths, argv: Sequence[str], env: Mapping[str, str]
) -> Iterator[tuple[Pane | Detached, bool]]:
    """Gives the daemon's pane, and whether this call made it."""
    tmux, in_tmux = Tmux(paths, env), terminal.of_box(paths) == TMUX
    if in_tmux:
        tmux.require()
    else:
        env = detached_daemon.environment(env)
    with locked(private_dir(paths.data) / _LOCK):
        panes = tmux.panes()
        pane = next((each for each in panes if each.owner == _OWNER and each.is_alive()), None)
        if running := pane or detached_daemon.find(paths):
            yield running, False
            return
        if panes:
            tmux.remove(_OWNER)
        tmux.forget_server()
        log = stderr_log(paths)
        # The log is evidence about this start, so the last one's words move aside.
        with suppress(FileNotFoundError):
            log.replace(f"{log}.1")
        spec, pipe = paths.data / _SPEC, paths.data / "daemon.secrets"
        with secrets.through_pipe(pipe, env) as plain:
            write_spec(spec, argv, plain, cwd=paths.data, terminal=in_tmux, stderr=log)
            become = shim_argv("become", spec)
            try:
                made = (
                    tmux.create(DAEMON_SESSION, _OWNER, become, keep_screen=False)
                    if in_tmux
                    else detached_daemon.start(paths, become, env)
                )
            except BaseException:
                spec.unlink(missing_ok=True)
                raise
            yield made, True
            wait_for(lambda: not (pipe.exists() and made.is_alive()), _HANDOVER_SECONDS)


def _take_back(paths: Paths, pane: Pane | Detached, env: Mapping[str, str]) -> None:
    """It has touched nothing yet, so it needs no time to stop."""
    if pane.is_alive():
        with suppress(ProcessLookupError):
            os.kill(pane.pid, signal.SIGKILL)
        wait_for(lambda: not pane.is_alive(), _HANDOVER_SECONDS)
    with suppress(PdxError):
        remove(paths, env)
    log = stderr_log(paths)
    log.unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        os.replace(f"{log}.1", log)


def _content(file: Path) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes()
    return None


def _restore(files: Mapping[Path, bytes | None]) -> None:
    for file, content in files.items():
        with suppress(OSError):
            if content is None:
                file.unlink()
            elif content != _content(file):
                write_atomic(file, content)


def name(paths: Paths, env: Mapping[str, str] = os.environ) -> str | None:
    """The session's name, while a process runs in it."""
    pane = Tmux(paths, env).pane(_OWNER)
    return pane.session_name if pane and pane.is_alive() else None


def remove(paths: Paths, env: Mapping[str, str] = os.environ) -> None:
    # A start that never ran has left the environment, model keys and all, in its spec.
    (paths.data / _SPEC).unlink(missing_ok=True)
    Tmux(paths, env).remove(_OWNER)
    detached_daemon.end(paths)


def stderr_log(paths: Paths) -> Path:
    return paths.data / "daemon.stderr.log"
