"""Every tool call comes through here, and leaves allowed or refused."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pdx.config.files import stamps
from pdx.config.load import Config, effective
from pdx.domain.errors import ConfigError
from pdx.domain.records import Run, Scope
from pdx.domain.text import one_line
from pdx.domain.times import span
from pdx.gate import started_containers, tools
from pdx.gate.disk import real
from pdx.gate.findings import Decision
from pdx.gate.policy import judge_tool
from pdx.gate.situation import Situation
from pdx.store.db import Store
from pdx.store.records import local_work, runs, scopes
from pdx.store.supervision import approvals, launches
from pdx.store.supervision.approvals import Approval, Ask
from pdx.system.waiting import Stopwatch, wait_for

_POLL_SECONDS = 0.1
_ASTRAY_SECONDS = 1.0
_BY_RULE = "rule"
_NEXT = "Do not work around this. Do without it, or say in your result what you needed and why."


@dataclass(frozen=True)
class Admission:
    allowed: bool
    reason: str


def admit(
    store: Store,
    config: Config,
    run: Run,
    tool: str,
    tool_input: Mapping[str, Any],
    cwd: str,
    deadline_seconds: float,
) -> Admission:
    """Blocks while an ask waits on a person. If this raises, the caller must refuse the call."""
    with store.read() as tx:
        scope = scopes.get(tx, run.scope_id)
        transcripts = [] if run.is_local else local_work.transcripts(tx)
    where = _situation(config, run, scope, tool, transcripts)
    judge, note_containers, root = judge_tool, started_containers.note, where.root
    # A browser's call names no file, so it needs nothing of the machine that it is on.
    if config.paths.run_files(run.id).remote.exists() and not where.in_browser:
        from pdx.gate.remote.far_gate import FarGate

        far = FarGate(where)
        judge, note_containers, root = far.judge, far.note_containers, far.root
    decision = judge(where, tool, tool_input, cwd)

    def judge_again() -> Decision | None:
        """None unless the rules have been edited."""
        nonlocal config
        with suppress(ConfigError):
            if not stamps.unchanged(config.seen):
                config = effective(config.paths)
                again = _situation(config, run, scope, tool, transcripts)
                return judge(again, tool, tool_input, cwd)
        return None

    if decision.verdict == "allow":
        admission = Admission(True, decision.reason)
    else:
        ask = question(tool, tool_input, cwd, decision, root)
        if decision.host:
            ask = replace(ask, fingerprint=tools.host_fingerprint(decision.host))
        older = tools.exact_fingerprint(tool, tool_input, cwd)
        seconds = min(deadline_seconds, where.settings.approval_seconds)

        def put() -> str | tuple[bool, str]:
            asked = _refuse_or_ask(store, run, decision, ask, older, seconds)
            return asked.id if isinstance(asked, Approval) else (asked.allowed, asked.reason)

        # A call that is cut off and sent again goes on waiting for the same approval.
        if isinstance(outcome := store.once("ask", put), str):
            with store.read() as tx:
                approval = approvals.get(tx, outcome)
            answer = store.at_length(lambda: await_answer(store, approval, seconds, judge_again))
            admission = _admission(answer, seconds)
        else:
            admission = Admission(*outcome)
    if admission.allowed:
        note_containers(where, decision.containers)
    return admission


def admit_connection(store: Store, config: Config, run: Run, host: str) -> Admission:
    """For the proxy of a run's browser. It asks nobody, since any page can name any host."""
    from pdx.gate.browsing.calls import NAVIGATING, host_of

    with store.read() as tx:
        scope = scopes.get(tx, run.scope_id)
    where, call = _situation(config, run, scope, NAVIGATING, []), {"url": f"http://{host}/"}
    if not where.in_browser or host_of(NAVIGATING, call) != host:
        return Admission(False, "That is no host for this run's browser.")
    decision = judge_tool(where, NAVIGATING, call, run.cwd)
    if decision.verdict != "ask":
        return Admission(decision.verdict == "allow", decision.reason)
    fingerprint = tools.host_fingerprint(host)
    with store.read() as tx:
        latest = approvals.latest_of(tx, run.id, fingerprint)
        if approvals.standing_for(tx, run.scope_id, fingerprint):
            return Admission(True, "A person approved this host for the repo.")
    if latest and latest.status in ("approved", "denied"):
        return _admission(latest, 0)
    return Admission(False, "Not approved. If the work needs it, ask by navigating to it.")


def _situation(
    config: Config, run: Run, scope: Scope, tool: str, transcripts: list[str]
) -> Situation:
    where = Situation.of(config, run.agent, scope, run.id, run.is_local)
    if where.is_screened:
        # A harness may keep more of a conversation in a folder named after its file.
        kept = (real(each) for path in transcripts for each in (path, os.path.splitext(path)[0]))
        where = replace(where, local_transcripts=tuple(kept))
    if where.reads_only:
        # She may have a checkout of her own.
        where = replace(where, scope=replace(scope, canonical_path=run.cwd))
    if (files := config.paths.run_files(run.id)).confinement.exists():
        from pdx.sandbox import record

        where = replace(where, confinement=record.read(files))
    if tool.startswith("mcp_"):
        servers = config.agent(run.agent, scope, Path(run.cwd)).mcp_servers
        where = replace(where, mcp_servers=tuple(servers))
        if files.browser.exists():
            from pdx.gate.browsing import calls

            where = replace(where, in_browser=calls.is_one(tool))
    return where


def _refuse_or_ask(
    store: Store, run: Run, decision: Decision, ask: Ask, older: str, seconds: float
) -> Admission | Approval:
    with store.write() as tx:
        run = runs.get(tx, run.id)
        about = {"role": run.agent, "tool": ask.tool, "rule": ask.rule, "reason": ask.reason}
        told: dict[str, Any] = {"task_id": run.task_id, "run_id": run.id, **about}
        told["summary"] = one_line(tx.mask.text(ask.summary), 500)
        if decision.verdict == "deny":
            tx.event("gate.denied", **told)
            return Admission(False, f"The gate denied this ({ask.rule}). {ask.reason} {_NEXT}")
        if earlier := approvals.standing_for(tx, run.scope_id, ask.fingerprint, older):
            tx.event("gate.allowed", approval_id=earlier, **told)
            return Admission(True, f"A person approved this call for the repo ({earlier}).")
        latest = approvals.latest_of(tx, run.id, ask.fingerprint) if decision.host else None
        if latest and latest.status == "approved":
            return Admission(True, f"A person approved this host for the run ({latest.id}).")
        approval = approvals.request(tx, run, ask, seconds)
        launches.report(tx, run.id, "waiting")
    return approval


def question(
    tool: str, tool_input: Mapping[str, Any], cwd: str, decision: Decision, root: str | None = None
) -> Ask:
    """`root` is the directory of the caller's scope."""
    summary, detail = tools.describe(tool, tool_input)
    fingerprint = tools.fingerprint(root or cwd, tool, tool_input, cwd, decision.paths)
    return Ask(tool, summary, detail, cwd, decision.rule, decision.reason, fingerprint)


def await_answer(
    store: Store,
    approval: Approval,
    seconds: float,
    judge_again: Callable[[], Decision | None] = lambda: None,
) -> Approval:
    """Polls the store, which needs no daemon. A pause or a jump of the clock costs it no time."""
    waited = Stopwatch()

    def answered() -> bool:
        if (ruled := judge_again()) and ruled.verdict != "ask":
            status: approvals.Status = "approved" if ruled.verdict == "allow" else "denied"
            with store.write() as tx:
                if approvals.is_pending(tx, approval.id):
                    approvals.close(tx, approval.id, status, ruled.reason, _BY_RULE)
        with store.read() as tx:
            latest, left = approvals.get(tx, approval.id), seconds - waited.read()
            astray = abs(latest.expires_at - tx.now - left) > _ASTRAY_SECONDS
            if latest.status != "pending" or not astray:
                return not approvals.is_pending(tx, approval.id)
        with store.write() as tx:
            approvals.set_time_left(tx, approval.id, left)
        return False

    status: approvals.Status = "abandoned"
    why = "The call that asked was stopped."
    try:
        wait_for(answered, seconds, _POLL_SECONDS)
        status, why = "expired", "Nobody answered in time."
    finally:
        with store.write() as tx:
            approvals.settle_lapsed(tx)
            approval = approvals.close(tx, approval.id, status, why)
            if not any(other.run_id == approval.run_id for other in approvals.pending(tx)):
                launches.report(tx, approval.run_id, "working")
    return approval


def _admission(approval: Approval, seconds: float) -> Admission:
    if approval.decided_by == _BY_RULE:
        allowed = approval.status == "approved"
        said = f"A person's new rule {'allows' if allowed else 'denies'} this. {approval.answer}"
        return Admission(allowed, said if allowed else f"{said} {_NEXT}")
    if approval.status == "approved":
        return Admission(True, f"A person approved this ({approval.id}).")
    if approval.status == "denied":
        said = f"Their reason: {approval.answer}" if approval.answer else "They gave no reason."
        return Admission(False, f"A person denied this call. {said}")
    cause = f"nobody answered within {span(seconds)}"
    cause = cause if approval.status == "expired" else "this run has ended"
    return Admission(
        False,
        f"Denied: this needs a person's approval ({approval.rule}), and {cause}. "
        f"{approval.reason} {_NEXT}",
    )
