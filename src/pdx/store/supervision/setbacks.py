"""What a failed launch, a crash or a provider's refusal costs: a pause, and in time one alert."""

import re
import zlib

from pdx.domain.launches import Verdict, backoff
from pdx.domain.records import GLOBAL, Run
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
_OUTAGES_OF_ONE_TASK = 5
# In the key of an alert, between the harness and the cause.
_UNFIT = ":unfit:"
# A server that starts is first down and then loading, which is one cause.
AWAY = "away"
# By verdict: the cause, and its alert's kind, title and repair. A provider in trouble answers now
# with a limit and now with an outage, so those are one cause.
_REFUSALS = {
    "limit": ("limit", "usage_limit", "{kind} has reached a rate or usage limit", ""),
    "outage": ("limit", "provider_outage", "{kind} gets no answer from its provider", ""),
    "login": (
        "login",
        "login_failure",
        "{kind} cannot log in, or has no credit",
        "Start {kind} yourself and log in, or fix its API key, cloud credentials or billing. ",
    ),
    "model": (
        "model",
        "launch_failure",
        "{kind} cannot use the model of {role}",
        "Correct harness.model in agents.toml, or the default model of {kind}. ",
    ),
}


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
    in_place_of: str | None = None,
) -> None:
    """A launch came to nothing. Tries that are `free` start no agent, so they never stop.

    One made `in_place_of` a paused harness must not keep the role from going back to that.
    """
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
        elif in_place_of:
            awaited = pauses.get(tx, pauses.harness_key(in_place_of))
            until = max(until or 0, (awaited and awaited.until) or 0)
            repair = (
                f"It waits for {in_place_of}. To go on sooner, fix the cause and run: pdx resume"
            )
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


def harness_refused(
    tx: Tx, kind: str, verdict: Verdict, first_wait: float, role: str | None = None
) -> None:
    """Pause the harness of this name. A refusal costs nothing, so it is tried again and again."""
    key = pauses.harness_key(kind)
    earlier = pauses.get(tx, key)
    if earlier and earlier.holds(tx.now):
        return
    if earlier and tx.now - (earlier.until or tx.now) > CALM_SECONDS:
        pauses.resume(tx, key)
        earlier = None
    count = earlier.failures + 1 if earlier else 1
    guess = tx.now + backoff(first_wait, count, _LONGEST_LIMIT_PAUSE)
    until = verdict.resume_at if verdict.resume_at and verdict.resume_at > tx.now else guess
    if count > _TRUSTED_RESETS:
        least = backoff(first_wait, count - _TRUSTED_RESETS, _LONGEST_LIMIT_PAUSE)
        until = max(until, tx.now + least)
    cause, alert_kind, title, repair = _REFUSALS[verdict.kind]
    alert_key = f"{key}:{cause}"
    if earlier and earlier.alert_key and earlier.alert_key.startswith(alert_key):
        alert_key = earlier.alert_key
    elif cause == "model" and role:
        alert_key += f":{role}"
    title, repair = (each.format(kind=kind, role=role or "the role") for each in (title, repair))
    body = (
        f"{kind} said:\n\n{verdict.detail}\n\nNo attempt was spent. {repair}"
        f"The box tries {kind} again by itself, first at {stamp(until)} UTC. "
        "To try sooner, run: pdx resume"
    )
    _alert_once(tx, key, alert_kind, title, body, alert_key)
    pauses.pause(tx, key, title, until, failures=count, alert_key=alert_key)


def harness_outdated(tx: Tx, kind: str, role: str, why: str, first_wait: float) -> None:
    """A launch found the harness too old. Looking again starts no agent, so it never stops."""
    title = f"{kind} is too old for the box"
    harness_unfit(tx, kind, "outdated", title, why, first_wait, role)


def harness_unfit(
    tx: Tx,
    name: str,
    cause: str,
    title: str,
    why: str,
    first_wait: float,
    role: str | None = None,
    quiet_tries: int = 0,
) -> None:
    """A launch found that no run can start on the harness. `role` has no other to turn to.

    Its first `quiet_tries` raise no alert, for a cause that may pass by itself.
    """
    key = pauses.harness_key(name)
    alert_key, present = f"{key}{_UNFIT}{cause}", pauses.get(tx, key)
    if quiet_tries and present and present.alert_key == f"{key}:limit":
        # A run has met the same outage, and its alert stands.
        alert_key = present.alert_key
    body = (
        f"{why}\n\nIts work is still queued, and no attempt was spent. The box looks again "
        "every minute, or at once with: pdx resume"
    )
    if present and present.alert_key and present.alert_key != alert_key:
        alerts.settle(tx, present.alert_key, "superseded")
    if (present.failures if present else 0) >= quiet_tries:
        alerts.raise_alert(tx, "launch_failure", title, body, key=alert_key)
    # A resident role is launched through any pause but her own.
    hers = [pauses.launch_key(role, GLOBAL)] if role and tx.rules.roles[role].resident else []
    for each in (key, *hers):
        earlier = pauses.get(tx, each)
        # Launches that were under way together count once.
        count = earlier.failures + (not earlier.holds(tx.now)) if earlier else 1
        until = tx.now + backoff(first_wait, count, _LONGEST_BACKOFF)
        pauses.pause(tx, each, why, until, failures=count, alert_key=alert_key)


def awaits_server(pause: pauses.Pause) -> bool:
    return (pause.alert_key or "").endswith(_UNFIT + AWAY)


def unmended(tx: Tx) -> set[str]:
    """The keys of harnesses whose trouble does not pass with time, until a launch gets through."""
    return {
        each.key
        for each in pauses.unsettled(tx)
        if each.key.startswith(pauses.harness_key("")) and each.alert_key != f"{each.key}:limit"
    }


def harness_accepted(tx: Tx, kind: str) -> None:
    """A launch found the harness fit to start."""
    # The second is how an earlier release spelt it.
    ours = tuple(pauses.harness_key(kind) + each for each in (_UNFIT, ":outdated"))
    for row in tx.all("SELECT key, alert_key FROM pauses WHERE alert_key IS NOT NULL"):
        if row["alert_key"].startswith(ours):
            pauses.resume(tx, row["key"])


def _alert_once(tx: Tx, key: str, kind: str, title: str, body: str, alert_key: str) -> None:
    earlier = pauses.get(tx, key)
    if earlier and earlier.alert_key and earlier.alert_key != alert_key:
        alerts.settle(tx, earlier.alert_key, "superseded")
    alerts.raise_alert(tx, kind, title, body, key=alert_key)


def outages_follow(tx: Tx, run: Run) -> bool:
    """Whether the provider keeps failing at this run's task, and serving others in between."""
    met = tx.value(
        """SELECT count(*) FROM events WHERE task_id = ? AND type = 'task.reclaimed'
           AND json_extract(payload_json, '$.reason') = 'outage'""",
        (run.task_id,),
    )
    present = pauses.get(tx, pauses.harness_key(run.harness))
    # The provider is up as far as anyone knows, or a pause would still be counting.
    return present is None and int(met) >= _OUTAGES_OF_ONE_TASK


def recovered(tx: Tx, run: Run) -> None:
    """A run did its work, so the setbacks before it are over."""
    pauses.resume(tx, pauses.launch_key(run.agent, run.scope_id))
    limit = pauses.get(tx, pauses.harness_key(run.harness))
    if limit and not limit.holds(tx.now):
        # Another role's success says nothing of the model that was refused.
        refused_role = (limit.alert_key or "").partition(":model:")[2]
        if refused_role in ("", run.agent):
            pauses.resume(tx, limit.key)
