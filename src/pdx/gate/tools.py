"""The tools that harnesses declare: what each one touches, and how a person is shown it."""

import difflib
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from pdx.config.harnesses import gather
from pdx.domain.harnesses import Tools
from pdx.gate.call import Call
from pdx.gate.findings import Unclear
from pdx.gate.places import Access
from pdx.gate.programs import patches
from pdx.gate.programs.network import check_url
from pdx.gate.programs.registry import name_set
from pdx.gate.shell.walk import Walker


def _named(part: Callable[[Tools], Iterable[str]]) -> frozenset[str]:
    """In lower case, which gives the common tools one name in every harness."""
    return frozenset(name.lower() for name in gather(lambda each: part(each.tools)))


_SHELLS = _named(lambda tools: tools.shells)
_FILES: dict[str, Access] = {
    **dict.fromkeys(_named(lambda tools: tools.readers), "read"),
    **dict.fromkeys(_named(lambda tools: tools.searchers), "search"),
    **dict.fromkeys(_named(lambda tools: dict(tools.writers)), "write"),
}
_FETCHERS = _named(lambda tools: tools.fetchers)
_HARMLESS = _named(lambda tools: tools.harmless)
_LISTERS = _named(lambda tools: tools.listers)
_PATH_KEYS = gather(lambda each: each.tools.path_arguments)
_EDIT_KEYS = (*gather(lambda each: each.tools.edit_arguments), ("", "content"))
_EVERYWHERE_KEYS = gather(lambda each: each.tools.everywhere_arguments)
# The tools that stand for a shell line or a read that no harness made.
SHELL = gather(lambda each: each.tools.shells)[0]
READER = gather(lambda each: each.tools.readers)[0]
# An MCP tool is known only by the words of its name.
_MCP_READS = {"get", "list", "read", "search", "find", "describe", "show", "view", "lookup"}
_MCP_CHANGES = name_set(
    """create delete remove drop update write edit replace set push merge publish deploy release
    send post upload exec execute run shell bash eval approve pay transfer secret secrets"""
)


def is_shell(tool: str) -> bool:
    return tool.lower() in _SHELLS


def inspect(walker: Walker, tool: str, tool_input: Mapping[str, Any], cwd: str) -> None:
    name, call = tool.lower(), Call(walker, [], walker.start(cwd), "")
    if walker.where.in_browser:
        from pdx.gate.browsing import calls

        calls.inspect(call, tool, tool_input)
    elif name in _SHELLS:
        command = _string(tool_input, "command")
        walker.budget.fits_text(len(command))
        if re.search("[\0\ufdd0-\ufdef]", command):
            raise Unclear("it is not text")
        walker.line(command, cwd)
    elif name in _FILES:
        given = [_string(tool_input, key) for key in _PATH_KEYS if tool_input.get(key)]
        searches = _FILES[name] == "search"
        if not given and not searches:
            raise Unclear("it names no file")
        for path in given or ["."]:
            for spelling in _spellings(path, cwd, walker.where.home):
                call.touch(_FILES[name], spelling)
                if searches and isinstance(tool_input.get("glob"), str):
                    call.touch("read", os.path.join(spelling, tool_input["glob"].rstrip("*")))
    elif name in patches.PATCHERS:
        patches.apply(call, _string(tool_input, "command"))
    elif name in _FETCHERS:
        check_url(call, _string(tool_input, "url"))
    elif name.startswith("mcp_"):
        server, _, action = tool.removeprefix("mcp__").partition("__")
        configured = _as_a_word(server) in map(_as_a_word, walker.where.mcp_servers)
        words = set(re.findall(r"[a-z]+", re.sub(r"(?=[A-Z][a-z])", "_", action).lower()))
        if words & _MCP_CHANGES or not (configured or words & _MCP_READS):
            call.flag("unknown-tool")
        for key in _PATH_KEYS:
            if isinstance(tool_input.get(key), str):
                call.mention(*_spellings(tool_input[key], cwd, walker.where.home))
    elif name in _LISTERS and walker.where.is_screened:
        pattern = str(tool_input.get("pattern") or "")
        folder = os.path.dirname(re.split(r"[*?[{]", pattern)[0])
        start = os.path.join(str(tool_input.get("path") or "."), folder)
        for spelling in _spellings(start, cwd, walker.where.home):
            call.lists(spelling, whole_tree=bool(pattern))
    elif name not in _HARMLESS:
        call.flag("unknown-tool")


def _as_a_word(server: str) -> str:
    """Harnesses differ in which characters of a server's name they replace."""
    return re.sub(r"\W", "_", server)


def _string(tool_input: Mapping[str, Any], key: str) -> str:
    value = tool_input.get(key)
    if not isinstance(value, str):
        raise Unclear(f"its {key} is not text")
    return value


def _spellings(path: str, cwd: str, home: str) -> list[str]:
    """What a harness may take a path for. It may tidy `..` away before it follows links."""
    path = path.strip().removeprefix("@")
    path = unquote(re.sub(r"^file://[^/]*", "", path)) if path.startswith("file://") else path
    path = home + path[1:] if path.partition("/")[0] == "~" else os.path.join(cwd, path)
    return list(dict.fromkeys([os.path.normpath(path), path]))


def essence(tool: str, tool_input: Mapping[str, Any]) -> dict[str, Any]:
    """What makes two calls the same call. A shell call's description and timeout do not."""
    if tool.lower() in _SHELLS and "command" in tool_input:
        return {"tool": "bash", "input": {"command": tool_input["command"]}}
    return {"tool": tool.lower(), "input": dict(tool_input)}


def exact_fingerprint(tool: str, tool_input: Mapping[str, Any], cwd: str) -> str:
    """The same call in the same directory. Standing approvals from older versions hold these."""
    return _digest([essence(tool, tool_input), cwd])


def fingerprint(
    root: str, tool: str, tool_input: Mapping[str, Any], cwd: str, reaches: Sequence[str]
) -> str:
    """The same call in the same place of any checkout. `reaches` are the paths in question."""
    own = re.compile(rf"(?<![\w./-]){re.escape(root)}(?![^/\s'\";&|)])")

    def rootless(value: object) -> object:
        if isinstance(value, str):
            return {"around the root": own.split(value)}
        if isinstance(value, Mapping):
            return {name: rootless(inner) for name, inner in value.items()}
        return list(map(rootless, value)) if isinstance(value, list) else value

    call = essence(tool, tool_input)
    # From another checkout, a path that climbs out of this one leads somewhere else.
    climbs = ".." in json.dumps(call, default=str)
    return _digest(rootless([call, cwd, sorted(reaches) if climbs else []]))


def host_fingerprint(host: str) -> str:
    """Any page of one host, in a browser."""
    return _digest({"browses": host})


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def describe(tool: str, tool_input: Mapping[str, Any]) -> tuple[str, str]:
    """A summary, and the exact command or diff."""
    command = tool_input.get("command")
    if tool.lower() in _SHELLS and isinstance(command, str):
        return command, command
    if tool.lower() in patches.PATCHERS and isinstance(command, str):
        return f"{tool} {', '.join(path for path, _ in patches.files(command))}", command
    target = next((str(tool_input[k]) for k in (*_PATH_KEYS, "url") if tool_input.get(k)), "")
    changes = _changes(tool_input) if _FILES.get(tool.lower()) == "write" else []
    lines = [
        line
        for old, new in changes
        for line in difflib.unified_diff(
            old.split("\n") if old else [], new.split("\n"), target, target, n=10**6, lineterm=""
        )
    ]
    if lines and any(map(tool_input.get, _EVERYWHERE_KEYS)):
        lines.append("(everywhere that it occurs)")
    if lines and "content" in tool_input:
        lines.append("(the whole file: this replaces whatever is there)")
    exact = "\n".join(lines) or json.dumps(tool_input, indent=2, ensure_ascii=False, default=str)
    return f"{tool} {target}".strip(), exact


def _changes(tool_input: Mapping[str, Any]) -> list[tuple[str, str]]:
    edits = tool_input.get("edits")
    return [
        (str(edit.get(old, "")), str(edit[new]))
        for edit in [tool_input, *(edits if isinstance(edits, list) else [])]
        for old, new in _EDIT_KEYS
        if isinstance(edit, Mapping) and new in edit
    ]
