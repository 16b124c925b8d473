"""Ending a run. Its processes go first and its task after, so two attempts never overlap."""

import signal
from collections import deque
from dataclasses import dataclass

import structlog

from pdx.config.sections.supervisor import Supervision
from pdx.domain import ids
from pdx.domain.errors import PdxError, ProcessError
from pdx.domain.launches import Launch, Verdict
from pdx.domain.records import Run
from pdx.domain.text import one_line, printable
from pdx.harness import registry, spending
from pdx.store import alerts, approvals, endings, launches, messages, queue, scopes, setbacks
from pdx.store.db import Tx
from pdx.supervisor import starting
from pdx.supervisor.actions import EndReason
from pdx.supervisor.box import Box

log = structlog.get_logger(span="end")
_KILL_ATTEMPTS = 3
_TRANSCRIPT_LINES = 8
# What a power cut, a dead tmux server and a shutdown leave behind: no record, HUP and TERM.
_VANISHED = (None, -signal.SIGHUP, 128 + signal.SIGHUP, -signal.SIGTERM, 128 + signal.SIGTERM)


class Unconfirmed(ProcessError):
    """Part of a run may still be going."""


@dataclass(frozen=True)
class Remains:
    exit_status: int | None
    verdict: Verdict
    evidence: str

    @property
    def cause(self) -> str:
        if self.exit_status is None:
            return "It vanished without an exit status."
        if self.exit_status < 0:
            return f"It was ended by signal {-self.exit_status}."
        return f"It exited with status {self.exit_status}."


def end(box: Box, launch: Launch, reason: EndReason) -> None:
    run_id, host = launch.run.id, box.hosts[launch.run.mode]
    if reason != "exited" and launch.phase != "terminating":
        with box.store.write() as tx:
            if not _still_due(tx, run_id, reason):
                return
            launches.terminating(tx, run_id, reason)
    # A session's screen goes with it, so read it first.
    output = host.output(run_id) if reason in ("exited", "no_claim") else ""
    if not host.stop(run_id, box.settings.stop_grace_seconds):
        _kill_failed(box, launch, reason)
        raise Unconfirmed(f"Could not confirm that {run_id} has ended.")
    exit_status = host.look(run_id).exit_status
    with box.store.read() as tx:
        launch = launches.get(tx, run_id) or launch
    remains = _examine(box, launch, exit_status, output)
    usage = spending.measure(box.paths, launch.run)
    successor = _successor(box, launch) if reason == "moved" else None
    with box.store.write() as tx:
        launch = launches.get(tx, run_id) or launch
        if launch.phase == "gone":
            return
        if successor and launch.run.task_id:
            heir = starting.record_intent(tx, successor, launch.run.task_id)
            endings.hand_over(tx, run_id, heir.id)
        else:
            successor = None
        over_budget = spending.account(tx, box.config, launch, usage)
        # Claude also stops itself, at what was left of the budget when it started.
        if reason == "exited" and (over_budget or "error_max_budget_usd" in remains.verdict.detail):
            reason = "budget"
        _settle(tx, launch, reason, remains, box.settings)
        launches.gone(tx, run_id, exit_status)
        approvals.settle_lapsed(tx)
        alerts.settle(tx, launches.stall_key(run_id), "run ended")
        alerts.settle(tx, f"kill:{run_id}", "run ended")
        messages.forward_stranded(tx)
        if successor:
            box.spawning.add(successor.assignment.run_id)
    log.info("ended", run_id=run_id, reason=reason, exit_status=exit_status)
    if successor:
        try:
            starting.spawn(box, successor)
        finally:
            box.spawning.discard(successor.assignment.run_id)


def _still_due(tx: Tx, run_id: str, reason: EndReason) -> bool:
    """The plan came from a snapshot. A claim made since then saves the run."""
    launch = launches.get(tx, run_id)
    if launch is None or launch.phase == "gone":
        return False
    return reason not in ("no_claim", "finished") or launch.run.task_id is None


def _examine(box: Box, launch: Launch, exit_status: int | None, output: str) -> Remains:
    run, files = launch.run, box.paths.run_files(launch.run.id)
    harness = registry.harness(run.harness_kind)
    if run.has_claimed_task and not run.task_id:
        return Remains(exit_status, Verdict("ok"), "")
    verdict = harness.verdict(run, files, exit_status, box.store.clock())
    parts = [verdict.detail]
    if harness.has_hooks:
        try:
            entries = deque(harness.transcript(run, files), _TRANSCRIPT_LINES)
        except (PdxError, OSError):
            entries = deque()
        parts += [f"{entry.kind}: {one_line(entry.text, 400)}" for entry in entries]
    if output.strip() not in verdict.detail:
        parts.append(output.strip())
    return Remains(exit_status, verdict, printable("\n".join(filter(None, parts))[-6000:]))


def _successor(box: Box, launch: Launch) -> starting.Prepared | None:
    run = launch.run
    if not launch.move_to or run.status != "live":
        return None
    try:
        with box.store.read() as tx:
            scope = scopes.get(tx, run.scope_id)
        return starting.prepare(
            box,
            run.agent,
            launch.move_to,
            scope,
            launch.capability,
            ids.new("run"),
            run.task_id,
            run,
        )
    except (PdxError, OSError) as error:
        log.error("no successor", run_id=run.id, error=str(error))
        return None


def _settle(
    tx: Tx, launch: Launch, reason: EndReason, remains: Remains, settings: Supervision
) -> None:
    """Decide what the ending costs the task, and what it says about the next launch."""
    run = launch.run
    if run.status != "live":
        return
    if remains.verdict.kind in ("login", "limit"):
        setbacks.harness_refused(
            tx, run.harness_kind, remains.verdict, settings.limit_pause_seconds
        )
        _release(tx, run, remains.verdict.kind, remains, spend=False)
        if _is_resident(tx, run):
            _count_failure(tx, launch, remains.cause, remains, settings)
    elif reason in ("pdx_close", "moved", "budget") or (reason != "exited" and run.task_id):
        _release(tx, run, reason, remains, spend=False)
    elif launch.phase == "launching" and (remains.exit_status is None or not run.has_claimed_task):
        starting.abandon(tx, run.id, "the supervisor stopped before the launch finished")
    elif run.task_id:
        _died_holding(tx, launch, remains, settings)
    elif _is_resident(tx, run):
        endings.cleanup(tx, run.id, "exited")
        if tx.now - launch.launched_at > settings.claim_seconds:
            setbacks.recovered(tx, run)
        else:
            _count_failure(tx, launch, remains.cause, remains, settings)
    elif run.has_claimed_task:
        endings.cleanup(tx, run.id, reason)
        setbacks.recovered(tx, run)
    else:
        _never_claimed(tx, launch, reason, remains, settings)


def _died_holding(tx: Tx, launch: Launch, remains: Remains, settings: Supervision) -> None:
    run = launch.run
    # The machine's fault is not the task's, unless it keeps happening to this task's runs.
    vanishings = sum(status in _VANISHED for status in setbacks.past_exits(tx, run.task_id or ""))
    bad_luck = remains.exit_status in _VANISHED and vanishings < settings.launch_tries
    never_resumed = launch.resumes_run_id is not None and (
        launch.session_began_at is None or tx.now - launch.launched_at < settings.claim_seconds
    )
    _release(tx, run, remains.cause, remains, spend=not (bad_luck or never_resumed))
    cause = f"{run.id} died. {remains.cause}"
    setbacks.crashed(tx, run, cause, began=launch.launched_at, first_wait=settings.backoff_seconds)


def _never_claimed(
    tx: Tx, launch: Launch, reason: EndReason, remains: Remains, settings: Supervision
) -> None:
    run = launch.run
    cause = f"{remains.cause} It had claimed nothing."
    if reason == "no_claim":
        cause = "It started but did not claim its task in time."
        endings.timeout(tx, run.id, "no claim in time")
    else:
        endings.cleanup(tx, run.id, "exited before claiming")
    # Finding that someone else took the work, or that it was cancelled, is no failure.
    if queue.count_ready(tx, run.scope_id, launch.capability, 1):
        _count_failure(tx, launch, cause, remains, settings)


def _release(tx: Tx, run: Run, reason: str, remains: Remains, *, spend: bool) -> None:
    endings.cleanup(tx, run.id, reason, spend_attempt=spend, evidence=remains.evidence)


def _count_failure(
    tx: Tx, launch: Launch, cause: str, remains: Remains, settings: Supervision
) -> None:
    setbacks.launch_failed(
        tx,
        launch.run.agent,
        launch.run.scope_id,
        cause,
        remains.evidence,
        began=launch.launched_at,
        first_wait=settings.backoff_seconds,
        tries=settings.launch_tries,
    )


def _is_resident(tx: Tx, run: Run) -> bool:
    role = tx.rules.roles.get(run.agent)
    return bool(role and role.resident)


def _kill_failed(box: Box, launch: Launch, reason: EndReason) -> None:
    run = launch.run
    with box.store.write() as tx:
        launches.terminating(tx, run.id, reason)
        if launches.kill_failed(tx, run.id) == _KILL_ATTEMPTS:
            alerts.raise_alert(
                tx,
                "kill_failure",
                f"Cannot end {run.agent}'s run {run.id}",
                f"{_KILL_ATTEMPTS} attempts to end {run.id} (pid {launch.pid}) could not be "
                f"confirmed. Its slot in {run.scope_id} stays taken and the box keeps trying.\n\n"
                f"To see what is left, run: ps -o pid,stat,command -p {launch.pid}\n"
                "Then check tmux and the disk with: pdx doctor",
                key=f"kill:{run.id}",
            )
