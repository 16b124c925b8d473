"""Starting a run on another machine, and bringing its work back when it has ended."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import structlog

from pdx.config.load import Config
from pdx.config.sections.limits import Limits
from pdx.domain.errors import LaunchError, PdxError
from pdx.domain.launches import Launch
from pdx.domain.records import Run
from pdx.harness import environment, first_message, logs, registry, run_facts, sessions
from pdx.harness import launch as launch_files
from pdx.harness.launch import Built
from pdx.harness.protocol import Assignment
from pdx.hosts.link import ends
from pdx.hosts.protocol import Program, Started
from pdx.remote import parcels, places, record, requests
from pdx.remote.dialling import Line
from pdx.remote.errors import Unreachable
from pdx.remote.record import Remote
from pdx.store.records import runs
from pdx.supervisor.actions import Unconfirmed
from pdx.supervisor.box import Box
from pdx.supervisor.remote import alerting
from pdx.system.masking import known
from pdx.workspace.remote import returning, sending

log = structlog.get_logger(span="host")


def outline(box: Box, assignment: Assignment, prompt: str) -> Built:
    """As much of a launch as the box must know. The far side works out the rest."""
    env = {**environment.scrubbed(box.env), **assignment.agent.harness.env}
    earlier = assignment.resumes
    kind = earlier.harness_kind if earlier else registry.choose(assignment.agent.harness, env)
    log_path = registry.harness(kind).invocation(assignment, env).session_log_path
    own = environment.box_variables(assignment, env)
    return Built(kind, [], own, own, {assignment.files.prompt: prompt}, log_path, ())


def recorded_name(config: Config, host: str) -> str:
    return f"{places.named(config, host).settings.kind}:{host}"


def start(box: Box, assignment: Assignment, built: Built, name: str, host: str) -> Started:
    """If this raises, the run needs stopping and `after`, unless it `may_be_running`."""
    run_id, scope, elsewhere = assignment.run_id, assignment.scope, box.remote_runs
    remote = Remote(places.named(box.config, host), assignment.mode, assignment.confined)

    launch_files.write_files(built)

    def waiting(why: str) -> None:
        elsewhere.waits[run_id] = host, why
        with box.store.read() as tx:
            if box.given_up.is_set() or runs.get(tx, run_id).status != "live":
                raise LaunchError(f"{run_id} was stopped while it was starting.")
        # The change may be the very fix for which it waits.
        if places.configured(box.config).get(host) != remote.place:
            raise Unreachable("The host's settings changed while its pod waited.")

    try:
        line = elsewhere.open(run_id, remote, waiting)
    finally:
        elsewhere.waits.pop(run_id, None)
    remote, note = replace(remote, far_data=str(line.data), far_cwd=str(line.data)), ""
    if scope.canonical_path:
        edits = assignment.agent.edits and scope.kind == "worktree"
        options = {"edits": edits, "confined": assignment.confined}
        where = vars(sending.send(line.ask, box.store, box.config, scope, run_id, **options)).copy()
        note = where.pop("note")
        remote = replace(remote, **where)
    elsewhere.note(run_id, remote)
    launch = _prepare(box, line, assignment, built, remote, note)
    for fact in run_facts.OF_A_LAUNCH:
        if said := logs.table(launch["facts"].get(fact)):
            run_facts.write(assignment.files, fact, said)
    ends.make(box.paths, run_id, built.env)
    stdin = launch["stdin"] and Path(launch["stdin"])
    argv, cwd, log_bytes = launch["argv"], remote.far_cwd, box.config.section(Limits).run_log_bytes
    started = elsewhere.start(
        Program(run_id, name, argv, Path(cwd), launch["env"], log_bytes, stdin=stdin)
    )
    with box.store.write() as tx:
        alerting.launch_worked(tx, host, assignment.agent.role.name, scope.repo_path)
    return started


def note_failure(
    box: Box, assignment: Assignment, host: str, error: Exception, began: float
) -> None:
    error = box.remote_runs.explained(assignment.run_id, error)
    log.warning("launch failed", run_id=assignment.run_id, host=host, error=str(error))
    remote = record.read(assignment.files)
    edition = remote.place.edition if remote else ""
    work = edition, assignment.agent.role.name, assignment.scope.repo_path
    with box.store.write() as tx:
        # Otherwise it was stopped on purpose.
        if runs.get(tx, assignment.run_id).status == "live" and not box.given_up.is_set():
            alerting.launch_failed(tx, host, *work, error, began, box.settings.backoff_seconds)


def may_be_running(box: Box, run_id: str, error: Exception) -> bool:
    """The link was lost as it started. A pass adopts it, or ends it, once the link is back."""
    remote = box.remote_runs.record(run_id)
    return isinstance(error, Unreachable) and bool(remote and remote.started)


def _prepare(
    box: Box, line: Line, assignment: Assignment, built: Built, remote: Remote, note: str
) -> Mapping[str, Any]:
    agent, files = assignment.agent, assignment.files
    message = ""
    if assignment.first_message:
        message = first_message.compose(box.store, box.config, assignment) + note
        files.first_message.write_text(message, errors="surrogateescape")
    known.note(box.paths.data, *(server.env for server in agent.mcp_servers.values()))
    skills = {f"given/skills/{n}/{skill.name}": skill for n, skill in enumerate(agent.skills)}
    # A script or an extension that the person keeps with the box's config.
    parcelled = {
        word: f"given/files/{n}/{os.path.basename(word)}"
        for n, word in enumerate(agent.harness.argv)
        if Path(word).is_relative_to(box.paths.user) and os.path.exists(word)
    }
    contents = skills | {name: Path(word) for word, name in parcelled.items()}
    resumes = assignment.resumes and _carried_on(assignment.resumes, contents)
    scope = assignment.scope
    args = {
        **{name: getattr(assignment, name) for name in _AS_THEY_ARE},
        "agent": {
            "role": asdict(agent.role),
            "harness": asdict(replace(agent.harness, kind=built.kind)),
            "skills": list(skills),
            "mcp_servers": {name: asdict(each) for name, each in agent.mcp_servers.items()},
            "own_prompt": agent.own_prompt,
        },
        "browses": assignment.browses,
        "parcelled": parcelled,
        "scope": asdict(replace(scope, canonical_path=scope.canonical_path and remote.far_cwd)),
        "cwd": remote.far_cwd,
        "is_trusted": _is_trusted(box, assignment, built.kind),
        "resumes": resumes,
        "prompt": built.files[files.prompt],
        "first_message": message,
    }
    with TemporaryDirectory(dir=files.dir) as folder:
        parcel = Path(folder, "parcel") if contents else None
        if parcel:
            parcels.pack(parcel, contents)
        said = line.ask("launching.prepare", args, send=parcel)
    return requests.having(said, argv=list, env=dict, stdin=str | None, facts=dict)


_AS_THEY_ARE = ("mode", "capability", "run_id", "session_id", "max_cost_usd", "hooked", "confined")


def _is_trusted(box: Box, assignment: Assignment, kind: str) -> bool:
    """Each run there has a new folder and a new harness home, so no answer given there lasts."""
    folder = Path(assignment.scope.repo_path or assignment.cwd).resolve()
    return assignment.mode == "hitl" and registry.harness(kind).trusts(folder, box.env)


def _carried_on(earlier: Run, contents: dict[str, Path]) -> dict[str, Any]:
    """Adds its transcript to the parcel. A confined run may have put a link in its place."""
    transcript = Path(earlier.session_log_path)
    for log_file in sessions.with_subagents(transcript):
        if logs.size(log_file):
            contents[f"given/earlier/{log_file.relative_to(transcript.parent)}"] = log_file
    return asdict(replace(earlier, session_log_path=f"given/earlier/{transcript.name}"))


def after(box: Box, launch: Launch) -> None:
    """All its processes have gone. Raises `Unconfirmed` if its work cannot be fetched yet."""
    run_id, elsewhere = launch.run.id, box.remote_runs
    remote, is_back = elsewhere.record(run_id), True
    saved: list[str] = []
    try:
        if remote and remote.started and remote.root and (line := elsewhere.line_of(run_id)):
            saved = returning.bring_back(line.ask, box.paths, run_id, ended=True)
    except Unreachable as why:
        raise Unconfirmed(f"The work of {run_id} is not back yet. {why.message}") from why
    except (PdxError, OSError) as error:
        is_back = False
        log.warning("work stays on the host", run_id=run_id, error=str(error))
        with box.store.write() as tx:
            alerting.work_left(tx, launch, elsewhere, str(error))
    if saved:
        with box.store.write() as tx:
            alerting.saved_aside(tx, launch, saved)
    ends.remove(box.paths, run_id)
    elsewhere.clear(run_id, keep=not is_back)
