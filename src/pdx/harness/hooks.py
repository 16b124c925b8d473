"""What the box does with each event of a session.

Events and answers have the shapes of Claude Code's hooks. Pi's extension speaks them too.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from pdx.config.sections.supervisor import Supervision
from pdx.domain.errors import Invalid
from pdx.domain.launches import Activity
from pdx.domain.records import Run
from pdx.domain.text import one_line
from pdx.harness import logs, notes, registry, sessions, spending, wakes
from pdx.harness.hooked import Hooked
from pdx.harness.waiter import NOTICE
from pdx.store.db import Store
from pdx.store.messaging import messages
from pdx.store.supervision import launches
from pdx.store.transaction import Tx
from pdx.system.paths import RunFiles

if TYPE_CHECKING:
    from pdx.config.load import Config

Answer = dict[str, Any]
# The argument that names the file, for each tool that writes one.
_WRITERS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
    "write": "path",
    "edit": "path",
}
_ACTIVITIES: dict[str, Activity] = {
    "PermissionRequest": "waiting",
    "Elicitation": "waiting",
    "Interrupt": "idle",
}


def decision(allowed: bool, reason: str) -> Answer:
    verdict = "allow" if allowed else "deny"
    return _specific("PreToolUse", permissionDecision=verdict, permissionDecisionReason=reason)


@dataclass(frozen=True)
class Hook:
    store: Store
    config: "Config"
    run: Run
    event: logs.Record
    ask_seconds: float

    @property
    def files(self) -> RunFiles:
        return self.config.paths.run_files(self.run.id)

    def answer(self, name: str) -> str:
        """Act on the event, and return what to print."""
        if name == "StatusLine":
            return self._status_line()
        answer = None
        if name == "PreToolUse":
            answer = self._before_tool()
        elif name in ("PostToolUse", "PostToolUseFailure"):
            answer = self._after_tool(name)
        elif name == "SessionStart":
            self._begin()
        elif name == "UserPromptSubmit":
            with self._reporting("working") as tx:
                spending.hear_prompt(tx, self.run, self._text("prompt"))
        elif name == "Stop":
            answer = self._stop()
        elif name == "StopFailure":
            self._refused()
        elif name in _ACTIVITIES:
            self._report(_ACTIVITIES[name])
        else:
            raise Invalid(f"There is no hook event {name!r}.")
        return json.dumps(answer) if answer else ""

    def _begin(self) -> None:
        transcript = self._text("transcript_path")
        with self.store.read() as tx:
            launch = launches.get(tx, self.run.id)
        earlier = launch and launch.resumes_run_id
        first = not sessions.began(self.files)
        sessions.begin(
            self.files, transcript, self.config.paths.run_files(earlier) if earlier else None
        )
        # A launch goes straight on to its opening message, and compaction interrupts nothing.
        activity: Activity = "working" if first else "idle"
        if launch and self._text("source") == "compact":
            activity = launch.activity
        session_id = self._text("session_id") or None
        self._report(activity, session_id=session_id, session_log_path=transcript or None)

    def _before_tool(self) -> Answer:
        from pdx.gate.admission import admit

        tool, arguments = self._text("tool_name"), self.event.get("tool_input")
        if not tool or not isinstance(arguments, dict):
            raise Invalid("The hook's input names no tool and arguments.")
        notes.clear(self.files, "refusal")
        if why := spending.check(self.store, self.config, self.run):
            # Claude fires no Stop for a turn that a hook ends.
            self._report("idle")
            return {**decision(False, why), "continue": False, "stopReason": why}
        admission = admit(
            self.store, self.config, self.run, tool, arguments, self._cwd, self.ask_seconds
        )
        self._report("working")
        return decision(admission.allowed, admission.reason)

    def _after_tool(self, name: str) -> Answer | None:
        # A subagent must not read, and so acknowledge, what was meant for its parent.
        listening = not self.event.get("agent_id")
        if listening:
            # Before counting: a message that comes later asks for its own wake.
            wakes.withdraw(self.files)
            wakes.end_streak(self.files)
        with self._reporting("idle" if self.event.get("is_interrupt") else "working") as tx:
            if name == "PostToolUse":
                self._record_write(tx)
            unread = listening and messages.count_unread(tx, self.run)
        return _specific(name, additionalContext=NOTICE) if unread else None

    def _record_write(self, tx: Tx) -> None:
        argument = _WRITERS.get(self._text("tool_name"), "")
        spelling = logs.string(logs.table(self.event.get("tool_input")).get(argument))
        if not (argument and spelling):
            return
        # Pi's file tools take a leading @ and ~.
        path = os.path.join(self._cwd, os.path.expanduser(spelling.removeprefix("@")))
        path = os.path.normpath(path)
        recorded = tx.one(
            "SELECT 1 FROM events WHERE run_id = ? AND type = 'run.wrote' AND payload_json = ?",
            (self.run.id, json.dumps({"path": path})),
        )
        if not recorded:
            tx.event("run.wrote", run_id=self.run.id, task_id=self.run.task_id, path=path)

    def _stop(self) -> Answer | None:
        notes.clear(self.files, "refusal")
        spending.end_turn(self.store, self.config, self.run)
        wakes.withdraw(self.files)
        with self.store.read() as tx:
            newest = messages.newest_unread(tx, self.run)
        # Once for each new message, so that an agent which ignores it can still stop.
        if newest > logs.number(notes.read(self.files, "held-for").get("seq")):
            notes.write(self.files, "held-for", {"seq": newest})
            if self.run.mode == "afk":
                return {"decision": "block", "reason": NOTICE}
            wakes.request(self.files)
        self._report("idle")
        return None

    def _refused(self) -> None:
        harness = registry.harness(self.run.harness_kind)
        assert isinstance(harness, Hooked)
        now = self.store.clock()
        verdict = harness.refusal(self.event, now)
        notes.write(self.files, "refusal", {"verdict": asdict(verdict), "at": now})
        with self._reporting("idle") as tx:
            # A headless run now exits, and the supervisor judges it then.
            if self.run.mode == "hitl":
                pause = self.config.section(Supervision).limit_pause_seconds
                launches.report_trouble(tx, self.run.id, verdict, pause)

    def _status_line(self) -> str:
        cost = logs.number(logs.table(self.event.get("cost")).get("total_cost_usd"))
        known, transcript = notes.read(self.files, "costs"), self._text("transcript_path")
        if cost > logs.number(known.get(transcript)):
            notes.write(self.files, "costs", {**known, transcript: cost})
        model = logs.string(logs.table(self.event.get("model")).get("display_name"))
        parts = (self.run.agent, self.run.task_id, model, f"${cost:.2f}" if cost else "")
        return one_line(" · ".join(part for part in parts if part))

    def _report(self, activity: Activity, **session: str | None) -> None:
        with self._reporting(activity, **session):
            pass

    @contextmanager
    def _reporting(self, activity: Activity, **session: str | None) -> Iterator[Tx]:
        """Record the activity, in one transaction with whatever the caller adds."""
        if self.run.mode == "hitl":
            wakes.mark(self.files, busy=activity != "idle")
        with self.store.write() as tx:
            launches.report(tx, self.run.id, activity, **session)
            yield tx

    def _text(self, key: str) -> str:
        return logs.string(self.event.get(key))

    @property
    def _cwd(self) -> str:
        return self._text("cwd") or self.run.cwd


def _specific(event: str, **fields: str) -> Answer:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
