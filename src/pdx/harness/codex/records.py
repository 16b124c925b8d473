"""The lines of Codex's transcript, as steps and as spend."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pdx.harness import logs
from pdx.harness.protocol import Entry
from pdx.harness.usage.tally import Tally

# Newer models call tools from JavaScript. These find the shell lines and patches that are plain.
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_IN_A_SCRIPT = re.compile(rf'\bcmd"?:\s*{_STRING}\s*[,}}]|apply_patch\(\s*{_STRING}\s*\)')
_HEADING = re.compile(
    r"\A(?:(?:Chunk ID|Wall time|Process|Exit code|Original token|Script)\b.*\n)+Output:\n+"
)
_FAILED = re.compile(r"(?:exited with code|Exit code:) ?([1-9]\d*)|\AScript failed")
_BLOCKED = "blocked by PreToolUse hook"
_THREAD = re.compile(r"[0-9a-f-]{36}")


def entries(record: logs.Record) -> Iterator[Entry]:
    time, payload = logs.string(record.get("timestamp")), logs.table(record.get("payload"))
    kind, item = logs.string(payload.get("type")), logs.table(payload.get("item"))
    if item.get("type") in ("UserMessage", "AgentMessage"):
        said = logs.text_of(item.get("content"))
        yield Entry(time, "user" if item["type"] == "UserMessage" else "assistant", said)
    elif kind in ("function_call", "custom_tool_call"):
        yield from (_call(time, tool, arguments) for tool, arguments in _calls(payload))
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield _result(time, logs.text_of(payload.get("output")))
    elif kind == "task_complete" and (error := logs.table(payload.get("error"))):
        yield Entry(time, "system", logs.string(error.get("message")), is_error=True)


def _call(time: str, tool: str, arguments: logs.Record) -> Entry:
    if tool != "apply_patch":
        return Entry.call(time, tool, arguments)
    from pdx.gate.tools import describe

    summary, patch = describe(tool, arguments)
    return Entry(time, "tool_call", summary, tool, {"patch": patch})


def _calls(payload: logs.Record) -> list[tuple[str, logs.Record]]:
    """By the names that the gate knows."""
    name, text = logs.string(payload.get("name")), logs.string(payload.get("input"))
    arguments = logs.parse(logs.string(payload.get("arguments")))
    if name == "exec_command":
        return [("Bash", {"command": arguments.get("cmd")})]
    if name == "apply_patch":
        return [(name, {"command": text})]
    if name == "exec":
        with suppress(ValueError):
            found = [
                ("Bash" if each[1] else "apply_patch", {"command": json.loads(each[n])})
                for each in _IN_A_SCRIPT.finditer(text)
                if (n := each.lastindex)
            ]
            if found and len(found) == text.count("tools."):
                return found
        return [(name, {"command": text})]
    namespace = logs.string(payload.get("namespace"))
    return [(f"{namespace}__{name}" if namespace.startswith("mcp__") else name, arguments)]


def _result(time: str, text: str) -> Entry:
    heading = _HEADING.match(text)
    body = text[heading.end() :] if heading else text
    # A script often prints the whole record of a command.
    ran = logs.parse(body)
    failure = _FAILED.search(heading[0]) if heading else None
    failed, status = bool(failure) or _BLOCKED in body[:80], failure and failure[1]
    if "chunk_id" in ran:
        body, status = logs.string(ran.get("output")), ran.get("exit_code")
        failed = bool(status)
    if status and not body.strip():
        body = f"Exit code {status}"
    return Entry(time, "tool_result", body, is_error=failed)


def spend(count: Tally, log: Path, record: logs.Record) -> None:
    payload = logs.table(record.get("payload"))
    item, thread = logs.table(payload.get("item")), logs.string(payload.get("thread_id"))
    helpers = item.get("receiver_thread_ids")
    named = [item.get("agent_thread_id"), *(helpers if isinstance(helpers, list) else ())]
    for helper in map(logs.string, named):
        if _THREAD.fullmatch(helper) and not any(helper in it for it in count.cursor):
            _follow(count, log, helper)
    # A subagent's transcript may begin with a copy of its parent's.
    if record.get("type") == "token_usage_record" and thread in log.name:
        used = {name: logs.number(each) for name, each in logs.table(payload.get("usage")).items()}
        read, written = used.get("cached_input_tokens", 0), used.get("cache_write_input_tokens", 0)
        fresh = used.get("input_tokens", 0) - read - written
        count.count(
            logs.string(payload.get("response_id")),
            (fresh, used.get("output_tokens"), read, written),
            logs.string(payload.get("model")),
        )


def _follow(count: Tally, log: Path, thread: str) -> None:
    """A subagent's transcript lies with the other sessions of the day on which it began."""
    if log.match("sessions/*/*/*/*"):
        for each in log.parents[3].glob(f"*/*/*/rollout-*-{thread}.jsonl"):
            count.cursor.setdefault(str(each), 0)
