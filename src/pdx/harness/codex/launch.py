"""The files and settings of a run on Codex. `running/main.py` acts on them."""

import json
import os
import pwd
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pdx.config.load import effective
from pdx.config.sections.limits import Limits
from pdx.domain.errors import HarnessError
from pdx.harness import environment, shell
from pdx.harness.codex import settings
from pdx.harness.codex.plan import Plan
from pdx.harness.hooks import wakes
from pdx.harness.hooks.base import gate_seconds, hook_argv, hook_seconds, waiter_argv
from pdx.harness.local import environment as local
from pdx.harness.protocol import Assignment, Invocation

_PYTHON = [sys.executable, "-I", "-S"]
_START = """\
import sys
sys.path += {folders!a}
from pdx.harness.codex.running.main import main
sys.exit(main({plan!a}, sys.argv[1]))
"""
# Bash reads the file that BASH_ENV names before each command. The scripts that it starts must not.
_BEFORE_COMMANDS = """\
unset BASH_ENV
{theirs}
. {prelude}
"""
_SETS = ("-c", "--config")
_SWITCHES = {"--enable": "true", "--disable": "false"}
_OF_THE_TERMINAL = ("--no-alt-screen",)
_FIXED = {
    "features.hooks": True,
    # What is typed into a running command meets no hook.
    "features.unified_exec_tty": False,
    # A profile could replace PATH, or start another shell.
    "allow_login_shell": False,
    "features.shell_snapshot": False,
    # A goal starts turns by itself, even after a budget has ended one.
    "features.goals": False,
    "features.unbounded_connection_retries": False,
    "features.omit_skill_descriptions": False,
    "check_for_update_on_startup": False,
    # Each of these would be a model call or a dialog.
    "tui.auto_recap": False,
    "notice.hide_full_access_warning": True,
    "notice.hide_rate_limit_model_nudge": True,
}
_LOCAL = "pdx-local"
_OFF_THE_CLOUD = {
    "analytics.enabled": False,
    "feedback.enabled": False,
    **{f"otel.{each}": "none" for each in ("exporter", "trace_exporter", "metrics_exporter")},
    # Its maker's servers do the work of each.
    "features.plugins": False,
    "features.apps": False,
    "features.image_generation": False,
    "web_search": "disabled",
}


def invocation(assignment: Assignment, env: Mapping[str, str]) -> Invocation:
    agent, choice, home = assignment.agent, assignment.agent.harness, assignment.files.dir
    headless, shelf = assignment.mode == "afk", home / "skills"
    plan = Plan(
        box=hook_argv(assignment),
        hook=[*_PYTHON, str(home / "hook.py")],
        hook_seconds=hook_seconds(assignment),
        gate_seconds=gate_seconds(assignment),
        message_bytes=effective(assignment.paths).section(Limits).harness_message_bytes,
        bash="" if _uses_bash(env) else shell.bash(env),
        waiter=None if headless else waiter_argv(assignment),
        prompt=str(assignment.files.prompt),
        first_message=str(assignment.first_message) if assignment.first_message else None,
        replaces_prompt=choice.system_prompt_mode == "replace",
        opening=assignment.opening,
        resumes=assignment.session_id if assignment.resumes else None,
        # With none it would take its maker's, and offer tools that only that one can use.
        model=choice.model or ("local" if choice.server else None),
        provider=local_settings(assignment).get("model_provider"),
        flags=[
            *settings.flags(_defaults(assignment)),
            *(word for each in their_settings(assignment) for word in ("-c", each)),
            *settings.flags(_pinned(assignment, env)),
        ],
        terminal_flags=[each for each in choice.argv if each in _OF_THE_TERMINAL],
        skills=[str(shelf)] if agent.skills else [],
        mcp_servers={name: asdict(server) for name, server in agent.mcp_servers.items()},
    )
    theirs = shlex.quote(env.get("BASH_ENV", ""))
    files: dict[Path, str | Path] = {
        home / "plan.json": json.dumps(asdict(plan), indent=2),
        home / "start.py": _START.format(folders=import_folders(), plan=str(home / "plan.json")),
        home / "hook.py": Path(__file__)
        .parent.joinpath("running", "hook.py")
        .read_text(encoding="utf-8"),
        home / "bash-env.sh": _BEFORE_COMMANDS.format(
            theirs=f"export BASH_ENV={theirs}; . {theirs}" if env.get("BASH_ENV") else "",
            prelude=shlex.quote(str(home / shell.PRELUDE)),
        ),
        **shell.prelude_file(assignment, env),
        **({} if headless else wakes.waiter_file(assignment.files)),
        **{shelf / skill.name: skill for skill in agent.skills},
    }
    no_list = "Codex takes no list of tools, so harness.tools is not used."
    return Invocation(
        argv=[*_PYTHON, str(home / "start.py"), "codex"],
        program="codex",
        env={local.KEY: local.key(env)} if choice.server else {},
        files=files,
        session_log_path=transcript(assignment, env),
        notes=(no_list,) if choice.tools else (),
    )


def import_folders() -> list[str]:
    """Where the session's code is, for a Python that reads nothing of the run's environment."""
    specs = filter(None, map(find_spec, ("pdx", "websockets")))
    return list(dict.fromkeys(str(Path(each.origin or "").parents[1]) for each in specs))


def their_settings(assignment: Assignment) -> Iterator[str]:
    """Each KEY=VALUE of `harness.argv`. The app server takes no other kind of flag."""
    words, role = iter(assignment.agent.harness.argv), assignment.agent.role.name
    for word in words:
        flag, _, value = word.partition("=")
        if flag in _OF_THE_TERMINAL:
            continue
        if flag not in (*_SETS, *_SWITCHES) or not (value := value or next(words, "")):
            raise HarnessError(
                f"The harness.argv of {role} has {flag}, which Codex cannot take in the box. "
                "In agents.toml, use harness.model, -c KEY=VALUE, --enable NAME or --disable NAME."
            )
        setting = value if flag in _SETS else f"features.{value}={_SWITCHES[flag]}"
        key = setting.partition("=")[0].strip()
        if key in (*_FIXED, *settings.PERMISSIONS) or key.partition(".")[0] == "hooks":
            raise HarnessError(
                f"The harness.argv of {role} sets {key}, which the box must set itself. "
                "Remove it from agents.toml."
            )
        yield setting


def their_layers(assignment: Assignment) -> Iterator[dict[str, Any]]:
    """The same as tables. A value that is not TOML is text."""
    for setting in their_settings(assignment):
        key, _, value = setting.partition("=")
        as_text = f"{key}={json.dumps(value.strip())}"
        yield settings.parse(os.fsencode(setting)) or settings.parse(os.fsencode(as_text))


def _defaults(assignment: Assignment) -> dict[str, Any]:
    """Those that `harness.argv` may change."""
    choice = assignment.agent.harness
    chosen: dict[str, Any] = {}
    if choice.trimmed:
        chosen["skills.bundled.enabled"] = False
        if "web" not in choice.toolsets:
            chosen["web_search"] = "disabled"
        if "subagents" not in choice.toolsets:
            chosen["agents.enabled"] = False
    if assignment.context_tokens:
        chosen["model_auto_compact_token_limit"] = assignment.context_tokens
    if assignment.cwd == assignment.paths.data:
        # The data dir's AGENTS.md is for sessions that are not ours.
        chosen["project_doc_max_bytes"] = 0
    return chosen


def local_settings(assignment: Assignment) -> dict[str, Any]:
    """Those that keep it on a local model, through a provider of the box's own."""
    choice = assignment.agent.harness
    if not choice.server:
        return {}
    provider = {"name": choice.name, "base_url": f"{choice.server}/v1", "env_key": local.KEY}
    own: dict[str, Any] = {"model_provider": _LOCAL, "model_providers": {_LOCAL: provider}}
    if choice.context:
        own["model_context_window"] = choice.context
    return own | _OFF_THE_CLOUD


def _pinned(assignment: Assignment, env: Mapping[str, str]) -> dict[str, Any]:
    variables = environment.box_variables(assignment, env)
    variables["BASH_ENV"] = str(assignment.files.dir / "bash-env.sh")
    pinned: dict[str, Any] = {**_FIXED, "shell_environment_policy.set": variables}
    if env.get("CODEX_API_KEY"):
        # The session logs in with that key, which must not replace the person's saved login.
        pinned["cli_auth_credentials_store"] = "ephemeral"
    pinned |= local_settings(assignment)
    return pinned


def _uses_bash(env: Mapping[str, str]) -> bool:
    """Codex runs commands in the person's own shell, and the gate reads them as bash."""
    own = ""
    with suppress(KeyError):
        own = pwd.getpwuid(os.getuid()).pw_shell
    return {Path(own).name, Path(env.get("SHELL") or own).name} == {"bash"}


def transcript(assignment: Assignment, env: Mapping[str, str]) -> str:
    """Codex names a new one itself, and says where it is when the session begins."""
    home = assignment.files.harness_home if assignment.has_home else settings.folder(env)
    if not assignment.resumes:
        return str(home / "sessions" / f"rollout-{assignment.session_id}.jsonl")
    earlier = Path(assignment.resumes.session_log_path)
    day = earlier.name.partition("T")[0].split("-")[1:]
    return str(home.joinpath("sessions", *day, earlier.name) if assignment.has_home else earlier)
