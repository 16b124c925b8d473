"""What a launch on a far side needs of its run's checkout."""

from collections.abc import Mapping
from pathlib import Path

from pdx.config.load import Config
from pdx.far_side.repos import copies
from pdx.sandbox.confinement import Confinement
from pdx.system.paths import Paths
from pdx.workspace import checkouts
from pdx.workspace.clones import lending, reach
from pdx.workspace.confined.reach import with_allotment


def variables(paths: Paths, run_id: str, env: Mapping[str, str]) -> dict[str, str]:
    """What the run gets over `env`."""
    copy = copies.read(paths, run_id)
    return checkouts.agent_variables(paths, copy.checkout, env) if copy and copy.worktree else {}


def folders(paths: Paths, run_id: str) -> tuple[Path, ...]:
    """Those that stand for the person's checkout."""
    copy = copies.read(paths, run_id)
    return (copy.checkout, copy.repo) if copy and copy.worktree else ()


def confine(
    config: Config, run_id: str, confinement: Confinement, env: Mapping[str, str]
) -> Confinement:
    """With the run's checkout, which it can write only if its commits are to go back."""
    with copies.turn(config.paths, run_id) as copy:
        if copy is None or not copy.worktree:
            return confinement
        loan = lending.lend(config.paths, copy.checkout, copy.branch)
    confinement = with_allotment(confinement, loan, copy.repo)
    return reach.of_loan(confinement, loan, env, edits=bool(copy.branch))
