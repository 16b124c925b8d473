"""What --clean and --nuke remove, and what they keep."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pdx.config import data_dir
from pdx.config.load import Config
from pdx.config.seed import remove
from pdx.domain.errors import Invalid
from pdx.hosts.registry import hosts
from pdx.store.maintenance import copies
from pdx.system import locks
from pdx.system.paths import Paths
from pdx.workspace import worktrees


def reset(config: Config, nuke: bool, say: Callable[[str], None] = print) -> None:
    paths, flag = config.paths, "--nuke" if nuke else "--clean"
    data_dir.require_disposable(paths, flag)
    if not paths.data.exists():
        return
    # Held throughout, so that no daemon starts on a half-emptied data dir.
    lock = locks.try_lock(paths.lock)
    if lock is None:
        raise Invalid(f"The box is open, so {flag} would delete what it uses. Run: pdx close")
    try:
        _require_no_runs(paths, flag)
        with copies.exclusive(paths.database):
            backup = copies.back_up_before_reset(paths.database)
            if nuke:
                worktrees.remove_spare(paths)
                with suppress(OSError):
                    paths.worktrees.rmdir()
            if doomed := sorted(_all_but_the_kept(config) if nuke else _state(paths)):
                say(f"Removing from {paths.data}: {', '.join(p.name for p in doomed)}")
            for path in doomed:
                remove(path)
    finally:
        os.close(lock)
    if backup:
        say(f"Kept a backup of the database, for `pdx restore`: {backup}")
    for path in worktrees.with_unlanded_work(paths):
        say(f"Kept a worktree that holds work: {path}")


def _require_no_runs(paths: Paths, flag: str) -> None:
    # Asked of the hosts, because a damaged database is a common reason to start again.
    run_ids = sorted({file.name.partition(".")[0] for file in paths.runs.glob("run_*")})
    every_host = hosts(paths, os.environ).values()
    live = [run for run in run_ids if any(h.look(run).liveness != "gone" for h in every_host)]
    live += sorted(file.name for file in paths.tracked.glob("*"))
    if live:
        raise Invalid(
            f"Agents of this box are still running ({', '.join(live[:5])}), so {flag} would "
            "delete what they use. Run: pdx close"
        )


def _state(paths: Paths) -> list[Path]:
    sockets = (paths.control_socket, paths.intake_socket, paths.warm_socket, paths.doorbell)
    database = (Path(f"{paths.database}{end}") for end in ("", "-wal", "-shm", "-journal"))
    named = {*database, *sockets, paths.runs, paths.links, paths.link_bell, paths.hosts_socket}
    return [
        path
        for path in paths.data.iterdir()
        if path in named or path.name.startswith(paths.log.name)
    ]


def _all_but_the_kept(config: Config) -> list[Path]:
    paths = config.paths
    held = (paths.lock, Path(f"{paths.database}.lock"))
    kept = {paths.data / "config", paths.backups, paths.worktrees, *held}
    if paths.worktrees.exists():
        # Stashes and side branches of the worktrees that stay.
        kept.add(paths.data / "clones")
    # The box's name on other machines, by which it clears up there.
    kept.add(paths.tracked.parent)
    theirs = [source.resolve() for source in config.sources]
    return [
        path
        for path in paths.data.iterdir()
        if path not in kept
        and not any(file.is_relative_to(paths.data.resolve() / path.name) for file in theirs)
    ]
