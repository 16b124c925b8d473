"""What a failed launch, a crash or a provider's refusal costs: a pause, and in time one alert."""

import re
import zlib

from pdx.domain.launches import Verdict, backoff
from pdx.domain.records import Run
from pdx.domain.text import one_line
from pdx.domain.times import stamp
from pdx.store.graph import alerts
from pdx.store.supervision import pauses
from pdx.store.transaction import Tx

_LONGEST_BACKOFF = 60.0
_LONGEST_LIMIT_PAUSE = 1800.0
# A setback after this long without one is not part of the same trouble.
CALM_SECONDS = 3600.0
# After this many limits in a row, the provider's own reset time is only the least to wait.
_TRUSTED_RESETS = 3


def _in_a_row(tx: Tx, role: str, scope_id: str, began: float) -> int | None:
    """Which setback this is. None for a launch that was under way at the last one, so that one
    fault that strikes several runs counts once."""
    earlier = pauses.get(tx, pauses.launch_key(role, scope_id))
    if earlier is None:
        return 1
    return None if began < earlier.since <= tx.now else earlier.failures + 1


def past_exits(tx: Tx, task_id: str) -> list[int | None]:
    """The exit status of each run that the task was taken back from."""
    rows = tx.all(
        """SELECT l.exit_status FROM events e JOIN launches l ON l.run_id = e.run_id
           WHERE e.task_id = ? AND e.type = 'task.reclaimed'""",
        (task_id,),
    )
    return [row[0] for row in rows]


def recent_endings(tx: Tx, role: str) -> int:
    """How many runs of the role have ended by themselves in the last hour."""
    return int(
        tx.value(
            """SELECT count(*) FROM events e JOIN launches l ON l.run_id = e.run_id
               JOIN runs r ON r.id = e.run_id WHERE e.at > ? AND e.at <= ?
               AND e.type = 'run.exited' AND r.agent_kind = ? AND l.stop_reason IS NULL""",
            (tx.now - CALM_SECONDS, tx.now, role),
        )
    )


def crashed(tx: Tx, run: Run, cause: str, *, began: float, first_wait: float) -> None:
    """A run died holding its task. The task's attempts bound the retries; this spaces them."""
    if (count := _in_a_row(tx, run.agent, run.scope_id, began)) is None:
        return
    until = tx.now + backoff(first_wait, count, _LONGEST_BACKOFF)
    pauses.pause(tx, pauses.launch_key(run.agent, run.scope_id), cause, until, failures=count)


def launch_failed(
    tx: Tx,
    role: str,
    scope_id: str,
    cause: str,
    evidence: str = "",
    *,
    began: float,
    first_wait: float,
    tries: int,
    free: bool = False,
    trouble: str = "cannot start",
) -> None:
    """A launch came to nothing. Tries that are `free` start no agent, so they never stop."""
    if (count := _in_a_row(tx, role, scope_id, began)) is None:
        return
    until: float | None = tx.now + backoff(first_wait, count, _LONGEST_BACKOFF)
    last_words = evidence.strip().rpartition("\n")[2]
    reason = one_line(f"{cause} {last_words}", 400)
    alert_key = None
    if count >= tries:
        earlier = pauses.get(tx, pauses.launch_key(role, scope_id))
        alert_key = (earlier and earlier.alert_key) or _fingerprint(role, scope_id, reason)
        if free:
            repair = "Fix the cause. The box tries again every minute, or at once with: pdx resume"
        else:
            until = None
            repair = "These launches have stopped. Fix the cause, then run: pdx resume"
        alerts.raise_alert(
            tx,
            "launch_failure",
            f"{role} {trouble} in {scope_id}",
            f"{count} launches in a row failed. {cause}\n\n"
            + (f"Its last output:\n\n{evidence.strip()}\n\n" if evidence.strip() else "")
            + f"Its work is still queued. {repair}\nTo check the set-up, run: pdx doctor",
            key=alert_key,
        )
    key = pauses.launch_key(role, scope_id)
    pauses.pause(tx, key, reason, until, failures=count, alert_key=alert_key)


def _fingerprint(role: str, scope_id: str, reason: str) -> str:
    """The same for one cause in every scope, so fifty scopes do not raise fifty alerts."""
    general = re.sub(r"run_[a-z-]+|\d+", "", reason.replace(scope_id.partition(":")[2], ""))
    return f"launch:{role}:{zlib.crc32(general.encode()):08x}"


def harness_refused(tx: Tx, kind: str, verdict: Verdict, first_wait: float) -> None:
    """Pause one harness: after a limit until it lifts, after a login failure until resumed."""
    key = pauses.harness_key(kind)
    earlier = pauses.get(tx, key)
    if earlier and earlier.holds(tx.now):
        return
    if earlier and tx.now - (earlier.until or tx.now) > CALM_SECONDS:
        pauses.resume(tx, key)
        earlier = None
    count = earlier.failures + 1 if earlier else 1
    if verdict.kind == "limit":
        guess = tx.now + backoff(first_wait, count, _LONGEST_LIMIT_PAUSE)
        until = verdict.resume_at if (verdict.resume_at or 0) > tx.now else guess
        if count > _TRUSTED_RESETS:
            least = backoff(first_wait, count - _TRUSTED_RESETS, _LONGEST_LIMIT_PAUSE)
            until = max(until or guess, tx.now + least)
        alert_kind, title = "usage_limit", f"{kind} has reached a rate or usage limit"
        repair = (
            f"Launches of {kind} resume by themselves at {stamp(until or guess)} UTC. "
            "To try sooner, run: pdx resume"
        )
    else:
        until = None
        alert_kind, title = "login_failure", f"{kind} cannot log in"
        repair = f"Start {kind} yourself and log in, or fix its API key. Then run: pdx resume"
    alert_key = f"{key}:{verdict.kind}"
    if earlier and earlier.alert_key and earlier.alert_key != alert_key:
        alerts.settle(tx, earlier.alert_key, "superseded")
    body = f"{kind} said:\n\n{verdict.detail}\n\nNo attempt was spent. {repair}"
    alerts.raise_alert(tx, alert_kind, title, body, key=alert_key)
    pauses.pause(tx, key, title, until, failures=count, alert_key=alert_key)


def recovered(tx: Tx, run: Run) -> None:
    """A run did its work, so the setbacks before it are over."""
    pauses.resume(tx, pauses.launch_key(run.agent, run.scope_id))
    limit = pauses.get(tx, pauses.harness_key(run.harness_kind))
    if limit and not limit.holds(tx.now):
        pauses.resume(tx, limit.key)
