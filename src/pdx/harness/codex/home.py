"""What a confined Codex gets of the person's: their settings, and the loan of their login."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from pdx.harness import logs
from pdx.harness.codex import launch, login, settings
from pdx.harness.homes import clouds, plan
from pdx.harness.homes.plan import Home, Lent, home_of, settings_in, small_file
from pdx.harness.protocol import Assignment

_COPIED = ("*.md", "hooks.json", "models_cache.json")
_LINKED = ("agents", "hooks", "prompts", "rules", "plugins/cache")
# Each would have it write outside its own home, or look for a login in the keychain.
_DROPPED = ("sqlite_home", "log_dir", "cli_auth_credentials_store", "mcp_oauth_credentials_store")
_WITHHELD = ("CODEX_HOME", "CODEX_SQLITE_HOME")
_ACCOUNT = "chatgpt"
_HELPER_SECONDS = 300
_RENEW = """\
import sys; sys.path += {folders!a}
from pdx.harness.codex.login import renew; renew(sys.argv[1])"""


def trusts(folder: Path, env: Mapping[str, str]) -> bool:
    """An answer is for one folder or for its repo."""
    known = logs.table(_config(env).get("projects"))
    repo = next((at for at in (folder, *folder.parents) if os.path.lexists(at / ".git")), folder)
    answers = (logs.table(known.get(str(place))).get("trust_level") for place in (folder, repo))
    return next(filter(None, answers), None) == "trusted"


def _config(env: Mapping[str, str]) -> logs.Record:
    return settings.parse(small_file(settings.folder(env) / "config.toml"))


def furnish(home: Home, assignment: Assignment, env: Mapping[str, str]) -> None:
    theirs = settings.folder(env)
    config = {name: each for name, each in _config(env).items() if name not in _DROPPED}
    home.env["CODEX_HOME"] = str(home.folder)
    home.variables += [name for name in env if name.startswith("CODEX_") and name not in _WITHHELD]
    home.copy(theirs, *_COPIED)
    home.link(theirs, *_LINKED)
    # It unpacks its bundled skills beside these, so the folder itself must be its own.
    home.link(theirs, *(f"skills/{each.name}" for each in theirs.glob("skills/[!.]*")))
    home.show(home_of(env) / ".agents" / "skills")
    if servers := settings_in(theirs / ".credentials.json"):
        home.put(".credentials.json", plan.without_refresh_tokens(servers))
    _add_servers(home, logs.table(config.get("mcp_servers")))
    _add_hooks(home, theirs, config)
    for key in ("model_instructions_file", "model_catalog_json"):
        if named := logs.string(config.get(key)):
            config[key] = str(theirs / re.sub("^~", lambda _: str(home_of(env)), named))
            home.read.append(Path(config[key]))
    # A private clone is a repo of its own, so it is told what holds for the person's.
    is_trusted = trusts(Path(assignment.scope.parent_repo_path or assignment.cwd), env)
    trusted = [*assignment.trusted, *[assignment.cwd.resolve()] * is_trusted]
    # With no answer it loads the project's AGENTS.md and no settings. With a no, not even that.
    trusted = [] if assignment.distrusts_project else trusted
    config["projects"] = {str(place): {"trust_level": "trusted"} for place in trusted}
    _add_provider(home, config, assignment, env)
    home.copies["config.toml"] = tomlkit.dumps(config).encode()
    if assignment.resumes:
        own = launch.transcript(assignment, env)
        home.conversation = Path(assignment.resumes.session_log_path), Path(own)


def _add_servers(home: Home, servers: logs.Record) -> None:
    home.serve(servers.values())
    for server in map(logs.table, servers.values()):
        named = [server.get("env_vars"), server.get("bearer_token_env_var")]
        home.variables += re.findall(r"[A-Z_][A-Z0-9_]+", json.dumps(named))


def _add_hooks(home: Home, theirs: Path, config: logs.Record) -> None:
    """The person has trusted each by the path of its file, and the copy has another."""
    hooks = logs.table(config.get("hooks"))
    commands = json.dumps([hooks, settings_in(theirs / "hooks.json")], default=str)
    home.show_named(commands.replace('\\"', '"'))
    if state := logs.table(hooks.get("state")):
        hooks["state"] = {
            key.replace(f"{theirs}/", f"{home.folder}/"): each for key, each in state.items()
        }


def _add_provider(
    home: Home, config: logs.Record, assignment: Assignment, env: Mapping[str, str]
) -> None:
    layers = [config, *launch.their_layers(assignment), launch.local_settings(assignment)]
    name, provider = settings.provider(layers)
    in_file = logs.table(logs.table(config.get("model_providers")).get(name))
    if command := logs.string((auth := logs.table(in_file.get("auth"))).get("command")):
        line = shlex.join(map(str, [command, *auth.get("args", ())]))
        auth["command"], *auth["args"] = shlex.split(home.helper(line, _HELPER_SECONDS))
    # The others may hold keys.
    config["model_providers"] = {name: in_file} if in_file else {}
    headers = logs.table(provider.get("env_http_headers")).values()
    home.variables += filter(None, map(logs.string, (provider.get("env_key"), *headers)))
    if name == "amazon-bedrock":
        clouds.use_bedrock(home, env)
    if url := logs.string(provider.get("base_url")):
        home.reach(url)
    elif provider.get("requires_openai_auth"):
        home.hosts += ["api.openai.com", "chatgpt.com", "*.chatgpt.com"]
    if provider.get("requires_openai_auth") and not env.get("CODEX_API_KEY"):
        home.reach(logs.string(config.get("chatgpt_base_url")))
        program = shutil.which("codex", path=env.get("PATH")) or "codex"
        code = _RENEW.format(folders=launch.import_folders())
        home.loan.source = str(settings.folder(env) / login.FILE)
        home.loan.accounts[_ACCOUNT] = [sys.executable, "-I", "-S", "-c", code, program]
        home.loan.env |= {each: env.get(each, "") for each in ("HOME", "PATH", "CODEX_HOME")}


def lend(theirs: Mapping[str, Any]) -> Lent:
    tokens, due = logs.table(theirs.get("tokens")), login.due(theirs)
    lent = {**theirs, **({"tokens": tokens | {"refresh_token": ""}} if tokens else {})}
    secrets = (theirs.get("OPENAI_API_KEY"), tokens.get("access_token"), tokens.get("id_token"))
    return Lent(
        lent, tuple(filter(None, map(logs.string, secrets))), {_ACCOUNT: due} if due else {}
    )
