"""What a confined Pi gets of the person's: their settings, and the loan of one provider's login."""

import os
import re
import shutil
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from pdx.harness import logs
from pdx.harness.homes import clouds, plan
from pdx.harness.homes.plan import Home, Lent, Loan, home_of, settings_in
from pdx.harness.pi import launch
from pdx.harness.pi.declaration import BUILT_IN, NEVER_ASSUMED
from pdx.harness.protocol import Assignment

_COPIED = (
    *("*.md", "*.MD", "keybindings.json", "mcp.json", "models.json", "models-store.json"),
    "trust.json",
)
_RESOURCES = ("extensions", "skills", "prompts", "themes")
_LINKED = (*_RESOURCES, "bin", "git", "npm", "node_modules")
_RESOURCE_FLAGS = ("--extension", "-e", "--skill", "--prompt-template", "--theme")
# Pi itself renews in the last five minutes, so the box is always ahead of the person's sessions.
_RENEWS_MINUTES = 10
_NEVER = 4_000_000_000_000
# It asks for a saved key once, and for one in models.json at each request.
_SAVED_KEY_SECONDS, _MODEL_KEY_SECONDS = 1e9, 60
_COMMENT = re.compile(rb'("(?:[^"\\]|\\.)*")|//[^\n]*|,(?=\s*[}\]])')


def trusts(folder: Path, env: Mapping[str, str]) -> bool:
    """The nearest answer holds."""
    known = settings_in(launch.agent_dir(env) / "trust.json")
    answers = (known.get(str(place)) for place in (folder, *folder.parents))
    return next((each for each in answers if isinstance(each, bool)), False)


def furnish(home: Home, assignment: Assignment, env: Mapping[str, str]) -> None:
    theirs = launch.agent_dir(env)
    own = Path(launch.transcript(assignment, env))
    home.env["PI_CODING_AGENT_DIR"] = str(home.folder)
    # This outranks the person's setting.
    home.env["PI_CODING_AGENT_SESSION_DIR"] = str(own.parent)
    home.variables += [name for name in env if name.startswith("PI_")]
    home.copy(theirs, *_COPIED)
    if trusted := dict.fromkeys(map(str, assignment.trusted), True):
        home.put("trust.json", settings_in(theirs / "trust.json") | trusted)
    home.link(theirs, *_LINKED)
    home.show(home_of(env) / ".agents" / "skills")
    home.read += [folder / "AGENTS.md" for folder in assignment.cwd.parents]
    home.serve(logs.table(settings_in(theirs / "mcp.json").get("mcpServers")).values())
    if servers := settings_in(theirs / "mcp-auth.json"):
        home.put("mcp-auth.json", plan.without_refresh_tokens(servers))
    settings = settings_in(theirs / "settings.json")
    for key in (*_RESOURCES, "packages"):
        if isinstance(settings.get(key), list):
            settings[key] = [_resource(home, each, theirs, env) for each in settings[key]]
    home.put("settings.json", settings)
    for flag in _RESOURCE_FLAGS:
        home.read += [Path(each) for each in _values(assignment, flag) if os.path.isabs(each)]
    home.show_named(f"{settings.get('shellPath')} {settings.get('shellCommandPrefix')}")
    if assignment.agent.harness.server:
        # It has the box's provider, and needs none of the person's.
        home.copies.pop("models.json", None)
    else:
        _add_providers(home, theirs, _chosen(assignment, settings), env)
    if assignment.resumes:
        home.conversation = Path(assignment.resumes.session_log_path), own
        # It finds only the sessions of its own directory, which another machine names otherwise.
        home.heading["cwd"] = str(assignment.cwd.resolve())


def _resource(home: Home, entry: Any, theirs: Path, env: Mapping[str, str]) -> Any:
    """A path in the settings is relative to their folder, and the copy is in another."""
    if isinstance(entry, dict) and "source" in entry:
        return entry | {"source": _resource(home, entry["source"], theirs, env)}
    if not entry or not isinstance(entry, str) or entry.removeprefix("./").startswith(_RESOURCES):
        return entry
    path = Path(os.path.normpath(theirs / re.sub("^~", lambda _: str(home_of(env)), entry)))
    if not os.path.exists(path):
        return entry
    home.show(path)
    return str(path)


def _values(assignment: Assignment, flag: str) -> list[str]:
    words = assignment.agent.harness.argv
    return [value for word, value in pairwise(words) if word == flag]


def _chosen(assignment: Assignment, settings: logs.Record) -> str:
    """Its provider, or else something that is none: a model's name alone may be any provider's."""
    models = [*_values(assignment, "--model"), assignment.agent.harness.model or ""]
    model = next(filter(None, reversed(models)), "").partition("/")[0]
    named = "".join(_values(assignment, "--provider")[-1:])
    return named or model or logs.string(settings.get("defaultProvider"))


def _add_providers(home: Home, theirs: Path, chosen: str, env: Mapping[str, str]) -> None:
    text = _COMMENT.sub(lambda found: found[1] or b"", home.copies.get("models.json", b""))
    models, saved = logs.parse(text), settings_in(theirs / "auth.json")
    custom = logs.table(models.get("providers"))
    keyed = [name for name in BUILT_IN if name not in NEVER_ASSUMED and _variables(name, env)]
    usable = list(dict.fromkeys([*custom, *saved, *keyed]))
    in_use = [chosen] if chosen in (*usable, *NEVER_ASSUMED) else usable
    program = shutil.which("pi", path=env.get("PATH")) or "pi"
    home.loan.source = str(theirs / "auth.json")
    home.loan.env |= {name: env.get(name, "") for name in ("HOME", "PATH", "PI_CODING_AGENT_DIR")}
    for name in in_use:
        home.loan.accounts[name] = [
            *(program, "auth", "print-bearer-token", "--provider", name),
            *("--min-expiry", f"{_RENEWS_MINUTES}m"),
        ]
        account, provider = logs.table(saved.get(name)), logs.table(custom.get(name))
        _with_commands(account.get("key"), lambda line: home.helper(line, _SAVED_KEY_SECONDS))
        home.pass_named([account.get("key"), provider])
        _add_provider(home, name, provider, {**env, **logs.table(account.get("env"))})
    if custom:
        kept = {name: each for name, each in custom.items() if name in in_use}
        kept = _with_commands(kept, lambda line: home.helper(line, _MODEL_KEY_SECONDS))
        home.put("models.json", models | {"providers": kept})


def _variables(name: str, env: Mapping[str, str]) -> list[str]:
    return [each for each in env if re.match(BUILT_IN[name].variables, each)]


def _add_provider(home: Home, name: str, custom: logs.Record, env: Mapping[str, str]) -> None:
    models = logs.blocks(custom.get("models"))
    home.reach(*(logs.string(each.get("baseUrl")) for each in (custom, *models)))
    if name not in BUILT_IN:
        return
    home.variables += _variables(name, env)
    home.hosts += () if custom.get("baseUrl") else BUILT_IN[name].hosts
    if name == "amazon-bedrock":
        clouds.use_bedrock(home, env)
    elif name == "google-vertex":
        clouds.use_vertex(home, env, env.get("GOOGLE_CLOUD_LOCATION", ""))
    elif name == "azure":
        home.reach(env.get("AZURE_OPENAI_BASE_URL", ""))
        if resource := env.get("AZURE_OPENAI_RESOURCE_NAME"):
            home.hosts.append(f"{resource}.openai.azure.com")


def _with_commands(value: Any, instead: Callable[[str], str]) -> Any:
    """Pi runs a key or a header that starts with `!`."""
    if isinstance(value, dict):
        return {name: _with_commands(each, instead) for name, each in value.items()}
    return f"!{instead(value[1:])}" if isinstance(value, str) and value.startswith("!") else value


def lend(login: Mapping[str, Any], loan: Loan, folder: Path) -> Lent:
    lent, tokens, due = {}, [], {}
    for name in loan.accounts.keys() & login.keys():
        account = logs.table(login[name])
        if account.get("type") == "oauth":
            lent[name] = account | {"refresh": "", "expires": _NEVER}
            due[name] = logs.number(account.get("expires")) / 1000 - _RENEWS_MINUTES * 60
        else:
            lent[name] = _with_commands(account, lambda line: plan.stand_in(folder, line))
        tokens.append(logs.string(account.get("access") or account.get("key")))
    return Lent(lent, tuple(each for each in tokens if not each.startswith(("!", "$"))), due)
