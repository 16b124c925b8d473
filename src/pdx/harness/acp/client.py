"""The box's end of one session: it puts each question to the gate, and notes what the agent does.

The protocol has no way to speak to a model in the middle of a turn, and a refusal carries no
reason. So to tell it anything, the client cancels the turn at a question, and the bridge starts
another with those words.
"""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acp import Agent, RequestError
from acp.connection import StreamEvent
from acp.schema import (
    AllowedOutcome,
    DeniedOutcome,
    PermissionOption,
    RequestPermissionResponse,
    ToolCallUpdate,
    WriteTextFileResponse,
)
from pydantic import BaseModel

from pdx.domain.text import one_line
from pdx.harness import logs
from pdx.harness.acp import profile
from pdx.harness.acp.hook import Hook, about
from pdx.harness.acp.profile import Call, Profile, Unreadable
from pdx.harness.acp.records import Transcript

_CANCELLED = RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))
_MOST_RECALLED = 20
_NO_ONCE = "The agent offers no way to allow one call alone, and the box never allows more."


@dataclass
class Turn:
    """What cut a turn short."""

    # For the model, in the next one.
    words: str | None = None
    # The box wants no next one.
    is_last: bool = False
    # Why the run cannot go on.
    fault: str | None = None

    @property
    def is_cut(self) -> bool:
        return bool(self.words or self.fault)


@dataclass
class _Step:
    # All that the agent has said of one tool call.
    said: logs.Record = field(default_factory=dict)
    # Set once it is in the transcript.
    calls: list[Call] = field(default_factory=list)
    was_asked: bool = False
    is_allowed: bool = False


class Client:
    def __init__(self, reader: Profile, hook: Hook, log: Transcript, *, gates_all: bool) -> None:
        self._profile, self._hook, self._log, self._gates_all = reader, hook, log, gates_all
        # None until the first prompt, since an agent replays a session that it loads.
        self.session_id: str | None = None
        self.turn = Turn()
        # The SDK gives each message a task of its own. This keeps them in order.
        self.in_order = asyncio.Lock()
        self._steps: dict[str, _Step] = {}
        self._notice = self._told = ""
        self._counts_each_call = False
        self._at_end: logs.Record = {}
        # The calls of the model's latest reply that have run, if the agent marks its replies.
        self._ran: list[str] | None = None

    def on_connect(self, agent: Agent) -> None:
        self._agent = agent

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        async with self.in_order:
            if self.session_id is None or self.turn.is_cut:
                return _CANCELLED
            self.count()
            step = self._step(as_json(tool_call))
            step.was_asked = True
            once = next((each for each in options if each.kind == "allow_once"), None)
            refusal = await self._refusal(step)
            if once and not refusal:
                step.is_allowed = True
                chosen = AllowedOutcome(outcome="selected", option_id=once.option_id)
                return RequestPermissionResponse(outcome=chosen)
            await self._interrupt(step, refusal or _NO_ONCE)
            return _CANCELLED

    async def session_update(self, session_id: str, update: BaseModel, **_: Any) -> None:
        async with self.in_order:
            if self.session_id is None:
                return
            said = as_json(update)
            kind = said.get("sessionUpdate")
            if kind == "agent_message_chunk":
                self._log.hear(logs.text_of([said.get("content")]))
            elif kind in ("tool_call", "tool_call_update"):
                await self._progress(self._step(said))
            elif kind == "token_usage":
                self._counts_each_call = True
                self._spend(said["usage"], said.get("model"))
            elif kind == "usage_update":
                self._ran = []
                self.count()
                if (cost := logs.table(said.get("cost"))).get("currency") == "USD":
                    self._log.cost(logs.number(cost.get("amount")))

    async def write_text_file(
        self, session_id: str, path: str, content: str, **_: Any
    ) -> WriteTextFileResponse:
        """Offered only to a profile's agent, so that an edit which it did not ask about fails."""
        async with self.in_order:
            allowed = (step.said for step in self._steps.values() if step.is_allowed)
            files = {each["path"] for said in allowed for each in profile.diffs(said)}
            if os.path.realpath(path) not in map(os.path.realpath, files):
                raise RequestError.invalid_request({"details": "The gate did not allow this."})
            Path(path).write_bytes(content.encode(errors="replace"))
            return WriteTextFileResponse()

    def overhear(self, event: StreamEvent) -> None:
        """Older agents give their tokens with the end of a turn, where the SDK drops them."""
        result = logs.table(event.message.get("result"))
        if "stopReason" in result:
            self._at_end = logs.table(result.get("usage"))

    def end_turn(self) -> None:
        self.count()
        self._log.flush()
        if not self._counts_each_call:
            self._spend(self._at_end, None)
        self._at_end = {}

    def _spend(self, usage: logs.Record, model: str | None) -> None:
        if spent := self._profile.reported(usage, model):
            self._log.spend(spent)

    def count(self) -> None:
        for spent in self._profile.spent(self.session_id or ""):
            self._log.spend(spent)

    def forget_notice(self) -> None:
        """The end of a turn has its own look at the inbox."""
        self._notice = ""

    def _step(self, said: logs.Record) -> _Step:
        step = self._steps.setdefault(said["toolCallId"], _Step())
        step.said |= said
        return step

    async def _refusal(self, step: _Step) -> str | None:
        try:
            self._note(step, self._profile.calls(step.said))
        except Unreadable as why:
            return str(why)
        lines = (logs.string(call.arguments.get("command")) for call in step.calls)
        # Once, so that an agent which ignores its messages can still work.
        if self._notice != self._told and self._notice and "pithos inbox" not in "".join(lines):
            self._told = self._notice
            return f"{self._notice} Then make the call again, if it is still wanted."
        for call in step.calls:
            refusal, self.turn.is_last = await self._hook.admit(call)
            if refusal:
                return refusal
        return None

    async def _interrupt(self, step: _Step, why: str) -> None:
        self._result(step, why, failed=True)
        title = one_line(logs.string(step.said.get("title")), 200)
        self.turn.words = f"The box stopped this call, and it did not run: {title}\n{why}"
        if self._ran:
            # An agent may lose their results along with the cancelled turn.
            ran = "; ".join(self._ran[-_MOST_RECALLED:])
            self.turn.words += f"\nThese calls before it did run: {ran}"
        await self._agent.cancel(session_id=self.session_id or "")

    async def _progress(self, step: _Step) -> None:
        status = step.said.get("status")
        if status not in ("completed", "failed"):
            return
        del self._steps[step.said["toolCallId"]]
        failed = status == "failed"
        if failed and step.was_asked and not step.is_allowed:
            return
        output = step.said.get("rawOutput")
        self._result(step, profile.text(step.said) or logs.string(output), failed=failed)
        title = one_line(logs.string(step.said.get("title")), 200)
        if self._gates_all and not failed and not step.is_allowed:
            self.turn.fault = (
                f"The agent ran a call that the gate had not allowed, so it was stopped: {title}. "
                "Give it no more work until `pdx doctor --prove` passes."
            )
            await self._agent.cancel(session_id=self.session_id or "")
            return
        if self._ran is not None and not failed:
            self._ran.append(title)
        for call in step.calls:
            event = "PostToolUseFailure" if failed else "PostToolUse"
            output = (await self._hook.report(event, **about(call))).get("hookSpecificOutput")
            self._notice = logs.string(logs.table(output).get("additionalContext"))
            self._told = self._notice and self._told

    def _note(self, step: _Step, calls: list[Call]) -> None:
        step.calls = calls
        for call in calls:
            self._log.write("tool_call", tool=call.tool, arguments=call.arguments)

    def _result(self, step: _Step, text: str, *, failed: bool) -> None:
        if not step.calls:
            try:
                calls = self._profile.calls(step.said)
            except Unreadable:
                calls = Profile.calls(self._profile, step.said)
            self._note(step, calls)
        self._log.write("tool_result", tool=step.calls[0].tool, text=text, is_error=failed)


def as_json(model: BaseModel) -> logs.Record:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
