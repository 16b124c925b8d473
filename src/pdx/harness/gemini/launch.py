"""Gemini's command line, and the policy by which it asks about every call."""

import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import tomlkit

from pdx.domain.errors import HarnessError
from pdx.harness import shell
from pdx.harness.acp import launch
from pdx.harness.gemini import home
from pdx.harness.hooks.base import user_argv
from pdx.harness.protocol import Assignment

SYSTEM_POLICIES = Path(
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli",
    "policies",
)
_REFUSED = {
    "would let calls past the gate": (
        *("-y", "--yolo", "--approval-mode", "--admin-policy", "--adminPolicy", "--approvalMode"),
        *("--allowed-mcp-server-names", "--allowedMcpServerNames", "-s", "--sandbox"),
    ),
    "would start a session that the box cannot follow": (
        *("--", "-p", "--prompt", "-i", "--prompt-interactive", "-r", "--resume", "--session-id"),
        *("--session-file", "-w", "--worktree"),
    ),
}
_SHELL = "run_shell_command"
# It asks about no other tool in words that the gate could rely on. A search names its folder in
# prose, a fetch cuts its URLs short, and a subagent's calls and some skills go unasked.
_TOOLS = {
    "": (_SHELL, "list_background_processes", "read_background_output", "read_file"),
    "edit": ("write_file", "replace"),
    "web": ("google_web_search",),
    "all": ("glob", "list_directory", "write_todos"),
}
# Its shell turns off git's hooks and the system's config, by these.
_GIT = ("GIT_CONFIG_COUNT", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


def command(assignment: Assignment, env: Mapping[str, str]) -> launch.Command:
    agent, folder = assignment.agent, assignment.files.dir
    policy, start = folder / "policy.toml", folder / "start.sh"
    # Its lists are split at commas, and without the policy it would ask about little.
    if "," in str(policy):
        raise HarnessError(
            f"Gemini CLI cannot be given a policy in {folder}, since that has a comma. "
            "Use a data dir with none."
        )
    argv = [
        *("gemini", *user_argv(assignment, _REFUSED), "--acp"),
        *(["--model", agent.harness.model] if agent.harness.model else []),
        *("--approval-mode", "default", "--admin-policy", str(policy)),
        # It never asks about a server that the person's or a repo's settings trust.
        *("--allowed-mcp-server-names", ",".join(agent.mcp_servers) or assignment.run_id),
    ]
    variables = {
        "GEMINI_SYSTEM_MD": str(launch.instructions_file(assignment)),
        # In a folder that it does not trust, it starts no MCP server and reads no GEMINI.md.
        "GEMINI_CLI_TRUST_WORKSPACE": str(not assignment.distrusts_project).lower(),
        # Its own sandbox would start it again, out of reach of the box's commands.
        "GEMINI_SANDBOX": "false",
        "GEMINI_CLI_NO_RELAUNCH": "1",
        "BASH_ENV": str(start),
        **home.login_variables(env, confined=assignment.confined),
    }
    files = {
        policy: _policy(_tools(assignment)),
        start: _start(assignment, env),
        **shell.prelude_file(assignment, env),
    }
    return launch.Command(argv, variables, files, is_instructed=True, has_model=True)


def system_policy() -> Path | None:
    """With any of these, Gemini ignores the policy that it is given."""
    with suppress(OSError):
        files = (each for each in SYSTEM_POLICIES.iterdir() if each.name.endswith(".toml"))
        return min(files, default=None)
    return None


def _tools(assignment: Assignment) -> list[str]:
    choice = assignment.agent.harness
    known = [tool for tools in _TOOLS.values() for tool in tools]
    if strange := [tool for tool in choice.tools if tool not in known]:
        raise HarnessError(
            f"The harness.tools of {assignment.agent.role.name} names {strange[0]}, which the box "
            f"cannot gate in Gemini CLI. Choose from: {', '.join(known)}."
        )
    if not choice.trimmed:
        return list(choice.tools) or known
    return [tool for name in ("", *choice.toolsets) for tool in _TOOLS.get(name, ())]


def _policy(tools: list[str]) -> str:
    ask = {"decision": "ask_user", "priority": 998}
    # Without a pattern, it runs the commands that it thinks safe unasked.
    patterns = {_SHELL: {"argsPattern": "."}}
    rules = [
        *({"toolName": tool, **patterns.get(tool, {}), **ask} for tool in tools),
        {"toolName": "*", "mcpName": "*", **ask},
        # The model is not told of a tool that is denied.
        {"toolName": "*", "decision": "deny", "priority": 997},
    ]
    return tomlkit.dumps({"rule": rules})


def _start(assignment: Assignment, env: Mapping[str, str]) -> str:
    """What bash reads before each command. A wrapper that starts Gemini itself reads it too."""
    undone = (
        f"export {name}={shlex.quote(env[name])}" if name in env else f"unset {name}"
        for name in ("BASH_ENV", *_GIT)
    )
    lines = [
        # It gives each command a terminal, at which nobody would answer a question.
        "exec </dev/null",
        *undone,
        'if [ -r "${BASH_ENV-}" ]; then . "$BASH_ENV"; fi',
        f". {shlex.quote(str(assignment.files.dir / shell.PRELUDE))}",
    ]
    return "\n".join(['if [ -n "${GEMINI_CLI-}" ]; then', *lines, "fi\n"])
