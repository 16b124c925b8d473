"""The bridge's calls of `pdx hook`."""

import asyncio
import json
from asyncio.subprocess import PIPE
from contextlib import suppress
from typing import Any

from pdx.harness import logs
from pdx.harness.acp.plan import Plan
from pdx.harness.acp.profile import Call


class Hook:
    def __init__(self, plan: Plan, cwd: str) -> None:
        self._plan = plan
        self.facts = {"cwd": cwd, "transcript_path": plan.transcript}

    async def admit(self, call: Call) -> tuple[str | None, bool]:
        """Why the call must not run, if so, and whether the run must end too."""
        try:
            answer = await self._send("PreToolUse", self._plan.gate_seconds, **about(call))
        except (OSError, ValueError) as error:
            return _undecided(str(error) or "it did not answer in time"), False
        output = logs.table(answer.get("hookSpecificOutput"))
        if output.get("permissionDecision") == "allow":
            return None, False
        reason = logs.string(output.get("permissionDecisionReason"))
        return reason or _undecided("it gave no decision"), answer.get("continue") is False

    async def report(self, event: str, **facts: Any) -> logs.Record:
        """A lost report costs detail. It must not cost the turn."""
        try:
            return await self._send(event, self._plan.hook_seconds, **facts)
        except (OSError, ValueError):
            return {}

    async def _send(self, event: str, seconds: int, **facts: Any) -> logs.Record:
        process = await asyncio.create_subprocess_exec(
            *self._plan.hook, event, stdin=PIPE, stdout=PIPE, stderr=PIPE
        )
        try:
            async with asyncio.timeout(seconds):
                said, complaint = await process.communicate(json.dumps(self.facts | facts).encode())
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
        if process.returncode:
            raise ValueError(complaint.decode(errors="replace").strip() or "it gave no answer")
        return logs.parse(said)


def about(call: Call) -> logs.Record:
    return {"tool_name": call.tool, "tool_input": call.arguments, "cwd": call.cwd}


def _undecided(cause: str) -> str:
    return f"The gate could not decide, so this call did not run: {cause}"
