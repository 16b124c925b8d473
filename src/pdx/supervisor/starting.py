"""Launching a run: check, record the intent, spawn, record the result."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from pdx.config import secrets
from pdx.config.agents.agent import HarnessChoice
from pdx.config.sections.limits import Limits
from pdx.config.sections.sandbox import Sandbox
from pdx.domain.errors import LaunchError, PdxError
from pdx.domain.launches import IN_SANDBOX, Launch, logical_name, remote_of
from pdx.domain.records import SYSTEM_RUN, Run, Scope
from pdx.domain.roles import HOPE, Mode
from pdx.harness import choosing, first_message, prompt, registry, resuming, versions
from pdx.harness import launch as harness_launch
from pdx.harness.local.unready import Unready
from pdx.harness.protocol import Assignment
from pdx.hosts import registry as host_registry
from pdx.hosts.protocol import Host, Program, Started
from pdx.store import claims, repair
from pdx.store.graph import alerts, queue
from pdx.store.messaging import announcements
from pdx.store.records import runs, scopes, tasks
from pdx.store.supervision import endings, fallbacks, holdups, launches, retries, setbacks
from pdx.store.transaction import Tx
from pdx.supervisor import budgeting
from pdx.supervisor.actions import Start
from pdx.supervisor.box import Box
from pdx.supervisor.fallback import missing
from pdx.supervisor.observe import workdir
from pdx.system import commands
from pdx.system.files import private_dir
from pdx.system.masking import known
from pdx.workspace.changes import heads
from pdx.workspace.disks import shortages

if TYPE_CHECKING:
    from pdx.sandbox.confinement import Confinement

log = structlog.get_logger(span="launch")
_HOOK_SECONDS = 60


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


def start(box: Box, action: Start, run_id: str) -> None:
    role, began = action.role, box.store.clock()
    if action.for_task_id and budgeting.stops_launch(box, action.for_task_id):
        return
    choice = in_place_of = None
    try:
        with box.store.read() as tx:
            scope = scopes.get(tx, action.scope_id)
        refusal = None
        is_confined = _is_confined(box, role.name, role.mode, scope)
        if is_confined and not action.host:
            # First, so that no worktree is made and set up for a run that cannot start.
            _require_sandbox(box)
        if scope.canonical_path:
            # Not at the top: Pandora's launch, which `pdx open` waits for, needs nothing of git.
            from pdx.workspace import preconditions

            store, config, elsewhere = box.store, box.config, bool(action.host)
            if (is_confined or elsewhere) and (task_id := action.for_task_id):
                require = preconditions.for_host if elsewhere else preconditions.for_sandbox
                refusal = require(store, config, scope, task_id)
            elif task_id := action.for_task_id:
                refusal = preconditions.for_verdict(store, config, scope, task_id)
            refusal = refusal or preconditions.check(
                store, config, role, scope, elsewhere=elsewhere
            )
        if box.given_up.is_set():
            return
        if refusal:
            with box.store.write() as tx:
                if refusal.holdup and action.for_task_id:
                    wait = box.settings.backoff_seconds
                    holdups.meet(tx, refusal.holdup, action.for_task_id, wait)
                else:
                    _refuse(tx, action, refusal.reason, refusal.detail)
            return
        agent = box.config.agent(role.name, scope, workdir(box, scope))
        with box.store.read() as tx:
            choice = choosing.for_launch(tx, box.config, agent, scope, action.for_task_id, box.env)
            best = choosing.candidates(tx, box.config, agent, scope, action.for_task_id, box.env)[0]
        in_place_of = best.name if best != choice else None
        resumes = _worth_resuming(box, action, scope, choice)
        work = scope, action.capability, run_id, action.for_task_id
        prepared = prepare(box, role.name, role.mode, *work, resumes, action.host, choice)
        starts_claimed = prepared.assignment.first_message is not None
        with heads.writing(box.store) as (tx, look_at_checkout):
            task_id = action.for_task_id
            if starts_claimed and not (task_id := queue.first(tx, scope.id, action.capability)):
                return
            if resumes and task_id != action.for_task_id:
                # That conversation is another task's. The next pass plans again.
                return
            if choice != choosing.for_launch(tx, box.config, agent, scope, task_id, box.env):
                # Another task has come first, or a pause has begun or ended.
                return
            run = record_intent(tx, prepared, task_id)
            if in_place_of:
                fallbacks.stood_in(tx, run, in_place_of, task_id)
            setbacks.harness_accepted(tx, choice.name)
            if starts_claimed:
                task = claims.claim(tx, run_id, scope.id, action.capability, at_launch=True)
                look_at_checkout(task)
            elif role.resident and prepared.assignment.opening:
                announcements.welcome_back(tx, role.name, run_id)
    except Unready as error:
        from pdx.harness.local import admission

        with box.store.write() as tx:
            options = choosing.candidates(tx, box.config, agent, scope, action.for_task_id, box.env)
            admission.wait(tx, error, role.name, options, box.settings.backoff_seconds)
        return
    except versions.Outdated as error:
        with box.store.write() as tx:
            wait = box.settings.backoff_seconds
            name = choice.name if choice else error.kind
            setbacks.harness_outdated(tx, name, role.name, error.message, wait)
        return
    except (PdxError, OSError) as error:
        is_missing = isinstance(error, harness_launch.NotInstalled)
        if is_missing and choice and missing.passed_over(box, action, choice, str(error)):
            return
        if not box.given_up.is_set() and not _held_up(box, action.for_task_id, error):
            _failed(box, role.name, action.scope_id, began, error, in_place_of)
        return
    spawn(box, prepared)


def _worth_resuming(box: Box, action: Start, scope: Scope, choice: HarnessChoice) -> Run | None:
    role, task_id = action.role, action.for_task_id
    if role.resident or not task_id:
        return None
    with box.store.read() as tx:
        earlier = retries.forerunner(tx, task_id)
        if not earlier or queue.first(tx, scope.id, action.capability) != task_id:
            return None
    run = earlier.run
    is_apart = _is_confined(box, role.name, role.mode, scope, run) or bool(action.host)
    cwd = _starts_in(box, scope, choice, is_apart)
    had = run.agent, run.harness, run.harness_kind, run.is_local, run.cwd
    fits = had == (role.name, choice.name, choice.kind, choice.local, str(cwd))
    return run if fits and resuming.pays(box.paths, earlier, box.store.clock()) else None


def _starts_in(box: Box, scope: Scope, choice: HarnessChoice, is_apart: bool) -> Path:
    """The data dir holds a local-only repo's worktrees, unless the run is confined or elsewhere."""
    is_screened = any(box.config.rules.local_only.values()) and not choice.local
    lists = is_screened and choice.kind and registry.declaration(choice.kind).lists_directory
    if lists and not (scope.canonical_path or is_apart):
        return private_dir(box.paths.data / "empty")
    return workdir(box, scope)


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
    is_confined = _is_confined(box, role, mode, scope, resumes)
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


def _is_confined(box: Box, role: str, mode: Mode, scope: Scope, resumes: Run | None = None) -> bool:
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


def _require_sandbox(box: Box) -> None:
    from pdx.sandbox import availability

    availability.require(box.config, box.env)


def _with_confinement(box: Box, prepared: Prepared) -> Prepared:
    from pdx.supervisor.confined import launching

    assignment = prepared.assignment
    if not host_registry.find(box.hosts, prepared.host, assignment.mode).confines:
        raise LaunchError(
            f"The host {prepared.host} has no sandbox for {assignment.agent.role.name}. Give the "
            "role another host, or leave it out of `roles` under [sandbox]."
        )
    _require_sandbox(box)
    return replace(prepared, confinement=launching.plan(box, assignment, prepared.built))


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
    return run


def spawn(box: Box, prepared: Prepared) -> None:
    assignment, built = prepared.assignment, prepared.built
    run_id, began = assignment.run_id, box.store.clock()
    host = host_registry.find(box.hosts, prepared.host, assignment.mode)
    try:
        if prepared.remote:
            from pdx.supervisor.remote import launching

            started = launching.start(box, assignment, built, prepared.name, prepared.remote)
        else:
            started = _start_here(box, host, prepared)
    except (PdxError, OSError) as error:
        if prepared.remote:
            launching.note_failure(box, assignment, prepared.remote, error, began)
            if launching.may_be_running(box, run_id, error):
                return
        # Until the host is sure that nothing is left, the record stays for a later pass.
        if host.stop(run_id, box.settings.stop_grace_seconds):
            after_end(box, run_id)
            with box.store.write() as tx:
                abandon(tx, run_id, str(error))
                launches.gone(tx, run_id, None)
        with box.store.read() as tx:
            launch, in_place_of = launches.get(tx, run_id), fallbacks.stands_in_for(tx, run_id)
        task_id = launch.for_task_id if launch else None
        if not prepared.remote and assignment.cwd.is_dir() and not _held_up(box, task_id, error):
            _failed(box, assignment.agent.role.name, assignment.scope.id, began, error, in_place_of)
        return
    with box.store.write() as tx:
        reports = registry.declaration(built.kind).reports_activity
        launches.started(tx, run_id, started.pid, started.name, has_hooks=reports)
    log.info("launched", run_id=run_id, name=started.name, pid=started.pid, harness=built.kind)


def _start_here(box: Box, host: Host, prepared: Prepared) -> Started:
    assignment, built, confinement = prepared.assignment, prepared.built, prepared.confinement
    servers = (server.env for server in assignment.agent.mcp_servers.values())
    given = (*known.env_files(assignment.cwd), *servers, built.env)
    known.note(box.paths.data, *given, place=assignment.cwd)
    if path := assignment.first_message:
        message = first_message.compose(box.store, box.config, assignment)
        built = replace(built, files={**built.files, path: message})
    harness_launch.write_files(built)
    if confinement:
        from pdx.sandbox import record
        from pdx.supervisor.confined import launching

        confinement = launching.with_repo(box, assignment, built, confinement)
        # Before its link, whose calls go by the record.
        record.write(assignment.files, confinement)
        launching.before(box, assignment, built, confinement)
    started = host.start(
        Program(
            assignment.run_id,
            prepared.name,
            built.argv,
            assignment.cwd,
            built.env,
            box.config.section(Limits).run_log_bytes,
            built.files,
            built.stdin,
            confinement,
        )
    )
    _post_create_hook(box, prepared, started)
    return started


def after_end(box: Box, run_id: str) -> None:
    """For a run whose processes have all gone, before its task is given back."""
    with box.store.read() as tx:
        launch = launches.get(tx, run_id)
    if launch and launch.remote:
        from pdx.supervisor.remote import launching as remote

        remote.after(box, launch)
    elif launch and launch.confined:
        from pdx.supervisor.confined import launching

        launching.after(box, launch.run)
    elif launch and launch.resumes_run_id:
        from pdx.harness.homes import making

        making.clear(box.paths.run_files(run_id))


def adopt(box: Box, launch: Launch, pid: int | None) -> None:
    reports = registry.declaration(launch.run.harness_kind).reports_activity
    with box.store.write() as tx:
        launches.started(tx, launch.run.id, pid, launch.name, has_hooks=reports)
    log.info("adopted", run_id=launch.run.id, pid=pid)


def review_holdups(box: Box) -> None:
    with box.store.read() as tx:
        due = {key: holdups.places(tx, key) for key in holdups.due(tx)}
    for key, places in due.items():
        found = shortages.seen(box.paths, *places, write=True)
        with box.store.write() as tx:
            holdups.review(tx, key, bool(found and found.key == key), box.settings.backoff_seconds)


def abandon(tx: Tx, run_id: str, reason: str) -> None:
    """End a run that never got going. Whatever it held goes back at no cost."""
    run = runs.get(tx, run_id)
    if run.status == "live" and not run.has_claimed_task:
        endings.abort_launch(tx, run_id, reason)
    else:
        untried = claims.awaits_session(tx, run)
        endings.cleanup(tx, run_id, reason, spend_attempt=False, untried=untried)


def _post_create_hook(box: Box, prepared: Prepared, started: Started) -> None:
    assignment = prepared.assignment
    hook = assignment.agent.tmux_post_create_hook
    if not hook or assignment.mode != "hitl":
        return
    cwd, usual = assignment.cwd, prepared.built.env
    if assignment.confined:
        # The hook is not confined, so it must find no program or module among the run's files.
        cwd, usual = box.paths.data, {**box.env, "PWD": str(box.paths.data)}
    env = {
        **usual,
        "PDX_PANDORA_TMUX_TARGET": started.name,
        "PDX_PANDORA_RUN_ID": assignment.run_id,
        "PDX_PANDORA_SESSION_ID": assignment.session_id,
    }
    try:
        done = commands.run([hook], timeout=_HOOK_SECONDS, cwd=cwd, env=env)
    except PdxError as error:
        raise LaunchError(f"tmux_post_create_hook failed. {error.message}") from error
    if done.status:
        raise LaunchError(
            f"tmux_post_create_hook {hook} exited with {done.status}. {done.stderr[-1000:].strip()}"
        )


def _refuse(tx: Tx, action: Start, reason: str, detail: str) -> None:
    task = tasks.get(tx, action.for_task_id or "")
    if task.status != "queued" or task.scope_id != action.scope_id:
        return
    repair.cancel(tx, SYSTEM_RUN, task.id, f"launch precondition failed: {reason}")
    alerts.raise_alert(
        tx,
        "launch_precondition",
        f"Cannot launch {action.role.name} for: {task.title}",
        f"{task.id} was cancelled before {action.role.name} started in {action.scope_id}.\n\n"
        f"Reason: {reason}\n{detail}\n\n"
        f"Once that is fixed, run: pdx task replay {task.id} --reason TEXT",
        repair=task.id,
    )
    log.warning("precondition failed", task_id=task.id, reason=reason)


def _held_up(box: Box, task_id: str | None, error: Exception) -> bool:
    """Whether the machine is at fault. The task then waits for it."""
    if not task_id:
        return False
    met = error if isinstance(error, holdups.Holdup) else None
    if not (why := met or shortages.behind(box.paths, str(error), box.paths.runs)):
        return False
    with box.store.write() as tx:
        holdups.meet(tx, why, task_id, box.settings.backoff_seconds)
    return True


def _failed(
    box: Box,
    role: str,
    scope_id: str,
    began: float,
    error: Exception,
    in_place_of: str | None = None,
) -> None:
    log.error("launch failed", role=role, scope_id=scope_id, error=str(error))
    settings = box.settings
    with box.store.write() as tx:
        setbacks.launch_failed(
            tx,
            role,
            scope_id,
            str(error),
            began=began,
            first_wait=settings.backoff_seconds,
            tries=settings.launch_tries,
            # A hung git, a full disk or a missing harness costs nothing to try again, and may mend.
            free=not isinstance(error, LaunchError) or isinstance(error.__cause__, OSError),
            in_place_of=in_place_of,
        )
