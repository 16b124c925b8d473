"""What a confined run may reach, what is made before it starts, and what follows its end."""

from pathlib import Path

from pdx.domain.records import Run
from pdx.harness.homes import confining, making, planted
from pdx.harness.launch import Built
from pdx.harness.protocol import Assignment
from pdx.hosts.link import ends
from pdx.sandbox import availability, clearing, policy
from pdx.sandbox.confinement import Confinement
from pdx.sandbox.errors import Unavailable
from pdx.supervisor.box import Box
from pdx.supervisor.confined import repos


def plan(box: Box, assignment: Assignment, built: Built) -> Confinement:
    """Changes nothing. `with_repo` adds its directory."""
    return confining.plan(box.config, box.env, assignment, built)


def with_repo(
    box: Box, assignment: Assignment, built: Built, confinement: Confinement
) -> Confinement:
    """Makes its clone, and adds what it may reach of its directory."""
    if assignment.scope.canonical_path is None:
        return confinement
    return repos.provide(box, assignment, confinement, built.env, assignment.agent.edits)


def before(box: Box, assignment: Assignment, built: Built, confinement: Confinement) -> None:
    """Just before the host starts it. If this raises, `after` follows."""
    ends.make(box.paths, assignment.run_id, built.env)


def after(box: Box, run: Run) -> None:
    """All its processes have gone. This may come twice, or from a later daemon."""
    ends.remove(box.paths, run.id)
    repos.take_back(box, run)
    making.clear(files := box.paths.run_files(run.id))
    planted.set_aside(Path(run.cwd), files)
    clearing.remove(policy.scratch_dir(box.paths, run.id))


def lost_sandbox(box: Box) -> Unavailable | None:
    """For a run that failed: whether the machine has stopped giving sandboxes."""
    try:
        availability.try_one(box.config, box.env)
    except Unavailable as why:
        return why
    except OSError:
        # The disk is at fault, and the run must still end.
        return None
    return None
