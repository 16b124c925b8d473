"""The first steps of opening the box. They import little, so that the daemon starts early."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

from pdx.config import data_dir, terminal
from pdx.daemon.service import managers
from pdx.daemon.service.definition import daemon_argv
from pdx.hosts import daemon_session
from pdx.store.connection import require_sqlite
from pdx.system.locks import is_locked, locked_folder
from pdx.system.paths import Paths
from pdx.system.requirements import programs


@contextmanager
def turn(paths: Paths) -> Iterator[None]:
    """Opening and closing take turns, so ten at once still make one daemon."""
    # The directory itself is the lock: it is the one thing that --nuke leaves in place.
    with locked_folder(paths.data):
        yield


def check_machine(paths: Paths, env: Mapping[str, str]) -> None:
    programs.refuse_old(env, terminal.of_box(paths))
    require_sqlite()
    data_dir.require_usable(paths)


def head_start(
    paths: Paths, flags: list[str], env: Mapping[str, str]
) -> AbstractContextManager[int | None]:
    """Gives the pid of a daemon that loads its code during the block, unless a service runs it."""
    if is_locked(paths.lock) or managers.installed(paths, env):
        return nullcontext()
    return daemon_session.held(paths, [*daemon_argv(), *flags], daemon_env(paths, env))


def daemon_env(paths: Paths, env: Mapping[str, str]) -> dict[str, str]:
    return {**env, "PDX_DATA_DIR": str(paths.data), "PDX_USER_DATA_DIR": str(paths.user)}


def as_flags(overrides: Mapping[str, float]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in overrides.items()]
