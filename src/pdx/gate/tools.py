"""The tools of Claude Code and Pi: what each one touches, and how a person is shown it."""

import difflib
import json
import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from pdx.gate.call import Call
from pdx.gate.findings import Unclear
from pdx.gate.places import Access
from pdx.gate.programs.network import check_url
from pdx.gate.programs.registry import name_set
from pdx.gate.shell.walk import Walker

_MOST_CHARACTERS = 2_000_000

# Names are in lower case, which makes Claude's and Pi's the same.
_SHELLS = {"bash", "monitor"}
_FILES: dict[str, Access] = {
    "read": "read",
    "notebookread": "read",
    "lsp": "read",
    "grep": "search",
    "write": "write",
    "edit": "write",
    "multiedit": "write",
    "notebookedit": "write",
}
# These list names, keep notes, or lead to calls that come through the gate one by one.
_HARMLESS = name_set(
    """glob find ls task agent skill todowrite todoread taskcreate taskget taskupdate tasklist
    taskoutput taskstop bashoutput killshell killbash websearch toolsearch tool_search codemode
    askuserquestion enterplanmode exitplanmode sendmessage listagents reportfindings sleep
    structuredoutput readnotifications cronlist crondelete waitformcpservers
    refreshmcptools listmcpresources listmcpresourcestool readmcpresource readmcpresourcetool
    readmcpresourcedir readmcpresourcedirtool list_mcp_resources list_mcp_resource_templates
    read_mcp_resource exitworktree"""
)
# An MCP tool is known only by the words of its name.
_MCP_READS = {"get", "list", "read", "search", "find", "describe", "show", "view", "lookup"}
_MCP_CHANGES = name_set(
    """create delete remove drop update write edit replace set push merge publish deploy release
    send post upload exec execute run shell bash eval approve pay transfer secret secrets"""
)
_PATH_KEYS = ("file_path", "notebook_path", "filePath", "path")


def inspect(walker: Walker, tool: str, tool_input: Mapping[str, Any], cwd: str) -> None:
    name, call = tool.lower(), Call(walker, [], walker.start(cwd), "")
    if name in _SHELLS:
        command = _string(tool_input, "command")
        if len(command) > _MOST_CHARACTERS or re.search("[\0\ufdd0-\ufdef]", command):
            raise Unclear("it is too long, or is not text")
        walker.line(command, cwd)
    elif name in _FILES:
        given = [_string(tool_input, key) for key in _PATH_KEYS if tool_input.get(key)]
        if not given and name != "grep":
            raise Unclear("it names no file")
        for path in given or ["."]:
            for spelling in _spellings(path, cwd, walker.where.home):
                call.touch(_FILES[name], spelling)
                if name == "grep" and isinstance(tool_input.get("glob"), str):
                    call.touch("read", os.path.join(spelling, tool_input["glob"].rstrip("*")))
    elif name == "webfetch":
        check_url(call, _string(tool_input, "url"))
    elif name.startswith("mcp_"):
        server, _, action = tool.removeprefix("mcp__").partition("__")
        configured = server in (re.sub(r"[^\w-]", "_", s) for s in walker.where.mcp_servers)
        words = set(re.findall(r"[a-z]+", re.sub(r"(?=[A-Z][a-z])", "_", action).lower()))
        if words & _MCP_CHANGES or not (configured or words & _MCP_READS):
            call.flag("unknown-tool")
        for key in _PATH_KEYS:
            if isinstance(tool_input.get(key), str):
                call.mention(*_spellings(tool_input[key], cwd, walker.where.home))
    elif name not in _HARMLESS:
        call.flag("unknown-tool")


def _string(tool_input: Mapping[str, Any], key: str) -> str:
    value = tool_input.get(key)
    if not isinstance(value, str):
        raise Unclear(f"its {key} is not text")
    return value


def _spellings(path: str, cwd: str, home: str) -> list[str]:
    """What a harness may take a path for. Both tidy `..` away before they follow links."""
    path = path.strip().removeprefix("@")
    path = unquote(re.sub(r"^file://[^/]*", "", path)) if path.startswith("file://") else path
    path = home + path[1:] if path.partition("/")[0] == "~" else os.path.join(cwd, path)
    return list(dict.fromkeys([os.path.normpath(path), path]))


def essence(tool: str, tool_input: Mapping[str, Any]) -> dict[str, Any]:
    """What makes two calls the same call. A shell call's description and timeout do not."""
    if tool.lower() in _SHELLS and "command" in tool_input:
        return {"tool": "bash", "input": {"command": tool_input["command"]}}
    return {"tool": tool.lower(), "input": dict(tool_input)}


def describe(tool: str, tool_input: Mapping[str, Any]) -> tuple[str, str]:
    """A summary, and the exact command or diff."""
    command = tool_input.get("command")
    if tool.lower() in _SHELLS and isinstance(command, str):
        return command, command
    target = next((str(tool_input[k]) for k in (*_PATH_KEYS, "url") if tool_input.get(k)), "")
    changes = _changes(tool_input) if _FILES.get(tool.lower()) == "write" else []
    lines = [
        line
        for old, new in changes
        for line in difflib.unified_diff(
            old.split("\n") if old else [], new.split("\n"), target, target, n=10**6, lineterm=""
        )
    ]
    if lines and tool_input.get("replace_all"):
        lines.append("(everywhere that it occurs)")
    if lines and "content" in tool_input:
        lines.append("(the whole file: this replaces whatever is there)")
    exact = "\n".join(lines) or json.dumps(tool_input, indent=2, ensure_ascii=False, default=str)
    return f"{tool} {target}".strip(), exact


def _changes(tool_input: Mapping[str, Any]) -> list[tuple[str, str]]:
    edits = tool_input.get("edits")
    keys = (("old_string", "new_string"), ("oldText", "newText"), ("", "content"))
    return [
        (str(edit.get(old, "")), str(edit[new]))
        for edit in [tool_input, *(edits if isinstance(edits, list) else [])]
        for old, new in keys
        if isinstance(edit, Mapping) and new in edit
    ]
