"""The lines of Claude Code's transcript, as steps."""

import re
from collections.abc import Iterator

from pdx.harness import logs
from pdx.harness.protocol import Entry

_WRAPPING = re.compile(r"<summary>.*?</summary>|</?(task-notification|system-reminder)>", re.DOTALL)


def text(record: logs.Record) -> str:
    return logs.text_of(logs.table(record.get("message")).get("content"))


def entries(record: logs.Record) -> Iterator[Entry]:
    speaker, time = record.get("type"), logs.string(record.get("timestamp"))
    if speaker not in ("user", "assistant") or record.get("isMeta"):
        return
    if record.get("isApiErrorMessage"):
        yield Entry(time, "system", text(record), is_error=True)
        return
    if logs.table(record.get("origin")).get("kind") == "task-notification":
        yield Entry(time, "system", _WRAPPING.sub("", text(record)).strip())
        return
    for block in logs.blocks(logs.table(record.get("message")).get("content")):
        if block.get("type") == "tool_use":
            tool, arguments = logs.string(block.get("name")), logs.table(block.get("input"))
            yield Entry.call(time, tool, arguments)
        elif block.get("type") == "tool_result":
            failed = bool(block.get("is_error"))
            yield Entry(time, "tool_result", logs.text_of(block.get("content")), is_error=failed)
        elif said := logs.text_of([block]).strip():
            yield Entry(time, "user" if speaker == "user" else "assistant", said)
