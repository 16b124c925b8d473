"""Handing a prepared launch to its host, and clearing up after it."""

from dataclasses import replace

import structlog

from pdx.config.sections.limits import Limits
from pdx.domain.errors import LaunchError, PdxError
from pdx.domain.launches import Launch
from pdx.harness import first_message, registry
from pdx.harness import launch as harness_launch
from pdx.hosts import registry as host_registry
from pdx.hosts.protocol import Host, Program, Started
from pdx.store import claims
from pdx.store.records import runs
from pdx.store.supervision import endings, fallbacks, launches
from pdx.store.transaction import Tx
from pdx.supervisor.box import Box
from pdx.supervisor.launch.failures import failed, held_up
from pdx.supervisor.launch.preparing import Prepared
from pdx.system import commands
from pdx.system.masking import known

log = structlog.get_logger(span="launch")
_HOOK_SECONDS = 60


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
        if not prepared.remote and assignment.cwd.is_dir() and not held_up(box, task_id, error):
            failed(box, assignment.agent.role.name, assignment.scope.id, began, error, in_place_of)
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
    if launch and not launch.remote and box.paths.run_files(run_id).browser.exists():
        from pdx.harness.browser import launch as browser

        browser.clear(box.paths.run_files(run_id))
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
