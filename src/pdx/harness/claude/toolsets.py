"""Which of Claude Code's tools a role gets. Each one's description is in every request."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pdx.harness.claude import permissions
from pdx.harness.protocol import Assignment

# Claude skips a name that it lacks, and offers the last six only when they have a use.
_ALWAYS = (
    *("Bash", "Read", "Skill", "ToolSearch", "LSP", "WaitForMcpServers"),
    *("ListMcpResourcesTool", "ReadMcpResourceTool", "ReadMcpResourceDirTool"),
)
_TOOLSETS = {
    # Whoever builds also starts servers in the background, and must be able to stop them.
    "edit": ("Edit", "Write", "NotebookEdit", "TaskStop"),
    "web": ("WebFetch", "WebSearch"),
    "subagents": ("Agent", "SendMessage", "TaskStop"),
}
# With one of these in `harness.argv`, the person has chosen tools or counts on some.
_THEIR_CHOICE = {
    *("--tools", "--allowedTools", "--allowed-tools", "--agent", "--agents"),
    *("--plugin-dir", "--plugin-url", "--chrome", "--brief", "--json-schema"),
}


def names(assignment: Assignment, env: Mapping[str, str]) -> str:
    """The value of `--tools`."""
    choice = assignment.agent.harness
    if not _trimmed(assignment):
        return ",".join(choice.tools) or "default"
    toolsets = [*choice.toolsets, *(["subagents"] if _has_subagents(assignment, env) else [])]
    tools = [*_ALWAYS, *(tool for each in toolsets for tool in _TOOLSETS[each])]
    return ",".join(dict.fromkeys(tools))


def settings(assignment: Assignment) -> dict[str, Any]:
    if not _trimmed(assignment):
        return {}
    # Its own memory is kept with the tools that write files.
    forgets = "edit" not in assignment.agent.harness.toolsets
    return {"disableBundledSkills": True, **({"autoMemoryEnabled": False} if forgets else {})}


def _trimmed(assignment: Assignment) -> bool:
    choice = assignment.agent.harness
    return choice.trimmed and not _THEIR_CHOICE & {each.partition("=")[0] for each in choice.argv}


def _has_subagents(assignment: Assignment, env: Mapping[str, str]) -> bool:
    return any(map(os.path.isdir, _subagent_folders(assignment, env)))


def _subagent_folders(assignment: Assignment, env: Mapping[str, str]) -> Iterator[Path]:
    theirs, cwd = permissions.config_dir(env), assignment.cwd
    yield theirs / "agents"
    for folder in (cwd, *cwd.parents, Path(assignment.scope.parent_repo_path or cwd)):
        yield folder / ".claude" / "agents"
    # By marketplace, plugin and version.
    yield from theirs.glob("plugins/cache/*/*/*/agents")
