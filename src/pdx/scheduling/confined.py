"""The monitor of a confined run is that run's code, so it runs in a sandbox of its own."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pdx.config.load import Config
from pdx.domain.errors import FsError
from pdx.sandbox import availability, clearing, entering, policy
from pdx.sandbox.confinement import Confinement
from pdx.store.records import runs, worktrees
from pdx.store.scheduling.timetable import Watch
from pdx.supervisor.box import Box
from pdx.supervisor.confined import repos


def for_the_gate(config: Config, watch: Watch) -> Confinement:
    cwd = Path(watch.cwd)
    is_own = cwd != config.paths.data and cwd == cwd.resolve()
    return _outline(config, watch, os.environ).plus(read=[cwd] * is_own)


def _outline(config: Config, watch: Watch, env: Mapping[str, str]) -> Confinement:
    """All but its directory. It writes only its scratch space, and has no link to the box."""
    scratch = policy.scratch_dir(config.paths, f"monitor-{os.urandom(6).hex()}")
    usual = policy.build(config, env, cwd=config.paths.data, scratch=scratch, cache=scratch)
    return replace(usual, cwd=Path(watch.cwd))


@contextmanager
def entered(box: Box, watch: Watch, env: Mapping[str, str]) -> Iterator[entering.Confined]:
    """Its command as it must be started, for as long as the block lasts."""
    availability.require(box.config, env)
    confinement = _outline(box.config, watch, env)
    scratch = Path(confinement.env["TMPDIR"])
    copies = scratch.with_name(f"{scratch.name}-repo")
    with box.store.read() as tx:
        ours = worktrees.get(tx, runs.get(tx, watch.run_id).scope_id)
    try:
        if confinement.cwd != box.paths.data:
            # A run may have swapped a folder of its worktree for a link, but never the top.
            top = ours.path if ours else confinement.cwd
            confinement = repos.to_read(confinement, top, copies, env)
        yield entering.confine(confinement, watch.argv, env)
    except OSError as error:
        raise FsError(f"Its sandbox could not be made: {error}.") from error
    finally:
        clearing.remove(scratch)
        clearing.remove(copies)
