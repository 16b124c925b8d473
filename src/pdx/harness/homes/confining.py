"""What a confined run may reach, on whichever machine it is."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pdx.config.load import Config
from pdx.harness.launch import Built
from pdx.harness.protocol import Assignment
from pdx.sandbox import policy
from pdx.sandbox.confinement import Confinement
from pdx.store.withholding.places import resolved


def plan(
    config: Config, env: Mapping[str, str], assignment: Assignment, built: Built
) -> Confinement:
    """Changes nothing, and gives it nothing of its directory yet. `env` is what it inherits."""
    scope, needs, paths = assignment.scope, built.needs, assignment.paths
    repo = scope.repo_path
    confinement = policy.build(
        config,
        env,
        cwd=paths.data,
        scratch=policy.scratch_dir(paths, assignment.run_id),
        cache=policy.cache_dir(paths, Path(repo) if repo else None, "runs"),
    )
    confinement = replace(confinement, cwd=assignment.cwd)
    # The box trusts what is in the run's directory, so the run only reads it.
    confinement = confinement.plus(read=[assignment.files.dir, paths.link(assignment.run_id)])
    if assignment.agent.role.resident:
        # The manual of settings, which her prompt sends her to.
        confinement = confinement.plus(read=[paths.user / "PANDORA.md"])
    confinement = confinement.plus(
        read=needs.read,
        write=needs.write,
        variables=(*needs.variables, *built.own_env),
        hosts=needs.hosts,
    )
    if not assignment.agent.harness.local:
        # Config may show a folder above one. What lies in the data dir is hidden already.
        places = resolved(config.rules.local_only).items()
        kept = (Path(place) for place, is_on in places if is_on)
        confinement = confinement.plus(hide=[p for p in kept if not p.is_relative_to(paths.data)])
    # What its worktree adds, such as ports.
    added = (name for name, value in built.env.items() if env.get(name) != value)
    return confinement.plus(variables=added)
