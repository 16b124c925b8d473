"""Working out a launch, and recording the intent to make it."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.config import secrets
from pdx.config.agents.agent import HarnessChoice
from pdx.config.sections.sandbox import Sandbox
from pdx.domain.errors import LaunchError
from pdx.domain.launches import IN_SANDBOX, logical_name, remote_of
from pdx.domain.records import Run, Scope
from pdx.domain.roles import HOPE, Mode
from pdx.harness import choosing, first_message, prompt, registry, resuming
from pdx.harness import launch as harness_launch
from pdx.harness.protocol import Assignment
from pdx.hosts import registry as host_registry
from pdx.store.graph import queue
from pdx.store.records import runs, skill_uses
from pdx.store.supervision import launches, retries
from pdx.store.transaction import Tx
from pdx.supervisor import budgeting
from pdx.supervisor.actions import Start
from pdx.supervisor.box import Box
from pdx.supervisor.observe import workdir
from pdx.system.files import private_dir

if TYPE_CHECKING:
    from pdx.sandbox.confinement import Confinement


@dataclass(frozen=True)
class Prepared:
    """A launch that is worked out, with nothing yet stored or started."""

    assignment: Assignment
    built: harness_launch.Built
    name: str
    # None stands for the default host of its mode.
    host: str | None = None
    confinement: "Confinement | None" = None

    @property
    def remote(self) -> str | None:
        return remote_of(self.host)


def prepare(
    box: Box,
    role: str,
    mode: Mode,
    scope: Scope,
    capability: str,
    run_id: str,
    task_id: str | None,
    resumes: Run | None = None,
    remote: str | None = None,
    choice: HarnessChoice | None = None,
) -> Prepared:
    """`remote` is the name of a host under `[hosts]`, and `choice` one of the role's harnesses."""
    config = box.config
    agent = config.agent(role, scope, workdir(box, scope))
    is_confined = confines(box, role, mode, scope, resumes)
    cwd = _starts_in(box, scope, choice or agent.harness, is_confined or bool(remote))
    if agent.role.verifies and task_id and not (is_confined or remote):
        from pdx.workspace.verifying import copies

        cwd = copies.provide(box.store, box.paths, scope, task_id)
    session_id = resumes.session_id if resumes else str(uuid.uuid4())
    assignment = Assignment(
        box.paths,
        agent.on(choice) if choice else agent,
        mode,
        scope,
        cwd,
        capability,
        run_id,
        session_id,
        resumes,
        max_cost_usd=budgeting.money_left(box, task_id),
        confined=is_confined,
        elsewhere=bool(remote),
    )
    assignment = harness_launch.fitted(assignment, config, box.env)
    if resumes:
        _require_same_reach(box, assignment, resumes, task_id)
    text = prompt.render(assignment, config, box.reference)
    if assignment.agent.harness.server:
        from pdx.harness.local import admission

        with box.store.read() as tx:
            task = first_message.foreseen(tx, task_id) if task_id else ""
        assignment = admission.admit(assignment, config, box.env, text, task)
    name = logical_name(agent.role, scope, session_id, box.env.get("HOME", ""))
    if remote:
        from pdx.supervisor.remote import launching

        built = launching.outline(box, assignment, text)
        return Prepared(assignment, built, name, launching.recorded_name(config, remote))
    # Hope is the box's own code, and opens the pull requests.
    is_ours = config.settings.brains[role].module
    env = dict(box.env) if is_ours else secrets.without_forge_tokens(config, box.env)
    if scope.kind == "worktree":
        from pdx.workspace import checkouts

        env |= checkouts.agent_variables(box.paths, cwd, env)
    built = harness_launch.build(assignment, text, env)
    prepared = Prepared(assignment, built, name, host_registry.choose(config, role, mode, scope))
    return _with_confinement(box, prepared) if assignment.confined else prepared


def record_intent(tx: Tx, prepared: Prepared, for_task_id: str | None) -> Run:
    assignment = prepared.assignment
    run = runs.upsert(
        tx,
        run_id=assignment.run_id,
        agent=assignment.agent.role.name,
        mode=assignment.mode,
        scope_id=assignment.scope.id,
        cwd=str(assignment.cwd),
        harness_kind=prepared.built.kind,
        session_id=assignment.session_id,
        session_log_path=prepared.built.session_log_path,
        harness=assignment.agent.harness.name,
        is_local=assignment.agent.harness.local,
    )
    launches.intend(
        tx,
        run,
        capability=assignment.capability,
        name=prepared.name,
        for_task_id=for_task_id,
        resumes_run_id=assignment.resumes.id if assignment.resumes else None,
        host=f"{prepared.host}{IN_SANDBOX}" if assignment.confined else prepared.host,
        model=assignment.agent.harness.model,
    )
    skill_uses.give(tx, run.id, (each.name for each in assignment.agent.skills))
    return run


def worth_resuming(box: Box, action: Start, scope: Scope, choice: HarnessChoice) -> Run | None:
    role, task_id = action.role, action.for_task_id
    if role.resident or not task_id:
        return None
    with box.store.read() as tx:
        earlier = retries.forerunner(tx, task_id)
        if not earlier or queue.first(tx, scope.id, action.capability) != task_id:
            return None
    run = earlier.run
    is_apart = confines(box, role.name, role.mode, scope, run) or bool(action.host)
    cwd = _starts_in(box, scope, choice, is_apart)
    had = run.agent, run.harness, run.harness_kind, run.is_local, run.cwd
    fits = had == (role.name, choice.name, choice.kind, choice.local, str(cwd))
    return run if fits and resuming.pays(box.paths, earlier, box.store.clock()) else None


def confines(box: Box, role: str, mode: Mode, scope: Scope, resumes: Run | None = None) -> bool:
    # What a confined run has read may steer whichever run carries its conversation on.
    if resumes:
        with box.store.read() as tx:
            if (earlier := launches.get(tx, resumes.id)) and earlier.confined:
                return True
    if role != HOPE and scope.canonical_path:
        from pdx.workspace import git

        # A harness would load whatever settings a confined run has left there.
        if (loan := git.lent(workdir(box, scope))) and loan.branch:
            return True
    return box.config.section(Sandbox).confines(role, mode)


def require_sandbox(box: Box) -> None:
    from pdx.sandbox import availability

    availability.require(box.config, box.env)


def _starts_in(box: Box, scope: Scope, choice: HarnessChoice, is_apart: bool) -> Path:
    """The data dir holds a local-only repo's worktrees, unless the run is confined or elsewhere."""
    is_screened = any(box.config.rules.local_only.values()) and not choice.local
    lists = is_screened and choice.kind and registry.declaration(choice.kind).lists_directory
    if lists and not (scope.canonical_path or is_apart):
        return private_dir(box.paths.data / "empty")
    return workdir(box, scope)


def _require_same_reach(
    box: Box, assignment: Assignment, earlier: Run, task_id: str | None
) -> None:
    """The config may have changed since the conversation began."""
    agent = assignment.agent
    if earlier.is_local and not agent.harness.local:
        raise LaunchError(
            f"{earlier.id} ran on a local model, and {agent.harness.name} is no longer marked "
            "local, so it does not get that conversation."
        )
    with box.store.read() as tx:
        choosing.permitted(tx, agent, assignment.scope, task_id, [agent.harness])


def _with_confinement(box: Box, prepared: Prepared) -> Prepared:
    from pdx.supervisor.confined import launching

    assignment = prepared.assignment
    if not host_registry.find(box.hosts, prepared.host, assignment.mode).confines:
        raise LaunchError(
            f"The host {prepared.host} has no sandbox for {assignment.agent.role.name}. Give the "
            "role another host, or leave it out of `roles` under [sandbox]."
        )
    require_sandbox(box)
    return replace(prepared, confinement=launching.plan(box, assignment, prepared.built))
