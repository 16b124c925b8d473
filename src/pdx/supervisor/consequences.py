"""What an ending costs the run's task, and what it says about the next launch."""

import signal
from dataclasses import dataclass

from pdx.config.sections.supervisor import Supervision
from pdx.domain.launches import Launch, Verdict
from pdx.domain.records import Run
from pdx.domain.text import one_line
from pdx.domain.times import span
from pdx.store import claims
from pdx.store.graph import queue
from pdx.store.messaging import forwarding
from pdx.store.supervision import endings, fallbacks, holdups, setbacks
from pdx.store.transaction import Tx
from pdx.supervisor.actions import EndReason
from pdx.supervisor.launch import spawning
from pdx.supervisor.launch.failures import ends_reading

# What a power cut, a dead tmux server and a shutdown leave behind: no record, HUP and TERM.
_VANISHED = (None, -signal.SIGHUP, 128 + signal.SIGHUP, -signal.SIGTERM, 128 + signal.SIGTERM)
# A person who quits a session leaves one of those, a clean exit or a Ctrl-C.
_QUIT = (*_VANISHED, 0, -signal.SIGINT, 128 + signal.SIGINT)
# More than a person would. Past it, a resident's endings count as failures, however clean.
_QUITS_AN_HOUR = 10


@dataclass(frozen=True)
class Remains:
    exit_status: int | None
    verdict: Verdict
    evidence: str
    # What the machine lacked, if anything.
    shortage: holdups.Holdup | None = None
    # Whether a model ever answered it, if only to refuse what it was sent.
    answered: bool = True
    # Where it stood, if its provider stopped it, and whether that was in its last turn.
    note: str = ""
    was_refused: bool = False

    @property
    def cause(self) -> str:
        if self.exit_status is None:
            return "It vanished without an exit status."
        if self.exit_status < 0:
            return f"It was ended by signal {-self.exit_status}."
        return f"It exited with status {self.exit_status}."


def settle(
    tx: Tx, launch: Launch, reason: EndReason, remains: Remains, settings: Supervision
) -> None:
    run = launch.run
    if run.status != "live":
        return
    # One that the box itself has cut short is launched again, as any task is.
    is_cut_short = reason in ("pdx_close", "moved", "upgrade")
    if not is_cut_short and ends_reading(tx, launch.for_task_id, _as_a_reading(reason, remains)):
        endings.cleanup(tx, run.id, reason)
        return
    resident = _is_resident(tx, run)
    if resident and launch.activity in ("working", "waiting"):
        forwarding.repeat_unfinished_turn(tx, run)
    its_own_fault = remains.verdict.kind == "outage" and setbacks.outages_follow(tx, run)
    if reason == "fallback":
        _release(tx, run, "limit", remains, spend=False)
        if resident:
            fallbacks.replace_resident(tx, run, remains.note, was_refused=remains.was_refused)
    elif remains.verdict.refused and not its_own_fault:
        setbacks.harness_refused(
            tx, run.harness, remains.verdict, settings.limit_pause_seconds, run.agent
        )
        _release(tx, run, remains.verdict.kind, remains, spend=False)
        if resident:
            _count_failure(tx, launch, remains.cause, remains, settings)
    elif resident and launch.phase != "launching" and launch.stop_reason in (None, "exited"):
        # Before budgets, because she is launched again whatever they say.
        _resident_left(tx, launch, remains, settings)
    elif reason == "no_claim" and run.task_id:
        _never_got_going(
            tx, launch, "It started, but its session did not begin in time.", remains, settings
        )
    elif reason in ("pdx_close", "moved", "budget", "upgrade") or (
        reason != "exited" and run.task_id
    ):
        _release(tx, run, reason, remains, spend=False)
    elif launch.phase == "launching" and (remains.exit_status is None or not run.has_claimed_task):
        spawning.abandon(tx, run.id, "the supervisor stopped before the launch finished")
    elif remains.shortage and (task_id := run.task_id or launch.for_task_id):
        _release(tx, run, remains.shortage.title, remains, spend=False)
        holdups.meet(tx, remains.shortage, task_id, settings.backoff_seconds, at_work=True)
    elif (
        run.task_id
        and not remains.answered
        and not its_own_fault
        and claims.made_at_launch(tx, run)
    ):
        _never_got_going(tx, launch, f"{remains.cause} It had done nothing.", remains, settings)
    elif run.task_id:
        _died_holding(tx, launch, remains, settings)
    elif run.has_claimed_task:
        endings.cleanup(tx, run.id, reason)
        setbacks.recovered(tx, run)
    else:
        _never_claimed(tx, launch, reason, remains, settings)


def _as_a_reading(reason: EndReason, remains: Remains) -> str:
    if reason == "budget":
        return "She reached a budget, or the box was paused. See: pdx budget show"
    return f"Her run ended early. {remains.cause} {one_line(remains.verdict.detail, 200)}".strip()


def _resident_left(tx: Tx, launch: Launch, remains: Remains, settings: Supervision) -> None:
    """Each new session costs a model turn, so only a person's quitting her gets one for free."""
    run, lived = launch.run, tx.now - launch.launched_at
    crashed = remains.exit_status not in _QUIT
    _release(tx, run, remains.cause, remains, spend=crashed and not remains.shortage)
    # Less than nothing means that the clock was set back, which is not her failure.
    started = not 0 <= lived <= settings.claim_seconds
    quit_by_hand = (
        started and not crashed and setbacks.recent_endings(tx, run.agent) < _QUITS_AN_HOUR
    )
    if quit_by_hand or lived > setbacks.CALM_SECONDS:
        setbacks.recovered(tx, run)
    elif started:
        cause = f"The last one ran for {span(lived)}. {remains.cause}"
        _count_failure(tx, launch, cause, remains, settings, "keeps ending")
    else:
        _count_failure(tx, launch, remains.cause, remains, settings)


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


def _never_got_going(
    tx: Tx, launch: Launch, cause: str, remains: Remains, settings: Supervision
) -> None:
    """The box claimed for it, and any other task would have fared the same."""
    _release(tx, launch.run, cause, remains, spend=False)
    _count_failure(tx, launch, cause, remains, settings)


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
    untried = not (spend or remains.answered) and claims.made_at_launch(tx, run)
    evidence = remains.evidence
    if remains.note and not spend:
        evidence = f"{one_line(remains.verdict.detail, 200)}\n{remains.note}".strip()
    endings.cleanup(tx, run.id, reason, spend_attempt=spend, evidence=evidence, untried=untried)


def _count_failure(
    tx: Tx,
    launch: Launch,
    cause: str,
    remains: Remains,
    settings: Supervision,
    trouble: str = "cannot start",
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
        free=remains.shortage is not None,
        trouble=trouble,
        in_place_of=fallbacks.stands_in_for(tx, launch.run.id),
    )


def _is_resident(tx: Tx, run: Run) -> bool:
    role = tx.rules.roles.get(run.agent)
    return bool(role and role.resident)
