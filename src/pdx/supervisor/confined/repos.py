"""What a confined run gets of the repo that it starts in, and the return of its commits."""

from collections.abc import Mapping
from pathlib import Path

import structlog

from pdx.domain.errors import PdxError
from pdx.domain.records import Run
from pdx.harness.protocol import Assignment
from pdx.sandbox import clearing
from pdx.sandbox.confinement import Confinement
from pdx.store.records import worktrees
from pdx.supervisor.box import Box
from pdx.workspace import git
from pdx.workspace.clones import lending, reach, returning
from pdx.workspace.confined.reach import with_allotment

log = structlog.get_logger(span="clone")
_FOLDER = "repo"


def provide(
    box: Box, assignment: Assignment, confinement: Confinement, env: Mapping[str, str], edits: bool
) -> Confinement:
    """Only a worktree that the box made is ever given for writing."""
    with box.store.read() as tx:
        ours = worktrees.get(tx, assignment.scope.id)
    if ours and (edits or git.lent(ours.path)):
        loan = lending.lend(box.paths, ours.path, ours.branch if edits else None)
        confinement = with_allotment(confinement, loan, git.persons_checkout(ours.repo))
        return reach.of_loan(confinement, loan, env, edits=edits)
    return to_read(confinement, assignment.cwd, assignment.files.dir / _FOLDER, env)


def to_read(
    confinement: Confinement, cwd: Path, folder: Path, env: Mapping[str, str]
) -> Confinement:
    """The checkout around `cwd`, or else just that. A git dir may be made for it in `folder`."""
    checkout = git.top_level(cwd)
    # A home that is a repo of dotfiles must not come into view with a folder of it.
    if checkout is None or confinement.home.resolve().is_relative_to(checkout.resolve()):
        return confinement.plus(read=[cwd])
    if another := git.lent(checkout):
        return reach.of_loan(confinement, another, env, edits=False)
    return reach.of_checkout(confinement, checkout, folder, env)


def take_back(box: Box, run: Run) -> None:
    """A failure must not keep the run from ending. The sweep tries again, and says why."""
    clearing.remove(box.paths.run_files(run.id).dir / _FOLDER)
    try:
        if loan := git.lent(Path(run.cwd)):
            returning.bring_back(loan)
    except (PdxError, OSError) as error:
        log.warning("commits stay in the clone", run_id=run.id, error=str(error))
