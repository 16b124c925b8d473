"""The program of a run. It starts the agent, holds one session with it, and says how that ended.

It runs where the agent does, in the sandbox or on another machine, and reaches the box by hooks.
"""

import asyncio
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import acp
from acp.schema import (
    ClientCapabilities,
    EnvVariable,
    FileSystemCapabilities,
    Implementation,
    McpServerStdio,
    TextContentBlock,
)

import pdx
from pdx.config.sizes import over
from pdx.harness import logs, registry
from pdx.harness.acp.adapter import ENDED, Acp
from pdx.harness.acp.client import Client, Turn, as_json
from pdx.harness.acp.hook import Hook
from pdx.harness.acp.plan import Plan
from pdx.harness.acp.records import Transcript

_PROTOCOL = 1
_AUTH_REQUIRED = -32000
_EXIT_SECONDS = 5
_ANEW = "The earlier conversation could not be loaded. Look at what it left before you go on."
_STOPS = {
    "max_tokens": "The prompt is too long, or the reply was: the agent stopped at a token limit.",
    "max_turn_requests": "The agent stopped itself, after too many requests or in a loop.",
    "refusal": "The model refused to go on.",
    "cancelled": "The agent cancelled its own turn.",
}


class Failed(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class _Output:
    """The agent's output, up to a line past the reader's limit. The SDK would take any length."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self.lines, self.is_over = asyncio.StreamReader(), False
        self._passing = asyncio.create_task(self._pass_on(reader))

    async def _pass_on(self, reader: asyncio.StreamReader) -> None:
        try:
            async for line in reader:
                self.lines.feed_data(line)
        except ValueError:
            self.is_over = True
        self.lines.feed_eof()
        # Its exit is not seen until its output has been read.
        while await reader.read(1 << 16):
            pass


class Bridge:
    def __init__(self, plan: Plan, cwd: str) -> None:
        harness = cast(Acp, registry.harness(plan.kind))
        self.plan, self.cwd, self.profile = plan, cwd, harness.profile(plan, cwd)
        self.hook, self.log = Hook(plan, cwd), Transcript(Path(plan.transcript))
        self.gates_all = harness.declaration.gated
        self.client = Client(self.profile, self.hook, self.log, gates_all=self.gates_all)

    async def run(self) -> None:
        starting = acp.spawn_stdio_transport(
            *self.plan.argv,
            env={**os.environ, **self.plan.env},
            cwd=self.cwd,
            limit=self.plan.message_bytes,
            shutdown_timeout=_EXIT_SECONDS,
        )
        async with starting as (reader, writer, process):
            output = _Output(reader)
            agent = acp.connect_to_agent(
                cast(acp.Client, self.client),
                writer,
                output.lines,
                observers=[self.client.overhear],
            )
            talk = asyncio.create_task(self._talk(agent))
            # A command that it left behind may hold its output open.
            exits = asyncio.create_task(_exit_of(process))
            try:
                await asyncio.wait((talk, exits), return_when=asyncio.FIRST_COMPLETED)
                await asyncio.wait_for(talk, _EXIT_SECONDS)
            except (ConnectionError, TimeoutError):
                if output.is_over:
                    what, fix = "A message from the agent", "Have it print less at a time"
                    limit = self.plan.message_bytes
                    raise Failed(over(what, limit, "harness_message_bytes", fix)) from None
                await asyncio.wait((exits,), timeout=_EXIT_SECONDS)
                how = "closed its output" if process.returncode is None else "exited"
                status = f" with status {process.returncode}" if process.returncode else ""
                raise Failed(f"The agent {how}{status} before it finished its turn.") from None
            finally:
                # Not every agent exits when its input ends.
                with suppress(ProcessLookupError):
                    process.terminate()
                await agent.close()

    async def _talk(self, agent: acp.Agent) -> None:
        session_id, is_resumed = await self._session(agent)
        self.hook.facts["session_id"] = session_id
        await self.hook.report("SessionStart", source="resume" if is_resumed else "startup")
        plan = self.plan
        parts = [plan.first_message and _read(plan.first_message), plan.opening]
        if plan.resumes and not is_resumed:
            parts.append(_ANEW)
        words: str | None = "\n".join(filter(None, parts))
        self.log.write("user", text=words)
        if plan.instructions and not is_resumed:
            words = f"{_read(plan.instructions)}\n\n{words}"
        async with self.client.in_order:
            self.client.session_id = session_id
        while words:
            words = await self._turn(agent, session_id, words)

    async def _session(self, agent: acp.Agent) -> tuple[str, bool]:
        """Its id, and whether it carries on the earlier one."""
        us = Implementation(name="pdx", version=pdx.__version__)
        can = ClientCapabilities(fs=FileSystemCapabilities(write_text_file=self.gates_all))
        offer = await agent.initialize(_PROTOCOL, client_capabilities=can, client_info=us)
        if offer.protocol_version != _PROTOCOL:
            raise Failed(
                f"The agent speaks version {offer.protocol_version} of the protocol, "
                f"and the box speaks {_PROTOCOL}."
            )
        servers: list[Any] = [_server(*each) for each in self.plan.mcp_servers.items()]
        can_load = offer.agent_capabilities and offer.agent_capabilities.load_session
        if (earlier := self.plan.resumes) and can_load:
            with suppress(acp.RequestError):
                self.profile.restore(earlier)
                loaded = await agent.load_session(
                    cwd=self.cwd, session_id=earlier, mcp_servers=servers
                )
                # What it holds so far is an earlier run's.
                list(self.profile.spent(earlier))
                await self._choose_model(agent, earlier, as_json(loaded) if loaded else {})
                return earlier, True
        self.log.start_over()
        made = await agent.new_session(cwd=self.cwd, mcp_servers=servers)
        await self._choose_model(agent, made.session_id, as_json(made))
        return made.session_id, False

    async def _choose_model(self, agent: acp.Agent, session_id: str, session: logs.Record) -> None:
        if not (model := self.plan.model):
            return
        options = logs.blocks(session.get("configOptions"))
        option = next((each for each in options if each.get("category") == "model"), None)
        if option is None:
            raise Failed(
                "The agent does not let the box choose its model. Remove harness.model from "
                f"agents.toml, and name {model} in harness.argv or in the agent's own settings.",
                404,
            )
        try:
            await agent.set_config_option(
                config_id=option["id"], session_id=session_id, value=model
            )
        except acp.RequestError as error:
            raise Failed(f"The agent refused the model {model}: {error}", 404) from None

    async def _turn(self, agent: acp.Agent, session_id: str, words: str) -> str | None:
        """Returns the words that start the next one, if there is to be one."""
        turn = self.client.turn = Turn()
        await self.hook.report("UserPromptSubmit")
        answer: logs.Record = {}
        try:
            prompt: list[Any] = [TextContentBlock(type="text", text=words)]
            answer = as_json(await agent.prompt(session_id=session_id, prompt=prompt))
        except acp.RequestError:
            # Some agents answer a cancellation with an error.
            if not turn.is_cut:
                raise
        finally:
            async with self.client.in_order:
                self.client.end_turn()
        if turn.fault:
            raise Failed(turn.fault)
        if turn.words:
            return None if turn.is_last else turn.words
        if (stop := answer["stopReason"]) != "end_turn":
            raise Failed(_STOPS.get(stop, f"The agent stopped: {stop}."))
        self.client.forget_notice()
        held = await self.hook.report("Stop")
        if held.get("decision") != "block":
            return None
        self.log.write("system", text=held["reason"])
        return logs.string(held["reason"])


async def _exit_of(process: asyncio.subprocess.Process) -> None:
    """`wait` also waits for its pipes."""
    while process.returncode is None:
        await asyncio.sleep(1)


def _server(name: str, server: logs.Record) -> McpServerStdio:
    env = [EnvVariable(name=name, value=value) for name, value in server["env"].items()]
    return McpServerStdio(name=name, command=server["command"], args=server["args"], env=env)


def _read(file: str) -> str:
    return Path(file).read_text(encoding="utf-8", errors="replace").strip()


def _ending(bridge: Bridge) -> logs.Record:
    """`is_agents` says that the words are the agent's or its provider's, for the box to judge."""
    try:
        asyncio.run(bridge.run())
    except acp.RequestError as error:
        more = error.data if isinstance(error.data, str) else logs.table(error.data).get("details")
        # The protocol's words for any fault would read as a provider's outage.
        own = str(error).removeprefix("Internal error").lstrip(": ")
        message = ": ".join(filter(None, (own, logs.string(more))))
        # Some agents pass on the provider's status as their code.
        status = 401 if error.code == _AUTH_REQUIRED else error.code * (400 <= error.code < 600)
        return {
            "error": message or "The agent failed, and gave no reason.",
            "status": status,
            "is_agents": True,
        }
    except Failed as error:
        return {"error": str(error), "status": error.status}
    except OSError as error:
        return {"error": f"The agent could not be run: {error}"}
    except ValueError as error:
        return {"error": f"The agent's answer does not follow the protocol: {error}"}
    return {}


def main() -> int:
    bridge = Bridge(Plan(**json.loads(Path(sys.argv[1]).read_bytes())), os.getcwd())
    if ending := _ending(bridge):
        bridge.log.write("system", text=ending["error"], is_error=True)
    print(json.dumps({"type": ENDED, **ending}))
    return 1 if ending else 0
