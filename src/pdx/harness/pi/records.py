"""The lines of Pi's transcript, as steps and as spend."""

from collections.abc import Iterator
from pathlib import Path

from pdx.harness import logs
from pdx.harness.protocol import Entry
from pdx.harness.usage.tally import Tally


def entries(record: logs.Record) -> Iterator[Entry]:
    time, message = logs.string(record.get("timestamp")), logs.table(record.get("message"))
    role, content = message.get("role"), message.get("content")
    if record.get("type") == "custom_message":
        yield Entry(time, "system", logs.text_of(record.get("content")))
    elif role == "user":
        yield Entry(time, "user", logs.text_of(content))
    elif role == "toolResult":
        tool, failed = logs.string(message.get("toolName")), bool(message.get("isError"))
        yield Entry(time, "tool_result", logs.text_of(content), tool, is_error=failed)
    elif role == "assistant":
        for block in logs.blocks(content):
            if block.get("type") == "toolCall":
                tool, arguments = logs.string(block.get("name")), logs.table(block.get("arguments"))
                yield Entry.call(time, tool, arguments)
            elif said := logs.text_of([block]).strip():
                yield Entry(time, "assistant", said)
        if error := logs.string(message.get("errorMessage")):
            yield Entry(time, "system", error, is_error=True)


def spend(count: Tally, log: Path, record: logs.Record) -> None:
    # Compaction, cache warming and tools that call a model carry usage too.
    source = logs.table(record.get("message")) or record
    usage = logs.table(source.get("usage"))
    tokens = map(usage.get, ("input", "output", "cacheRead", "cacheWrite"))
    response_id = logs.string(source.get("responseId") or record.get("id"))
    if count.count(response_id, tokens, logs.string(source.get("model"))):
        cost = logs.number(logs.table(usage.get("cost")).get("total"))
        count.costs["total"] = count.costs.get("total", 0) + cost
