"""One conversation on an app server: how it starts, and what the box is told of its turns."""

import asyncio
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pdx.harness.codex.plan import Plan
from pdx.harness.codex.running.server import Failed, Json, Server
from pdx.harness.codex.settings import PERMISSIONS

# Codex waits as long as a provider asks, even for an hour. Past this, the box does the waiting.
PATIENCE_SECONDS = 10
_SERVER_START_SECONDS = 120
_PROMPT_BEGINS = "<box_instructions>"
_REPLACES = "These replace any earlier box_instructions."


class Session:
    def __init__(self, server: Server, plan: Plan, halt: Path) -> None:
        self.server, self.plan, self._halt = server, plan, halt
        self.thread: Json = {}
        self.idle = asyncio.Event()
        # Shows the person a line, where there is a terminal.
        self.show: Callable[[str], None] = lambda text: None
        self._prompt = Path(plan.prompt).read_text(encoding="utf-8", errors="replace")
        self._theirs = ""
        self._limits: Json = {}
        self._retry: asyncio.Task[None] | None = None
        self._given_up_on: Json = {}
        self._was_halted = False
        self._a_command_failed = False
        # Whether a hook or an error has come since the last request, to explain the next.
        self._was_heard = True

    async def prepare(self) -> None:
        if key := os.environ.get("CODEX_API_KEY"):
            await self.server.ask("account/login/start", type="apiKey", apiKey=key)
        if self.plan.skills:
            await self.server.ask("skills/extraRoots/set", extraRoots=self.plan.skills)
        config = (await self.server.ask("config/read", cwd=os.getcwd()))["config"]
        self._theirs = config.get("developer_instructions") or ""

    def settings(self, asked: Json) -> Json:
        """What starts or resumes a thread. These are too large or too secret for an argument."""
        servers = {
            # Without `env_vars` a server gets next to none of the run's variables.
            name: {**each, "required": True, "env_vars": sorted(os.environ.keys() - each["env"])}
            for name, each in self.plan.mcp_servers.items()
        }
        for server in servers.values():
            # One that is required and late ends the run, and a busy machine makes any late.
            server["startup_timeout_sec"] = _SERVER_START_SECONDS
        ours: Json = {"developerInstructions": f"{self._theirs}\n\n{self._marked}".lstrip()}
        if self.plan.replaces_prompt:
            ours = {"baseInstructions": self._prompt}
        return {
            **asked,
            **ours,
            # Codex saves a new thread's directory as trusted, and gives an old one its old one.
            "cwd": os.getcwd() if asked.get("threadId") else None,
            "sandbox": PERMISSIONS["sandbox_mode"],
            "approvalPolicy": PERMISSIONS["approval_policy"],
            "permissions": None,
            "model": asked.get("model") or self.plan.model,
            "modelProvider": self.plan.provider or asked.get("modelProvider"),
            "config": {**(asked.get("config") or {}), "mcp_servers": servers},
        }

    async def begin(self, thread: Json, *, resumed: bool) -> None:
        is_first = not self.thread
        self.thread = thread
        self.idle.set()
        answer = await self.report("SessionStart", source="resume" if resumed else "startup")
        if greeting := answer.get("systemMessage"):
            self.show(greeting)
        if resumed and not self.plan.replaces_prompt and not self._has_prompt():
            content = [{"type": "input_text", "text": f"{self._marked}\n{_REPLACES}"}]
            item = {"type": "message", "role": "developer", "content": content}
            await self.server.ask("thread/inject_items", threadId=thread["id"], items=[item])
        if is_first and self.plan.opening:
            file = self.plan.first_message
            first = Path(file).read_text(encoding="utf-8") if file else ""
            await self.say(f"{first}\n{self.plan.opening}".lstrip())

    async def say(self, text: str) -> None:
        self.idle.clear()
        words = [{"type": "text", "text": text}]
        await self.server.ask("turn/start", threadId=self.thread["id"], input=words)

    async def hear(self, message: Json) -> Json | None:
        """Act on what the server said. When a turn ends, returns its refusal, or else {}."""
        method, facts = message.get("method"), message.get("params") or {}
        is_ours = facts.get("threadId") == self.thread.get("id", "")
        if method == "account/rateLimits/updated":
            self._limits = facts["rateLimits"]
        elif method == "hook/started" and facts["run"]["eventName"] == "preModelRequest":
            await self._before_request(facts, is_ours)
        elif not is_ours:
            pass
        elif method == "hook/started":
            self._was_heard = True
        elif method == "turn/started":
            self.idle.clear()
        elif method == "error" and facts.get("willRetry"):
            self._was_heard = True
            self._stop_waiting()
            self._retry = asyncio.create_task(self._give_up(facts))
        elif method == "item/completed" and facts["item"]["type"] == "contextCompaction":
            await self.report("SessionStart", source="compact")
        elif method == "item/completed" and facts["item"].get("exitCode"):
            self._a_command_failed = True
        elif method == "turn/completed":
            return await self._end_turn(facts["turn"])
        elif "id" in message and self.plan.waiter:
            await self.report("PermissionRequest")
        return None

    async def report(self, event: str, **facts: Any) -> Json:
        """For the events that Codex gives a hook late, or never."""
        facts |= {"session_id": self.thread["id"], "transcript_path": self.thread.get("path")}
        pipe = asyncio.subprocess.PIPE
        with suppress(OSError, ValueError):
            box = await asyncio.create_subprocess_exec(
                *self.plan.box, event, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL
            )
            return dict(json.loads((await box.communicate(json.dumps(facts).encode()))[0]))
        return {}

    async def _before_request(self, facts: Json, is_ours: bool) -> None:
        if is_ours:
            self._stop_waiting()
            failed, self._a_command_failed = self._a_command_failed, False
            # No hook is told an exit status, and the model must see a failure before it stops.
            if failed and self._halt.exists():
                await self.report("PostToolUseFailure")
                self._halt.unlink()
            # Waiting on a command meets no hook, and a model could pay for that for ever.
            was_heard, self._was_heard = self._was_heard, False
            if not was_heard and (why := (await self.report("UnseenToolUse")).get("stopReason")):
                self._halt.write_text(why, encoding="utf-8")
        if self._halt.exists():
            self._was_halted |= is_ours
            await self._interrupt(facts)

    async def _give_up(self, facts: Json) -> None:
        await asyncio.sleep(PATIENCE_SECONDS)
        error = facts["error"]
        self._given_up_on = {**error, "message": error.get("additionalDetails") or error["message"]}
        await self._interrupt(facts)

    def _stop_waiting(self) -> None:
        if self._retry:
            self._retry.cancel()

    async def _interrupt(self, facts: Json) -> None:
        # The turn may have ended meanwhile.
        with suppress(Failed):
            await self.server.ask(
                "turn/interrupt", threadId=facts["threadId"], turnId=facts["turnId"]
            )

    async def _end_turn(self, turn: Json) -> Json:
        self._stop_waiting()
        error, self._given_up_on = turn.get("error") or self._given_up_on, {}
        was_halted, self._was_halted = self._was_halted, False
        if was_halted:
            self.show(self._halt.read_text(encoding="utf-8"))
        self._halt.unlink(missing_ok=True)
        refusal = {"error": error, "limits": self._limits} if error else {}
        if refusal:
            await self.report("StopFailure", **refusal)
        elif turn["status"] == "interrupted":
            await self.report("Interrupt")
        self.idle.set()
        return refusal

    @property
    def _marked(self) -> str:
        return f"{_PROMPT_BEGINS}\n{self._prompt}\n</box_instructions>"

    def _has_prompt(self) -> bool:
        """A resumed conversation keeps the instructions that it was last given."""
        latest = ""
        with (
            suppress(OSError),
            open(self.thread["path"], encoding="utf-8", errors="replace") as log,
        ):
            for line in log:
                if _PROMPT_BEGINS in line and '"role":"developer"' in line:
                    latest = line
        return json.dumps(self._marked, ensure_ascii=False)[1:-1] in latest
