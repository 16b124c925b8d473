"""What a confined run may reach, what is made before it starts, and what follows its end."""

from dataclasses import replace
from pathlib import Path

from pdx.config.agents.agent import Agent
from pdx.domain.records import Run
from pdx.domain.roles import READING
from pdx.harness.homes import making, planted
from pdx.harness.launch import Built
from pdx.harness.protocol import Assignment
from pdx.hosts.link import ends
from pdx.sandbox import availability, clearing, policy
from pdx.sandbox.confinement import Confinement
from pdx.sandbox.errors import Unavailable
from pdx.supervisor.box import Box
from pdx.supervisor.confined import repos


def plan(box: Box, assignment: Assignment, built: Built) -> Confinement:
    """Changes nothing."""
    scope, needs = assignment.scope, built.needs
    repo = scope.parent_repo_path or scope.canonical_path
    confinement = policy.build(
        box.config,
        box.env,
        # Nothing of its directory yet: see `with_repo`.
        cwd=box.paths.data,
        scratch=policy.scratch_dir(box.paths, assignment.run_id),
        cache=policy.cache_dir(box.paths, Path(repo) if repo else None, "runs"),
    )
    confinement = replace(confinement, cwd=assignment.cwd)
    # The box trusts what is in the run's directory, so the run only reads it.
    confinement = confinement.plus(read=[assignment.files.dir, box.paths.link(assignment.run_id)])
    if assignment.agent.role.resident:
        # The manual of settings, which her prompt sends her to.
        confinement = confinement.plus(read=[box.paths.user / "PANDORA.md"])
    confinement = confinement.plus(
        read=needs.read,
        write=needs.write,
        variables=(*needs.variables, *built.own_env),
        hosts=needs.hosts,
    )
    # What its worktree adds, such as ports.
    added = (name for name, value in built.env.items() if box.env.get(name) != value)
    return confinement.plus(variables=added)


def with_repo(
    box: Box, assignment: Assignment, built: Built, confinement: Confinement
) -> Confinement:
    """Makes its clone, and adds what it may reach of its directory."""
    if assignment.scope.canonical_path is None:
        return confinement
    return repos.provide(box, assignment, confinement, built.env, edits(assignment.agent))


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


def edits(agent: Agent) -> bool:
    return "edit" in agent.harness.toolsets or not READING.issuperset(agent.role.claims)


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
