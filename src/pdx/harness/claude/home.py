"""What a confined Claude Code gets of the person's: their settings, and the loan of their login."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from pdx.harness import logs
from pdx.harness.claude import launch, local, permissions
from pdx.harness.homes import clouds
from pdx.harness.homes.plan import Home, Lent, Loan, home_of, settings_in, without_refresh_tokens
from pdx.harness.protocol import Assignment

_COPIED = (
    *("*.md", "keybindings.json", "remote-settings.json", "policy-limits.json*"),
    "plugins/*.json",
)
_LINKED = (
    *("agents", "commands", "hooks", "output-styles", "rules", "scripts", "skills", "themes"),
    *("workflows", "plugins/cache", "plugins/marketplaces"),
)
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
_VARIABLES = re.compile(
    r"(ANTHROPIC|CLAUDE|DISABLE|MCP|BASH_(DEFAULT|MAX))_\w+|MAX_\w+_TOKENS"
    r"|API_TIMEOUT_MS|ENABLE_TOOL_SEARCH|USE_BUILTIN_RIPGREP|DO_NOT_TRACK"
)
_LOGIN_FOLDER = "CLAUDE_SECURESTORAGE_CONFIG_DIR"
_WITHHELD = (_LOGIN_FOLDER, "CLAUDE_CODE_TMPDIR", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN")
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
# What it knows of a project, less what was said and done there.
_OF_A_PROJECT = re.compile(r"has[A-Z]\w*|\w*[mM]cp\w*Servers|allowedTools")
_TRUSTED = "hasTrustDialogAccepted"
_SUBSCRIPTION = "claudeAiOauth"
# It renews a login only in its last five minutes.
_RENEWS_SECONDS = 295
_NEVER = 4_000_000_000_000
_HELPER_SECONDS = 300
# A session that waits for its first message. It calls no model, and runs no hook or plugin.
_RENEW = (
    *("--print", "--safe-mode", "--no-session-persistence", "--verbose"),
    *("--input-format", "stream-json", "--output-format", "stream-json"),
)


def furnish(home: Home, assignment: Assignment, env: Mapping[str, str]) -> None:
    theirs = permissions.config_dir(env)
    settings = settings_in(theirs / "settings.json")
    state = _state(env)
    if assignment.agent.harness.local:
        state.pop("primaryApiKey", None)
    # An update could only fill the sandbox's memory.
    home.env |= {"CLAUDE_CONFIG_DIR": str(home.folder), "DISABLE_AUTOUPDATER": "1"}
    home.variables += [name for name in env if _VARIABLES.fullmatch(name) and name not in _WITHHELD]
    home.copy(theirs, *_COPIED)
    home.link(theirs, *_LINKED)
    home.read += [*theirs.glob("*.md")]
    home.read += [folder / name for folder in assignment.cwd.parents for name in _INSTRUCTIONS]
    _add_plugins(home, theirs, assignment)
    _add_project(home, theirs, state, assignment)
    commands = json.dumps([settings.get("hooks"), settings.get("statusLine")])
    imports = re.findall(r"@(\S+)", home.copies.get("CLAUDE.md", b"").decode(errors="replace"))
    home.show_named(" ".join([commands.replace('\\"', '"'), *imports]))
    home.copy(theirs, *(each for each in imports if re.fullmatch(r"\w[\w/-]*\.md", each)))
    if assignment.distrusts_project:
        # With the project's settings it would lose these too, which are work like any other.
        own = str(assignment.cwd / "CLAUDE.md").replace(" ", r"\ ")
        home.copies["CLAUDE.md"] = home.copies.get("CLAUDE.md", b"") + os.fsencode(f"\n@{own}\n")
    in_force = {**env, **{name: str(it) for name, it in logs.table(settings.get("env")).items()}}
    if assignment.agent.harness.local:
        pinned = local.variables(assignment.agent.harness, env)
        in_force |= pinned
        settings |= {**local.SETTINGS, "env": logs.table(settings.get("env")) | pinned}
    _add_provider(home, in_force)
    _add_login(home, env)
    if helper := logs.string(settings.get("apiKeyHelper")):
        settings["apiKeyHelper"] = home.helper(helper, _HELPER_SECONDS)
    if helper or _has_other_login(assignment, in_force, state):
        home.loan.accounts.clear()
    home.put("settings.json", settings)
    if assignment.resumes:
        own = launch.transcript(assignment, env)
        home.conversation = Path(assignment.resumes.session_log_path), Path(own)


def trusts(folder: Path, env: Mapping[str, str]) -> bool:
    """An answer for a folder above a repo does not reach into it."""
    known = logs.table(_state(env).get("projects"))
    for place in (folder, *folder.parents):
        if logs.table(known.get(str(place))).get(_TRUSTED) is True:
            return True
        if os.path.lexists(place / ".git"):
            break
    return False


def _state(env: Mapping[str, str]) -> logs.Record:
    return settings_in(Path(env.get("CLAUDE_CONFIG_DIR") or home_of(env), ".claude.json"))


def _add_plugins(home: Home, theirs: Path, assignment: Assignment) -> None:
    """Those that are loaded from a folder of the person's."""
    for market in settings_in(theirs / "plugins" / "known_marketplaces.json").values():
        if os.path.isabs(place := logs.string(logs.table(market).get("installLocation"))):
            home.read.append(Path(place))
    words = [part for word in assignment.agent.harness.argv for part in word.split("=", 1)]
    for flag, value in pairwise(words):
        if flag in ("--plugin-dir", "--add-dir") and os.path.isabs(value):
            home.read.append(Path(value))


def _add_project(home: Home, theirs: Path, state: logs.Record, assignment: Assignment) -> None:
    """A private clone is a repo of its own, so it is told what holds for the person's."""
    cwd = assignment.cwd.resolve()
    repo = Path(assignment.scope.parent_repo_path or cwd).resolve()
    known, projects = logs.table(state.get("projects")), {}
    for place in (*cwd.parents, cwd, repo):
        if facts := logs.table(known.get(str(place))):
            kept = {name: each for name, each in facts.items() if _OF_A_PROJECT.fullmatch(name)}
            projects[str(cwd if place == repo else place)] = kept
    for place in assignment.trusted:
        projects.setdefault(str(place), {})[_TRUSTED] = True
    kept = {name: each for name, each in state.items() if name != "githubRepoPaths"}
    home.put(".claude.json", kept | {"projects": projects})
    for facts in (state, *projects.values()):
        home.serve(logs.table(facts.get("mcpServers")).values())
    memory = theirs / "projects" / launch.slug(repo)
    home.copy(memory, "memory/*.md", to=f"projects/{launch.slug(cwd)}")


def _add_provider(home: Home, env: Mapping[str, str]) -> None:
    home.reach(*(url for name, url in env.items() if re.fullmatch(r"ANTHROPIC_\w*BASE_URL", name)))
    bedrock, vertex, foundry = (_is_on(env, name) for name in _CLOUDS)
    if bedrock:
        clouds.use_bedrock(home, env)
    elif vertex:
        regions = (each for name, each in env.items() if name.startswith("VERTEX_REGION_"))
        clouds.use_vertex(home, env, env.get("CLOUD_ML_REGION", "us-east5"), *regions)
    elif foundry:
        home.variables += [name for name in env if name.startswith("AZURE_")]
        home.hosts.append("login.microsoftonline.com")
        if resource := env.get("ANTHROPIC_FOUNDRY_RESOURCE"):
            home.hosts.append(f"{resource}.services.ai.azure.com")
    elif not env.get("ANTHROPIC_BASE_URL"):
        home.hosts.append("api.anthropic.com")


def _is_on(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() in ("1", "true", "yes", "on")


def _add_login(home: Home, env: Mapping[str, str]) -> None:
    folder = Path(env.get(_LOGIN_FOLDER) or permissions.config_dir(env))
    home.loan.source = str(folder / ".credentials.json")
    program = shutil.which("claude", path=env.get("PATH")) or "claude"
    home.loan.accounts[_SUBSCRIPTION] = [program, *_RENEW]
    pinned = ("HOME", "PATH", "CLAUDE_CONFIG_DIR", _LOGIN_FOLDER)
    home.loan.env |= {name: env.get(name, "") for name in pinned}


def _has_other_login(assignment: Assignment, env: Mapping[str, str], state: logs.Record) -> bool:
    """One that it uses ahead of a subscription. In a terminal a key must have been approved."""
    key = env.get("ANTHROPIC_API_KEY", "")
    approved = str(logs.table(state.get("customApiKeyResponses")).get("approved"))
    return bool(
        (key and (assignment.mode == "afk" or key[-20:] in approved))
        or env.get("ANTHROPIC_AUTH_TOKEN")
        or env.get("CLAUDE_CODE_OAUTH_TOKEN")
        or any(_is_on(env, name) for name in _CLOUDS)
    )


def lend(login: Mapping[str, Any], loan: Loan) -> Lent:
    servers = logs.table(without_refresh_tokens(login.get("mcpOAuth")))
    lent = {"mcpOAuth": servers} if servers else {}
    tokens = [logs.string(logs.table(each).get("accessToken")) for each in servers.values()]
    account, due = logs.table(login.get(_SUBSCRIPTION)), {}
    if account and loan.accounts:
        lent[_SUBSCRIPTION] = account | {"refreshToken": None, "expiresAt": _NEVER}
        tokens.append(logs.string(account.get("accessToken")))
        if account.get("refreshToken") and (ends := logs.number(account.get("expiresAt"))):
            due[_SUBSCRIPTION] = ends / 1000 - _RENEWS_SECONDS
    return Lent(lent, tuple(tokens), due)
