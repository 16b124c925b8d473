"""The Responses API, as the scripted model speaks it to Codex."""

import json
import re
import uuid
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

# What it prints above a tool's own output.
_HEADING = re.compile(r"\A(?:[A-Z].*\n){1,5}?Output:\n+")
_SUBAGENT_TOOLS = ("spawn_agent", "wait_agent")
_CALLS = ("function_call", "custom_tool_call")


def speaks(path: str) -> bool:
    return path.partition("?")[0].endswith("/responses")


def as_messages(path: str, body: Json) -> Json:
    system = [body.get("instructions", "")]
    messages: list[Json] = []
    for item in body["input"]:
        kind, role = item.get("type", "message"), item.get("role")
        if kind in _CALLS:
            messages.append({"role": "assistant", "content": []})
        elif kind.endswith("call_output"):
            result = {"type": "tool_result", "content": _HEADING.sub("", _text(item["output"]))}
            messages.append({"role": "user", "content": [result]})
        elif "content" not in item or kind == "reasoning":
            continue
        elif role == "developer" and (not messages or "<box_instructions>" in str(item)):
            system.append(_text(item["content"]))
        else:
            said = [{"type": "text", "text": _text(item["content"])}]
            messages.append({"role": role if role == "assistant" else "user", "content": said})
    # A request for a title has tools too, and only its format tells.
    tools = [] if (body.get("text") or {}).get("format") else list(_tools(body))
    return {
        "model": body["model"],
        "system": "\n".join(system),
        "messages": _joined(messages),
        "tools": tools,
    }


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "\n".join(it.get("text", "") for it in content)


def _joined(messages: list[Json]) -> list[Json]:
    """One response can be several items."""
    joined: list[Json] = []
    for each in messages:
        if joined and joined[-1]["role"] == each["role"]:
            joined[-1]["content"] += each["content"]
        else:
            joined.append(each)
    return joined


def _tools(body: Json) -> Iterator[Json]:
    for holder in (body, *body["input"]):
        for tool in holder.get("tools") or []:
            for each in tool.get("tools") or [tool]:
                yield {"name": each["type"], **each}


def events(body: Json, blocks: tuple[Json, ...], tokens: tuple[int, int]) -> list[Json]:
    if (body.get("text") or {}).get("format"):
        blocks = ({"type": "text", "text": json.dumps({"title": blocks[0]["text"]})},)
    usage = {"input_tokens": tokens[0], "output_tokens": tokens[1], "total_tokens": sum(tokens)}
    return [
        *({"type": "response.output_item.done", "item": _item(block)} for block in blocks),
        {"type": "response.completed", "response": {"id": _id("resp"), "usage": usage}},
    ]


def _item(block: Json) -> Json:
    if block["type"] == "text":
        said = [{"type": "output_text", "text": block["text"]}]
        return {"type": "message", "role": "assistant", "content": said}
    name, arguments, call = block["name"], dict(block["input"]), {"call_id": _id("call")}
    if name in ("apply_patch", "exec"):
        return {**call, "type": "custom_tool_call", "name": name, "input": arguments["command"]}
    if name.lower() == "bash":
        # Its longest wait, after which the command goes on in the background.
        name, arguments = "exec_command", {"cmd": arguments["command"], "yield_time_ms": 30_000}
    elif name.startswith("mcp__"):
        call["namespace"], _, name = name.rpartition("__")
    elif name in _SUBAGENT_TOOLS:
        call["namespace"] = "collaboration"
    return {**call, "type": "function_call", "name": name, "arguments": json.dumps(arguments)}


def _id(kind: str) -> str:
    return f"{kind}_{uuid.uuid4().hex}"


def refusal(status: int, error: Json) -> Json:
    return {"error": error.get("error", error)}
