"""What the box does with each event of a session.

Every harness with hooks speaks these events and answers, which specs/harnesses.md lists.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

from pdx.config.harnesses import gather
from pdx.config.sections.supervisor import Supervision
from pdx.domain.errors import Invalid
from pdx.domain.launches import Activity
from pdx.domain.records import Run
from pdx.harness import logs, registry, run_facts, sessions, shell
from pdx.harness.hooks import catching_up, wakes
from pdx.harness.hooks.base import Hooked
from pdx.harness.hooks.confined import LONGEST_PATH
from pdx.harness.hooks.waiter import NOTICE
from pdx.harness.usage import spending
from pdx.store import claims
from pdx.store.db import Store
from pdx.store.messaging import messages
from pdx.store.records import skill_uses
from pdx.store.supervision import launches
from pdx.store.transaction import Tx
from pdx.system.paths import RunFiles

if TYPE_CHECKING:
    from pdx.config.load import Config


class EventOutput(TypedDict):
    hookEventName: str
    permissionDecision: NotRequired[Literal["allow", "deny"]]
    permissionDecisionReason: NotRequired[str]
    updatedInput: NotRequired[dict[str, object]]
    additionalContext: NotRequired[str]


Answer = TypedDict(
    "Answer",
    {
        "hookSpecificOutput": EventOutput,
        # These two end the turn.
        "continue": Literal[False],
        "stopReason": str,
        # These two keep it from ending.
        "decision": Literal["block"],
        "reason": str,
        # Shown to the person, and not to the model.
        "systemMessage": str,
    },
    total=False,
)
# The argument that names the file, for each tool that writes one.
_WRITERS = dict(gather(lambda each: each.tools.writers))
_PATCHERS = gather(lambda each: each.tools.patchers)
_SHELLS = gather(lambda each: each.tools.shells)
_SKILL_LOADERS = dict(gather(lambda each: each.tools.skill_loaders))
_READERS = (*gather(lambda each: each.tools.readers), *_SHELLS)
_READ_ARGUMENTS = ("command", *gather(lambda each: each.tools.path_arguments))
_ACTIVITIES: dict[str, Activity] = {
    "PermissionRequest": "waiting",
    "Elicitation": "waiting",
    "Interrupt": "idle",
}
_STILL_HELD = "You still hold your task. Complete it or fail it now, or the work is run again."


def decision(allowed: bool, reason: str) -> Answer:
    output: EventOutput = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "allow" if allowed else "deny",
        "permissionDecisionReason": reason,
    }
    return {"hookSpecificOutput": output}


def _with_context(event: str, text: str) -> Answer:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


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
            return self._harness.status_line(self.run, self.files, self.event)
        if run_facts.path(self.files, "login").exists():
            from pdx.harness.homes import logins

            # Before any write to the store, since a renewal takes a while.
            logins.freshen(self.files)
        answer = None
        if name == "PreToolUse":
            answer = self._before_tool()
        elif name in ("PostToolUse", "PostToolUseFailure"):
            answer = self._after_tool(name)
        elif name == "UnseenToolUse":
            answer = self._check_budget()
        elif name == "BrowserConnect":
            from pdx.gate.admission import admit_connection

            admission = admit_connection(self.store, self.config, self.run, self._text("host"))
            answer = decision(admission.allowed, admission.reason)
        elif name == "SessionStart":
            answer = self._begin()
        elif name == "UserPromptSubmit":
            answer = self._prompted()
        elif name == "Stop":
            answer = self._stop()
        elif name == "StopFailure":
            self._refused()
        elif name in _ACTIVITIES:
            self._report(_ACTIVITIES[name])
        else:
            raise Invalid(f"There is no hook event {name!r}.")
        return json.dumps(answer) if answer else ""

    def _begin(self) -> Answer | None:
        transcript = self._text("transcript_path")
        with self.store.read() as tx:
            launch = launches.get(tx, self.run.id)
        earlier = launch and launch.resumes_run_id
        if withheld_by := self._text("shell_withheld_by"):
            run_facts.write(self.files, "shell-withheld", {"by": withheld_by})
        # The file may be there from a sending of this event that was cut off.
        first = not sessions.began(self.files) or bool(launch and not launch.session_began_at)
        unprompted = run_facts.read(self.files, "unprompted")
        catching_up.start_over(self.files)
        sessions.begin(
            self.files, transcript, self.config.paths.run_files(earlier) if earlier else None
        )
        # A launch goes straight on to its opening message, and compaction interrupts nothing.
        activity: Activity = "working" if first and not unprompted else "idle"
        if launch and self._text("source") == "compact":
            activity = launch.activity
        session_id = self._text("session_id") or None
        self._report(activity, session_id=session_id, session_log_path=transcript or None)
        return {"systemMessage": catching_up.GREETING} if first and unprompted else None

    def _prompted(self) -> Answer | None:
        prompt = self._text("prompt")
        with self._reporting("working") as tx:
            spending.hear_prompt(tx, self.run, prompt)
            role = tx.rules.roles.get(self.run.agent)
            told = prompt and role and role.resident
            note = told and catching_up.note(tx, self.config.paths, self.files, self._note_told)
        return _with_context("UserPromptSubmit", note) if note else None

    def _check_budget(self) -> Answer | None:
        # It commits apart, so that no lock is held while the gate thinks.
        check = partial(spending.check, self.store, self.config, self.run)
        if not (why := self.store.once("budget", check)):
            return None
        # A harness may fire no Stop for a turn that a hook ends.
        self._report("idle")
        return {"continue": False, "stopReason": why}

    def _before_tool(self) -> Answer:
        from pdx.gate.admission import admit

        tool, arguments = self._text("tool_name"), self.event.get("tool_input")
        if not tool or not isinstance(arguments, dict):
            raise Invalid("The hook's input names no tool and arguments.")
        run_facts.clear(self.files, "refusal")
        if halted := self._check_budget():
            return {**decision(False, halted["stopReason"]), **halted}
        line = logs.string(arguments.get("command"))
        withheld_by = tool in _SHELLS and run_facts.read(self.files, "shell-withheld").get("by")
        if withheld_by and not shell.box_commands(line):
            self._report("working")
            return decision(
                False,
                f"Because of {withheld_by}, the shell runs only pithos and pdx, with no other "
                "command in the line. If your task needs more, fail it and give this reason.",
            )
        admission = admit(
            self.store, self.config, self.run, tool, arguments, self._cwd, self.ask_seconds
        )
        answer = decision(admission.allowed, admission.reason)
        sandbox = admission.allowed and tool in _SHELLS and run_facts.read(self.files, "sandboxed")
        if sandbox and (instead := self._past_sandbox(line, sandbox["denied"])):
            answer["hookSpecificOutput"]["updatedInput"] = {**arguments, "command": instead}
        # Last, since over a link the store stays locked from here to the answer.
        self._report("working")
        return answer

    def _past_sandbox(self, line: str, denied: list[str]) -> str | None:
        if not self.files.remote.exists():
            return shell.past_sandbox(self.files, line, denied)
        from pdx.remote import borrowing

        args = {"run": self.run.id, "line": line, "denied": denied}
        ask = borrowing.asker(self.config.paths, self.run.id)
        return logs.string(ask("judging.past_sandbox", args))

    def _after_tool(self, name: str) -> Answer | None:
        # A subagent must not read, and so acknowledge, what was meant for its parent.
        listening = not self.event.get("agent_id")
        if listening:
            # Before counting: a message that comes later asks for its own wake.
            wakes.withdraw(self.files)
            wakes.end_streak(self.files)
        with self._reporting("idle" if self.event.get("is_interrupt") else "working") as tx:
            for spelling in self._written() if name == "PostToolUse" else ():
                self._record_write(tx, spelling)
            if name == "PostToolUse" and (read := self._skills_read()):
                skill_uses.note(tx, self.run.id, read)
            unread = listening and messages.count_unread(tx, self.run)
            finished = self.run.mode == "afk" and claims.finished_with_report(tx, self.run)
        if listening and finished and (unread or name != "PostToolUse"):
            # It has something to read after all, so it ends its turn for itself.
            run_facts.write(self.files, "went-on", {"at": self.store.clock()})
        if unread:
            return _with_context(name, NOTICE)
        if listening and finished and not run_facts.read(self.files, "went-on"):
            # Nobody would read a closing reply, and it would cost the dearest call of the run.
            return {"continue": False, "stopReason": "The task is complete."}
        return None

    def _written(self) -> list[str]:
        tool, arguments = self._text("tool_name"), logs.table(self.event.get("tool_input"))
        if tool in _PATCHERS:
            from pdx.gate.programs import patches

            return [path for path, _ in patches.files(logs.string(arguments.get("command")))]
        return [logs.string(arguments.get(_WRITERS[tool]))] if tool in _WRITERS else []

    def _skills_read(self) -> str:
        """What the call named, if that holds the path of a SKILL.md."""
        tool, arguments = self._text("tool_name"), logs.table(self.event.get("tool_input"))
        if tool in _SKILL_LOADERS:
            return f"/{logs.string(arguments.get(_SKILL_LOADERS[tool])).lstrip('/')}/SKILL.md"
        named = (logs.string(arguments.get(key)) for key in _READ_ARGUMENTS if tool in _READERS)
        return next((each for each in named if "/SKILL.md" in each), "")

    def _record_write(self, tx: Tx, spelling: str) -> None:
        if not spelling or len(spelling) > LONGEST_PATH:
            return
        # A file tool may take a leading @ and ~.
        path = os.path.join(self._cwd, os.path.expanduser(spelling.removeprefix("@")))
        if self.files.remote.exists():
            from pdx.remote import record

            remote = record.read(self.files)
            path = remote.in_the_box(self.files, path) if remote else path
        launches.record_write(tx, self.run, os.path.normpath(path))

    def _stop(self) -> Answer | None:
        run_facts.clear(self.files, "refusal")
        spending.end_turn(self.store, self.config, self.run)
        wakes.withdraw(self.files)
        with self.store.read() as tx:
            newest = messages.newest_unread(tx, self.run)
            launch = launches.get(tx, self.run.id)
            was_handed = launch and launch.resumes_run_id
            holding = self.run.task_id and (was_handed or claims.made_at_launch(tx, self.run))
        # Once for each new message, so that an agent which ignores it can still stop.
        if newest > logs.number(run_facts.read(self.files, "held-for").get("seq")):
            self._note_told("held-for", {"seq": newest})
            if self.run.mode == "afk":
                return {"decision": "block", "reason": NOTICE}
            wakes.request(self.files)
        if holding and self.run.mode == "afk" and not run_facts.read(self.files, "reminded"):
            self._note_told("reminded", {"at": self.store.clock()})
            return {"decision": "block", "reason": _STILL_HELD}
        self._report("idle")
        return None

    def _refused(self) -> None:
        now = self.store.clock()
        verdict = self._harness.refusal(self.event, now)
        noted = {"kind": verdict.kind, "detail": verdict.detail, "resume_at": verdict.resume_at}
        run_facts.write(self.files, "refusal", {"verdict": noted, "at": now})
        with self._reporting("idle") as tx:
            # A headless run now exits, and the supervisor judges it then.
            if self.run.mode == "hitl":
                pause = self.config.section(Supervision).limit_pause_seconds
                launches.report_trouble(tx, self.run.id, verdict, pause)

    def _note_told(self, name: run_facts.Name, facts: logs.Record) -> None:
        """Never before the answer is safe, or a call that is cut off would lose what it told."""
        self.store.when_answered(lambda: run_facts.write(self.files, name, facts))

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
    def _harness(self) -> Hooked:
        harness = registry.harness(self.run.harness_kind)
        if not isinstance(harness, Hooked):
            raise Invalid(f"{self.run.id} runs in {self.run.harness_kind}, which has no hooks.")
        return harness

    @property
    def _cwd(self) -> str:
        return self._text("cwd") or self.run.cwd
