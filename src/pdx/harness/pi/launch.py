"""Pi's command line, and the extension that ties it to the box."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from pdx.config.agents.agent import HarnessChoice
from pdx.harness import shell
from pdx.harness.hooks import wakes
from pdx.harness.hooks.base import (
    data_dir_notes,
    gate_seconds,
    hook_argv,
    hook_seconds,
    user_argv,
    waiter_argv,
)
from pdx.harness.pi import local
from pdx.harness.protocol import Assignment, Invocation

_REFUSED = {
    "would start a session that the box cannot follow": (
        *("--", "-p", "--print", "--mode", "--export", "--no-session"),
        *("--session", "--session-id", "-r", "--resume", "-c", "--continue", "--fork"),
    ),
}
_REFUSED_INSIDE = {
    "names a folder that a confined run cannot write": ("--agent-dir", "--session-dir"),
}
_CHOOSES_TOOLS = {"--tools", "-t", "--exclude-tools", "-xt"}
_CODE = ("extension.ts", "prompt.ts", "local.ts")


def invocation(assignment: Assignment, env: Mapping[str, str]) -> Invocation:
    agent, home = assignment.agent, assignment.files.dir
    headless = assignment.mode == "afk"
    refused = _REFUSED | (_REFUSED_INSIDE if assignment.has_home else {})
    theirs = user_argv(assignment, refused | (local.REFUSED if agent.harness.local else {}))
    settings = {
        "hook": hook_argv(assignment),
        "hookSeconds": hook_seconds(assignment),
        "gateSeconds": gate_seconds(assignment),
        "bash": shell.bash(env),
        "prelude": f". {shlex.quote(str(home / shell.PRELUDE))}",
        "namesTools": bool(agent.harness.tools or {"--tools", "-t"} & set(theirs)),
        "opens": bool(assignment.opening),
        "contextTokens": assignment.context_tokens,
        "trimmed": agent.harness.trimmed,
        "local": local.settings(agent.harness),
        "notes": data_dir_notes(assignment),
        "waiter": None if headless else waiter_argv(assignment),
        "mcpServers": {name: asdict(server) for name, server in agent.mcp_servers.items()},
    }
    code = "\n".join(Path(__file__).with_name(each).read_text(encoding="utf-8") for each in _CODE)
    extension = f"const box = {json.dumps(settings, indent=2)};\n\n{code}"
    files = {
        home / "pdx.ts": extension,
        **shell.prelude_file(assignment, env),
        **({} if headless else wakes.waiter_file(assignment.files)),
    }
    argv = [
        *("pi", *theirs),
        *(["--no-approve"] if assignment.distrusts_project else []),
        # The same flag resumes a session that exists.
        *("--session-id", assignment.session_id),
        *("--extension", str(home / "pdx.ts")),
        *(part for skill in agent.skills for part in ("--skill", str(skill))),
        *common_flags(assignment),
        *(["--exclude-tools", "edit,write"] if _only_reads(agent.harness) else []),
        *(["--mode", "json", "--print"] if headless else []),
        *([f"@{assignment.first_message}"] if assignment.first_message else []),
        *([assignment.opening] if assignment.opening else []),
    ]
    no_mcp = agent.mcp_servers and {"--no-mcp", "--no-extensions", "-ne"} & set(theirs)
    return Invocation(
        argv=argv,
        env=local.variables(agent.harness, env),
        files=files,
        session_log_path=transcript(assignment, env),
        notes=("harness.argv turns Pi's MCP support off, so no server starts.",) if no_mcp else (),
    )


def common_flags(assignment: Assignment) -> list[str]:
    choice = assignment.agent.harness
    replace, model = choice.system_prompt_mode == "replace", local.model(choice)
    return [
        *(["--model", model] if model else []),
        *(["--tools", ",".join(choice.tools)] if choice.tools else []),
        "--system-prompt" if replace else "--append-system-prompt",
        str(assignment.files.prompt),
    ]


def _only_reads(choice: HarnessChoice) -> bool:
    theirs = _CHOOSES_TOOLS & {each.partition("=")[0] for each in choice.argv}
    return choice.trimmed and "edit" not in choice.toolsets and not theirs


def transcript(assignment: Assignment, env: Mapping[str, str]) -> str:
    """Where it should be, less the time in its name. The first hook says where it is."""
    if assignment.has_home:
        name = f"{'earlier_' if assignment.resumes else ''}{assignment.session_id}.jsonl"
        return str(assignment.files.harness_home / "sessions" / name)
    if assignment.resumes:
        return assignment.resumes.session_log_path
    slug = re.sub(r"[/:\\]", "-", str(assignment.cwd).removeprefix("/"))
    return str(agent_dir(env) / "sessions" / f"--{slug}--" / f"{assignment.session_id}.jsonl")


def agent_dir(env: Mapping[str, str]) -> Path:
    home = Path(env.get("HOME") or Path.home())
    return Path(env.get("PI_CODING_AGENT_DIR") or home / ".pi" / "agent")
