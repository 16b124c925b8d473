"""Ending a run. Its processes go first and its task after, so two attempts never overlap."""

from collections import Counter, deque
from dataclasses import replace
from pathlib import Path

import structlog

from pdx.domain import ids
from pdx.domain.errors import PdxError
from pdx.domain.launches import Launch, Verdict
from pdx.domain.records import Scope
from pdx.domain.text import one_line, printable
from pdx.harness import registry, run_facts, verdicts
from pdx.harness.usage import spending
from pdx.store.graph import alerts
from pdx.store.records import scopes
from pdx.store.supervision import approvals, endings, launches, setbacks
from pdx.store.supervision.holdups import Holdup
from pdx.store.transaction import Tx
from pdx.supervisor import consequences
from pdx.supervisor.actions import EndReason
from pdx.supervisor.actions import Unconfirmed as Unconfirmed
from pdx.supervisor.box import Box
from pdx.supervisor.consequences import Remains
from pdx.supervisor.fallback import standing
from pdx.supervisor.launch import preparing, spawning
from pdx.workspace.disks import shortages

log = structlog.get_logger(span="end")
_KILL_ATTEMPTS = 3
_TRANSCRIPT_LINES = 8


def end(box: Box, launch: Launch, reason: EndReason) -> None:
    run_id, host = launch.run.id, box.host_of(launch)
    if reason != "exited" and launch.phase != "terminating":
        with box.store.write() as tx:
            if not _still_due(tx, run_id, reason):
                return
            launches.terminating(tx, run_id, reason)
    # A session's screen goes with it, so read it first.
    output = host.output(run_id) if reason in ("exited", "no_claim") else ""
    if not host.stop(run_id, box.settings.stop_grace_seconds):
        if (name := launch.remote) and host.look(run_id).liveness == "unknown":
            raise Unconfirmed(
                f"The host {name} does not answer, so its runs may still be going. To give them "
                f"up, run `pdx host give-up {name}`."
            )
        _kill_failed(box, launch, reason)
        raise Unconfirmed(f"Could not confirm that {run_id} has ended.")
    exit_status = host.look(run_id).exit_status
    spawning.after_end(box, run_id)
    with box.store.read() as tx:
        launch = launches.get(tx, run_id) or launch
    remains = _examine(box, launch, exit_status, output)
    # Another machine's words about a disk say nothing of the disks here.
    if reason in ("exited", "no_claim") and not launch.remote:
        remains = replace(remains, shortage=_shortage(box, launch, remains.evidence))
    usage = spending.at_end(box.paths, launch)
    answered = usage.responses > 0 or verdicts.of_one_conversation(remains.verdict)
    remains = replace(remains, answered=answered)
    if reason == "fallback" or (remains.verdict.refused and launch.run.task_id):
        files = box.paths.run_files(run_id)
        was_refused = bool(run_facts.read(files, "refusal"))
        remains = replace(remains, note=standing.note(launch.run, files), was_refused=was_refused)
    if launch.run.is_local and not usage.responses and not launch.resumes_run_id:
        from pdx.harness.local import admission

        if too_long := admission.overflow(launch.run, remains.verdict):
            remains = replace(remains, shortage=too_long, answered=False)
    successor = _successor(box, launch) if reason == "moved" else None
    with box.store.write() as tx:
        launch = launches.get(tx, run_id) or launch
        if launch.phase == "gone":
            return
        if successor and launch.run.task_id:
            heir = preparing.record_intent(tx, successor, launch.run.task_id)
            endings.hand_over(tx, run_id, heir.id)
        else:
            successor = None
        over_budget = spending.account(tx, box.config, launch, usage)
        if reason == "exited" and (over_budget or verdicts.stopped_at_budget(remains.verdict)):
            reason = "budget"
        consequences.settle(tx, launch, reason, remains, box.settings)
        launches.gone(tx, run_id, exit_status)
        approvals.settle_lapsed(tx)
        alerts.settle(tx, launches.stall_key(run_id), "run ended")
        alerts.settle(tx, f"kill:{run_id}", "run ended")
        alerts.settle(tx, f"wake:{run_id}", "run ended")
        if successor:
            box.spawning.add(successor.assignment.run_id)
    box.shortages.pop(run_id, None)
    log.info("ended", run_id=run_id, reason=reason, exit_status=exit_status)
    if successor:
        try:
            spawning.spawn(box, successor)
        finally:
            box.spawning.discard(successor.assignment.run_id)


def _still_due(tx: Tx, run_id: str, reason: EndReason) -> bool:
    """The plan came from a snapshot. A claim or a session begun since then saves the run."""
    launch = launches.get(tx, run_id)
    if launch is None or launch.phase == "gone":
        return False
    if reason == "fallback":
        return launch.activity == "idle"
    if reason == "no_claim" and launch.session_began_at is None:
        return True
    return reason not in ("no_claim", "finished") or launch.run.task_id is None


def _examine(box: Box, launch: Launch, exit_status: int | None, output: str) -> Remains:
    run, files = launch.run, box.paths.run_files(launch.run.id)
    harness = registry.harness(run.harness_kind)
    if run.has_claimed_task and not run.task_id:
        return Remains(exit_status, Verdict("ok"), "")
    verdict = harness.verdict(run, files, exit_status, box.store.clock())
    parts = [verdict.detail]
    if harness.declaration.keeps_transcript:
        try:
            entries = deque(harness.transcript(run, files), _TRANSCRIPT_LINES)
        except (PdxError, OSError):
            entries = deque()
        parts += [f"{entry.kind}: {one_line(entry.text, 400)}" for entry in entries]
    if output.strip() not in verdict.detail:
        parts.append(output.strip())
    return Remains(exit_status, verdict, printable("\n".join(filter(None, parts))[-6000:]))


def _shortage(box: Box, launch: Launch, evidence: str) -> Holdup | None:
    run = launch.run
    if run.id not in box.shortages and (run.task_id or not run.has_claimed_task):
        with box.store.read() as tx:
            earlier = setbacks.past_exits(tx, run.task_id or "")
        # Words alone may be about something else, and each retry costs a model's time.
        trusted = run.task_id and len(earlier) < box.settings.launch_tries
        if found := shortages.behind(box.paths, evidence if trusted else "", Path(run.cwd)):
            box.shortages[run.id] = found
        elif launch.confined:
            from pdx.supervisor.confined import launching

            if lost := launching.lost_sandbox(box):
                box.shortages[run.id] = lost
    return box.shortages.get(run.id)


def _successor(box: Box, launch: Launch) -> preparing.Prepared | None:
    run = launch.run
    if not launch.move_to or run.status != "live":
        return None
    try:
        with box.store.read() as tx:
            scope = scopes.get(tx, run.scope_id)
        remote = _host_of_successor(box, launch, scope) if box.may_have_remote_runs() else None
        if launch.remote and not remote:
            from pdx.workspace import preconditions

            # Its worktree has had no set-up here.
            preconditions.check(box.store, box.config, box.config.rules.roles[run.agent], scope)
        return preparing.prepare(
            box,
            run.agent,
            launch.move_to,
            scope,
            launch.capability,
            ids.new("run"),
            run.task_id,
            run,
            remote,
        )
    except (PdxError, OSError) as error:
        log.error("no successor", run_id=run.id, error=str(error))
        return None


def _host_of_successor(box: Box, launch: Launch, scope: Scope) -> str | None:
    """Its forerunner's if that takes it, or any with room. A person waits, so else it is here."""
    from pdx.supervisor.remote.placing import Placer

    role = box.config.rules.roles[launch.run.agent]
    with box.store.read() as tx:
        offers = Placer(tx, box.config, {}).offers(role, scope, launch.capability, launch.move_to)
        load = Counter(each.remote for each in launches.current(tx) if each.run.id != launch.run.id)
    free = [it.host for it in offers if not it.obstacle and load[it.host] < it.slots]
    return launch.remote if launch.remote in free else next(iter(free), None)


def _kill_failed(box: Box, launch: Launch, reason: EndReason) -> None:
    run, where = launch.run, box.host_of(launch).whereabouts(launch)
    with box.store.write() as tx:
        launches.terminating(tx, run.id, reason)
        if launches.kill_failed(tx, run.id) == _KILL_ATTEMPTS:
            alerts.raise_alert(
                tx,
                "kill_failure",
                f"Cannot end {run.agent}'s run {run.id}",
                f"{_KILL_ATTEMPTS} attempts to end {run.id} ({where.known_as}) could not be "
                f"confirmed. Its slot in {run.scope_id} stays taken and the box keeps trying.\n\n"
                f"To see what is left, run: {where.command}\n"
                "Then check tmux and the disk with: pdx doctor",
                key=f"kill:{run.id}",
            )
