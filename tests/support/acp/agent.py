"""A small agent on the protocol's SDK. Its argument is a JSON list of steps, to play in order.

`run` is a shell line that it runs unasked, and `ask` one that it asks about. `recall` says which of
some words it was told, `cost` and `tokens` report spend, and `refuse` and `exit` end it badly.
"""

import asyncio
import json
import os
import subprocess
import sys

import acp
from acp import schema


class Agent:
    def __init__(self, steps):
        self.steps, self.told = iter(enumerate(steps)), ""

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, mcp_servers=(), **_):
        if os.environ.get("NO_LOGIN"):
            raise acp.RequestError.auth_required()
        self.told += " ".join(f"server {each.name}" for each in mcp_servers)
        choice = {"id": "brain", "name": "Brain", "category": "model", "type": "select"}
        options = [choice | {"currentValue": "big", "options": [{"value": "big", "name": "Big"}]}]
        session = {"sessionId": "session-1", "configOptions": options}
        return schema.NewSessionResponse.model_validate(session)

    async def set_config_option(self, config_id, value, **_):
        if value != "big":
            raise acp.RequestError(-32602, "No such brain.")
        self.told += f" {config_id} is {value}"
        return schema.SetSessionConfigOptionResponse(config_options=[])

    async def cancel(self, **_):
        pass

    async def prompt(self, session_id, prompt, **_):
        self.told += prompt[0].text
        for number, step in self.steps:
            if not await self.play(session_id, str(number), *step):
                return schema.PromptResponse(stop_reason="cancelled")
        # As older agents count, for which the SDK no longer has a field.
        usage = {"inputTokens": 700, "outputTokens": 40, "totalTokens": 740}
        return {"stopReason": "end_turn", "usage": usage}

    async def play(self, session_id, name, verb, what):
        async def tell(sort, **facts):
            whole = {"sessionId": session_id, "update": {"sessionUpdate": sort, **facts}}
            update = schema.SessionNotification.model_validate(whole).update
            await self.client.session_update(session_id=session_id, update=update)

        if verb == "exit":
            os._exit(what)
        elif verb == "refuse":
            raise acp.RequestError(-32603, "Internal error", {"details": what})
        elif verb == "tokens":
            await tell("token_usage", usage={"totalTokens": what})
        elif verb == "cost":
            await tell("usage_update", used=1, size=9, cost={"amount": what, "currency": "USD"})
        elif verb == "recall":
            for word in ("I recall:", *(f" {each}." for each in what if each in self.told)):
                await tell("agent_message_chunk", content={"type": "text", "text": word})
        else:
            call = {"toolCallId": name, "title": what, "kind": "execute"}
            await tell("tool_call", **call, rawInput={"command": what})
            if verb == "ask" and not await self.is_allowed(session_id, name):
                return False
            done = subprocess.run(what, shell=True, stdin=subprocess.DEVNULL, capture_output=True)
            said = [{"type": "content", "content": {"type": "text", "text": done.stdout.decode()}}]
            await tell("tool_call_update", toolCallId=name, status="completed", content=said)
        return True

    async def is_allowed(self, session_id, name):
        kinds = ("allow_always", "allow_once", "reject_once")
        answer = await self.client.request_permission(
            session_id=session_id,
            tool_call=schema.ToolCallUpdate(tool_call_id=name),
            options=[schema.PermissionOption(option_id=it, name=it, kind=it) for it in kinds],
        )
        return getattr(answer.outcome, "option_id", None) == "allow_once"


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent(json.loads(sys.argv[1]))))
