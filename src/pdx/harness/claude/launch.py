"""Claude Code's command line, and the settings that put every tool call through the gate."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pdx.domain.harnesses import dotted
from pdx.harness import environment, run_facts, shell
from pdx.harness.claude import local, permissions, toolsets
from pdx.harness.claude.declaration import DECLARATION
from pdx.harness.hooks import wakes
from pdx.harness.hooks.base import (
    LONGEST_SECONDS,
    data_dir_notes,
    gate_seconds,
    hook_argv,
    hook_seconds,
    user_argv,
    waiter_argv,
)
from pdx.harness.protocol import Assignment, Invocation

_REFUSED = {
    "would take tool calls past the gate; allow them under [gate] in supervisor.toml": (
        *("--bare", "--safe-mode", "--permission-mode", "--managed-settings"),
        *("--dangerously-skip-permissions", "--allow-dangerously-skip-permissions"),
    ),
    "would replace the box's hooks; Claude's own settings files still apply": ("--settings",),
    "would start a session that the box cannot follow": (
        *("--", "-p", "--print", "--output-format", "--input-format", "--no-session-persistence"),
        *("--session-id", "-r", "--resume", "-c", "--continue", "--fork-session", "--from-pr"),
        *("--bg", "--background", "--cloud", "--environment", "--desktop", "--teleport"),
        *("-w", "--worktree", "--tmux"),
    ),
}
# Each turns hooks off, from the environment or from `env` in the person's settings.
_HOOKS_ON = {"CLAUDE_CODE_SIMPLE": "", "CLAUDE_CODE_SAFE_MODE": ""}
# About 16 s in all: enough for a brief outage. The default holds a slot for 3 minutes.
_HEADLESS_RETRIES = "5"
_WINDOW = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
# Claude ignores a wake from a waiter that Interrupt started, so each turn's start has one too.
_WAITING = ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure")
_REPORTED = (
    *_WAITING,
    *("PostToolUse", "PostToolUseFailure", "PermissionRequest", "Elicitation"),
)
# An older one stops at a dialog if its settings name this event.
_INTERRUPT_SINCE = (2, 1, 335)
_OLDEST = DECLARATION.oldest_version
# A shim can start another version than the one that it reported, so this checks the one that runs.
_REFUSE_IF_OLD = f"""\
patch=${{AI_AGENT-}}; patch=${{patch#claude-code_{_OLDEST[0]}-{_OLDEST[1]}-}}
if [ "${{patch%%_*}}" -lt {_OLDEST[2]} ] 2>/dev/null; then
  echo 'This Claude Code is too old for the box, which needs {dotted(_OLDEST)}.' >&2; exit 2
fi
"""
# Claude takes exit 0 with no decision as no objection, whatever `onFailure` says.
_DECIDE_OR_BLOCK = """\
answer=$("$@") && case $answer in
'{"hookSpecificOutput"'*'}') printf %s "$answer"; exit 0;;
esac
echo 'The gate could not decide, so this call did not run.' >&2; exit 2"""

# Claude sources the file of each SessionStart hook before every command, and ours after the
# person's. A resumed session may still have an earlier run's, so it names no run.
_SOURCE_PRELUDE = f"""\
echo '. "${{PDX_PROMPT_FILE%/*}}/{shell.PRELUDE}"' >| "$CLAUDE_ENV_FILE\""""
# Claude reads the person's aliases and functions once, into a snapshot. If their profile starts
# another shell that fails, and it would then run each command behind that profile, or never.
_SHELL = """\
#!/bin/sh
case $* in *SNAPSHOT_FILE=*) exec {bash} "$@";; esac
exec {bash} --noprofile "$@"
"""
# Each would be a model call of its own: for a title, a suggested prompt, or a recap.
_NO_TITLE = {"CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1"}
_NO_ASIDES = {"promptSuggestionEnabled": False, "awaySummaryEnabled": False}
# `dontAsk` refuses their dialogs, so offering these tools would only waste a turn.
_DIALOGS = ["AskUserQuestion", "EnterPlanMode"]


def invocation(assignment: Assignment, env: Mapping[str, str]) -> Invocation:
    agent, choice, home = assignment.agent, assignment.agent.harness, assignment.files.dir
    headless = assignment.mode == "afk"
    theirs, settings = permissions.rules(assignment, env), _settings(assignment, env)
    notes = []
    if assignment.confined:
        # One sandbox cannot be made inside another.
        settings["sandbox"] = {"enabled": False}
        notes += ["The box's sandbox takes the place of Claude's own."] * theirs.sandboxed
        theirs.sandboxed = False
        if not theirs.in_the_way:
            # Some are in the person's checkout, which it cannot see.
            dialogs = [] if headless else _DIALOGS
            settings["permissions"] = theirs.kept | {"deny": [*theirs.kept["deny"], *dialogs]}
    elif theirs.sandboxed:
        settings["sandbox"] = permissions.sandbox(assignment)
    if theirs.withheld_by:
        # A skill's own shell lines meet the rule that is lifted, and never the gate.
        settings["disableSkillShellExecution"] = True
    files: dict[Path, str | Path] = {
        home / "settings.json": json.dumps(settings, indent=2),
        home / "bash": _SHELL.format(bash=shlex.quote(shell.bash(env))),
        **shell.prelude_file(assignment, env),
    }
    argv = ["claude", *user_argv(assignment, _REFUSED | (local.REFUSED if choice.local else {}))]
    if assignment.resumes:
        # Without the second flag it would keep the earlier run's prompt.
        argv += ["--resume", assignment.session_id, "--system-prompt-snapshot", "off"]
    else:
        argv += ["--session-id", assignment.session_id]
    argv += ["--model", choice.model] if choice.model else []
    argv += ["--permission-mode", "dontAsk", "--settings", str(home / "settings.json")]
    argv += ["--setting-sources", "user"] if assignment.distrusts_project else []
    if theirs.in_the_way:
        # No rule and no hook outranks a denial, so the rest of their rules stand in for them all.
        # Claude drops this flag where an organisation has a policy, unless that asks for a merge.
        theirs.kept["deny"] += [] if headless else _DIALOGS
        policy = {"allowManagedPermissionRulesOnly": True, "permissions": theirs.kept}
        argv += ["--managed-settings", json.dumps(policy)]
    if theirs.sandboxed:
        fact = run_facts.path(assignment.files, "sandboxed")
        files[fact] = json.dumps({"denied": theirs.commands})
    if theirs.withheld_by:
        fact = run_facts.path(assignment.files, "shell-withheld")
        files[fact] = json.dumps({"by": theirs.withheld_by})
        notes.append(f"Because of {theirs.withheld_by}, its shell runs only the box's commands.")
    argv += ["--tools", toolsets.names(assignment, env)]
    # Its maker's servers do the searching.
    argv += ["--disallowedTools=WebSearch"] if choice.local else []
    if agent.skills:
        shelf = home / "skills"
        files |= {shelf / ".claude" / "skills" / skill.name: skill for skill in agent.skills}
        argv += ["--add-dir", str(shelf)]
    if agent.mcp_servers:
        servers = {name: asdict(server) for name, server in agent.mcp_servers.items()}
        files[home / "mcp.json"] = json.dumps({"mcpServers": servers})
        argv += ["--mcp-config", str(home / "mcp.json")]
    replace = choice.system_prompt_mode == "replace"
    argv += ["--system-prompt-file" if replace else "--append-system-prompt-file"]
    argv += [str(assignment.files.prompt)]
    # What differs by directory moves to the first message, so that the system prompt is cached.
    argv += [] if replace else ["--exclude-dynamic-system-prompt-sections"]
    # It would make up a price for a local model.
    if headless and assignment.max_cost_usd is not None and not choice.local:
        # This also makes it log its spend at each turn. It refuses 0.
        argv += ["--max-budget-usd", f"{max(assignment.max_cost_usd, 0.0001):.4f}"]
    argv += ["--output-format", "stream-json", "--verbose", "--print"] if headless else []
    own_env = {name: "" for name in _HOOKS_ON if name in env} | local.variables(choice, env)
    if assignment.context_tokens and _WINDOW not in env:
        own_env[_WINDOW] = str(assignment.context_tokens)
    if headless:
        own_env["CLAUDE_CODE_MAX_RETRIES"] = env.get("CLAUDE_CODE_MAX_RETRIES", _HEADLESS_RETRIES)
    else:
        files |= wakes.waiter_file(assignment.files)
    if agent.skills and choice.tools and "Skill" not in choice.tools:
        notes.append("Claude cannot use skills until harness.tools has Skill.")
    return Invocation(
        argv=[*argv, assignment.opening] if assignment.opening else argv,
        env=own_env,
        files=files,
        session_log_path=transcript(assignment, env),
        notes=tuple(notes),
        # It joins this to the opening, in a terminal too.
        stdin=assignment.first_message,
    )


def _settings(assignment: Assignment, env: Mapping[str, str]) -> dict[str, Any]:
    """One invalid value here makes headless Claude drop the whole file, in silence."""
    report, seconds = hook_argv(assignment), hook_seconds(assignment)
    hooks = {event: [_hook([*report, event], seconds)] for event in _REPORTED}
    if (assignment.version or ()) >= _INTERRUPT_SINCE:
        hooks["Interrupt"] = [_hook([*report, "Interrupt"], seconds)]
    gate = ["/bin/sh", "-c", _REFUSE_IF_OLD + _DECIDE_OR_BLOCK, "gate", *report, "PreToolUse"]
    # An old Claude drops `args`, and a bare `sh` would run the tool call's JSON as a script.
    runner = str(assignment.bin / assignment.paths.hook_runner.name)
    hooks["PreToolUse"] = [_hook([runner, *gate], gate_seconds(assignment), onFailure="block")]
    hooks["SessionStart"].append(_hook([runner, "/bin/sh", "-c", _SOURCE_PRELUDE], seconds))
    # These outrank the person's and the repository's settings.
    pinned = {
        **environment.box_variables(assignment, env),
        **_HOOKS_ON,
        **_NO_TITLE,
        **local.variables(assignment.agent.harness, env),
        "CLAUDE_CODE_SHELL": str(assignment.files.dir / "bash"),
    }
    settings: dict[str, Any] = {
        "disableAllHooks": False,
        # Their default agent would bring its own prompt, and perhaps no shell.
        "agent": "",
        "env": pinned,
        "claudeMdExcludes": [_literally(each) for each in data_dir_notes(assignment)],
        **_NO_ASIDES,
        **toolsets.settings(assignment),
        **(local.SETTINGS if assignment.agent.harness.local else {}),
    }
    if assignment.mode == "hitl":
        settings["permissions"] = {"deny": _DIALOGS}
        waiter = _hook(
            waiter_argv(assignment),
            LONGEST_SECONDS,
            asyncRewake=True,
            rewakeMessage="Pandora's Box:",
            rewakeSummary="New in the inbox",
        )
        for event in _WAITING:
            hooks[event].append(waiter)
        # The one place where a running session tells what it has cost.
        settings["statusLine"] = {"type": "command", "command": shlex.join([*report, "StatusLine"])}
    groups = {event: [{"hooks": each}] for event, each in hooks.items()}
    return {**settings, "hooks": groups}


def _literally(path: str) -> str:
    """As a glob."""
    return re.sub(r"[][*?{}()!+@|\\]", r"\\\g<0>", path)


def _hook(argv: list[str], seconds: int, **more: Any) -> dict[str, Any]:
    # Given `args`, Claude runs it directly, so CLAUDE_CODE_SHELL_PREFIX cannot wrap it.
    return {"type": "command", "command": argv[0], "args": argv[1:], "timeout": seconds, **more}


def transcript(assignment: Assignment, env: Mapping[str, str]) -> str:
    """Where it should be. The first hook says where it is."""
    if assignment.resumes and not assignment.has_home:
        return assignment.resumes.session_log_path
    root = assignment.files.harness_home if assignment.has_home else permissions.config_dir(env)
    return str(root / "projects" / slug(assignment.cwd) / f"{assignment.session_id}.jsonl")


def slug(directory: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(directory.resolve()))
