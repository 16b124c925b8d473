"""How the bridge reads an agent of which it knows only the protocol. A profile may know more."""

import os
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from pdx.harness import logs
from pdx.harness.acp.plan import Plan
from pdx.harness.logs import Record


class Call(NamedTuple):
    """A tool call, as the gate takes it."""

    tool: str
    arguments: dict[str, Any]
    cwd: str


class Spent(NamedTuple):
    """The tokens of one response or more. `input` leaves out those that a cache held."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    model: str | None = None


class Unreadable(Exception):
    """The request does not say for sure what would be done. The text is for the model."""


class Profile:
    def __init__(self, plan: Plan, cwd: str) -> None:
        self.plan, self.cwd = plan, cwd

    def calls(self, asked: Record) -> list[Call]:
        """What the gate must allow for this tool call to run. One that says little is unknown."""
        kind, given = logs.string(asked.get("kind")), logs.table(asked.get("rawInput"))
        if kind == "execute" and (line := _line(given.get("command"))):
            place = logs.string(given.get("workdir") or given.get("cwd"))
            cwd = os.path.normpath(os.path.join(self.cwd, place))
            return [Call("bash", {"command": line}, cwd)]
        if kind == "fetch" and logs.string(given.get("url")):
            return [Call("fetch", {"url": given["url"]}, self.cwd)]
        tool = {"read": "read", "search": "grep", "edit": "write"}.get(kind)
        files = {path: Call(tool, {"path": path}, self.cwd) for path in paths(asked) if tool}
        for diff in diffs(asked) if kind == "edit" else ():
            old, new = logs.string(diff.get("oldText")), logs.string(diff.get("newText"))
            change = {"oldText": old, "newText": new} if old else {"content": new}
            files[diff["path"]] = Call(
                "edit" if old else "write", {"path": diff["path"], **change}, self.cwd
            )
        told = {"title": logs.string(asked.get("title")), **({"input": given} if given else {})}
        name = "think" if kind == "think" else f"acp_{kind or 'other'}"
        return list(files.values()) or [Call(name, told, self.cwd)]

    def restore(self, session_id: str) -> None:
        """Put an earlier session where the agent looks for it, which is about to load it."""

    def spent(self, session_id: str) -> Iterator[Spent]:
        """Responses since the last call, for an agent that logs them by itself."""
        return iter(())

    def reported(self, usage: Record, model: str | None) -> Spent | None:
        """What a count that came over the protocol adds to those."""
        names = ("inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens")
        fresh, output, read, written = (int(logs.number(usage.get(name))) for name in names)
        # Agents differ on whether the input includes the cache. The total tells.
        if logs.number(usage.get("totalTokens")) < fresh + output + read + written:
            fresh = max(fresh - read - written, 0)
        if "inputTokens" not in usage:
            fresh = max(int(logs.number(usage.get("totalTokens"))) - output - read - written, 0)
        return Spent(fresh, output, read, written, model or self.plan.model) if usage else None


def paths(asked: Record) -> list[str]:
    places = logs.blocks(asked.get("locations"))
    return [path for each in places if (path := logs.string(each.get("path")))]


def diffs(asked: Record) -> list[Record]:
    return [each for each in logs.blocks(asked.get("content")) if each.get("type") == "diff"]


def text(asked: Record) -> str:
    """The prose that comes with a call, or with its result."""
    return logs.text_of([each.get("content") for each in logs.blocks(asked.get("content"))])


def _line(command: object) -> str:
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return shlex.join(command)
    return logs.string(command)
