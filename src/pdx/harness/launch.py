"""Everything that a host needs to start one agent."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.config.harnesses import declared
from pdx.config.sections.supervisor import Supervision
from pdx.domain.errors import HarnessError
from pdx.harness import choosing, environment, registry, run_facts, versions
from pdx.harness.local import environment as local_environment
from pdx.harness.protocol import Assignment, Needs, Setting
from pdx.system.files import private_dir, write_atomic

if TYPE_CHECKING:
    from pdx.config.load import Config
    from pdx.harness.homes.plan import Home

NO_BROWSER = "{} gets no browser on {}, whose tool calls do not all pass the gate."


class NotInstalled(HarnessError):
    """The program that a launch would run is not there."""


@dataclass(frozen=True)
class Built:
    kind: str
    argv: list[str]
    # The whole environment, scrubbed.
    env: Mapping[str, str]
    # The part of it that the box added.
    own_env: Mapping[str, str]
    # A Path as content makes a link to it.
    files: Mapping[Path, str | Path]
    session_log_path: str
    notes: tuple[str, ...]
    stdin: Path | None = None
    # Empty unless it is confined.
    needs: Needs = field(default_factory=Needs)
    home: "Home | None" = None


def fitted(
    assignment: Assignment, config: "Config", inherited_env: Mapping[str, str]
) -> Assignment:
    """On one harness, with what that allows, which the prompt and the launch both depend on."""
    agent, env = assignment.agent, environment.scrubbed(inherited_env)
    if assignment.resumes:
        choice = choosing.of_run(config, agent, assignment.resumes)
    else:
        choice = choosing.listed(config, agent, env)[0]
    assignment = replace(assignment, agent=agent.on(choice))
    declaration = registry.declaration(_kind(assignment, env))
    most = config.section(Supervision).resident_context_tokens
    return replace(
        assignment,
        hooked=declaration.gated or declaration.partly_gated,
        context_tokens=most if assignment.agent.role.resident else None,
        browses=assignment.agent.browser and declaration.gated,
    )


def build(
    assignment: Assignment,
    prompt: str,
    inherited_env: Mapping[str, str],
    *,
    must_exist: bool = True,
) -> Built:
    """Changes nothing. Without `must_exist`, as for a preview, an unfit program is a note."""
    given = local_environment.given(assignment.agent.harness, inherited_env)
    inherited = outside = {**environment.scrubbed(inherited_env), **given}
    if assignment.confined:
        from pdx.harness.homes import making

        outside = making.outside(assignment, inherited)
    kind = _kind(assignment, outside)
    declaration, outdated = registry.declaration(kind), None
    path = declaration.program and shutil.which(declaration.program, path=outside.get("PATH"))
    if path:
        try:
            version = versions.for_launch(declaration, path, outside)
            assignment = replace(assignment, version=version)
        except versions.Outdated as error:
            if must_exist:
                raise
            outdated = error.message
    if assignment.confined and assignment.scope.kind == "worktree":
        from pdx.harness.homes import planted

        is_changed = planted.is_in(assignment.cwd, declaration.files.in_project)
        assignment = replace(assignment, distrusts_project=is_changed)
    assignment = replace(assignment, prompt=prompt)
    role, browser = assignment.agent.role.name, None
    if assignment.browses:
        from pdx.harness.browser.launch import equip

        browser = equip(assignment, outside, must_exist=must_exist)
        assignment = browser.assignment
    invocation = registry.harness(kind).invocation(assignment, inherited)
    program = invocation.program or invocation.argv[0]
    own_env = {**given, **environment.run_variables(assignment, inherited), **invocation.env}
    home, needs, notes = None, Needs(), invocation.notes
    if browser:
        notes += (browser.note,)
    elif assignment.agent.browser:
        notes += (NO_BROWSER.format(role, assignment.agent.harness.name),)
    if assignment.has_home:
        from pdx.harness.homes import making

        argv, helpers = [program], browser.programs if browser else ()
        home, needs = making.plan(registry.harness(kind), assignment, argv, outside, helpers)
        own_env, notes = own_env | home.env, (*notes, *home.notes)
    setting = Setting(role, assignment.mode, assignment.confined, assignment.in_pod)
    unfit = outdated or registry.obstacle(kind, setting, inherited)
    refusal = HarnessError if unfit else NotInstalled
    unfit = unfit or _missing(program, assignment, own_env["PATH"])
    if unfit and must_exist:
        raise refusal(unfit)
    files = {
        assignment.files.prompt: prompt,
        **invocation.files,
        **(browser.files if browser else {}),
    }
    if not assignment.opening:
        files[run_facts.path(assignment.files, "unprompted")] = '{"waits": true}'
    return Built(
        kind=kind,
        argv=invocation.argv,
        env={**inherited, **own_env},
        own_env=own_env,
        files=files,
        session_log_path=invocation.session_log_path,
        notes=(*notes, unfit) if unfit else notes,
        stdin=invocation.stdin,
        needs=needs,
        home=home,
    )


def write_files(built: Built) -> None:
    """Into the run's directory in the box, which keeps them wherever the run lives."""
    for path, content in built.files.items():
        private_dir(path.parent)
        if isinstance(content, Path):
            path.unlink(missing_ok=True)
            path.symlink_to(content)
        else:
            script = content.startswith("#!") and not path.suffix
            write_atomic(path, content, 0o700 if script else 0o600)
    if built.home:
        from pdx.harness.homes import making

        making.make(built.kind, built.home)


def _kind(assignment: Assignment, inherited: Mapping[str, str]) -> str:
    # A conversation can be carried on only by the harness that holds it.
    if assignment.resumes:
        return assignment.resumes.harness_kind
    return registry.choose(assignment.agent.harness, inherited)


def _missing(program: str, assignment: Assignment, search: str) -> str | None:
    role = assignment.agent.role.name
    if os.sep in program:
        file = assignment.cwd / program
        if shutil.which(file):
            return None
        problem = "is not an executable file" if file.exists() else "does not exist"
        return f"The program of {role}, {file}, {problem}. Fix it, or harness.argv in agents.toml."
    if shutil.which(program, path=search):
        return None
    installs = {each.program: each.install for each in declared().values()}
    install = f" with `{installs[program]}`" if program in installs else ""
    return (
        f"The program of {role}, {program}, is not on PATH. Install it{install}, "
        f"or change [agents.{role}.harness] in agents.toml."
    )
