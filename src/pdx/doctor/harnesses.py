"""The harnesses and programs that launches run, and the account that they spend."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pdx.config.agents.agent import Agent, HarnessChoice
from pdx.config.agents.changes import KIND, USE
from pdx.config.harnesses import gather, runs_any_program
from pdx.config.load import Config
from pdx.config.sections.hosts import Hosts
from pdx.config.sections.sandbox import Sandbox
from pdx.doctor.check import Check
from pdx.domain.errors import PdxError
from pdx.domain.harnesses import dotted
from pdx.domain.records import GLOBAL, Scope
from pdx.harness import choosing, versions
from pdx.harness.protocol import Assignment, Setting
from pdx.harness.registry import INSTALL, declaration, harness, none_found, obstacle

Env = Mapping[str, str]

_GLOBAL = Scope(GLOBAL, "global")
_PROGRAMS = gather(lambda each: [each.kind] if each.program else [])
_API_KEYS = gather(lambda each: each.variables.api_keys)


def harnesses(config: Config, env: Env, prove: bool = False) -> Iterator[Check]:
    """Each harness and program that a launch may need. Without `prove`, only `--version` runs."""
    kinds: dict[str, list[str]] = {}
    programs: dict[str, list[str]] = {}
    for role, brain in config.settings.brains.items():
        if brain.module or always_elsewhere(config, role):
            continue
        try:
            agent = config.agent(role, _GLOBAL, config.paths.data)
        except PdxError as error:
            yield Check("harness", "fail", error.message, "Correct that, then run: pdx doctor")
            continue
        for choice in of_role(config, agent, env):
            kind = choice.kind or ""
            if runs_any_program(kind):
                programs.setdefault(choice.argv[0], []).append(role)
            else:
                kinds.setdefault(kind, []).append(role)
            if kind:
                yield from obstacles(kind, setting_of(config, agent), {**env, **choice.env})
            if kind in _PROGRAMS and (choice.argv or choice.tools):
                yield from _refused_flags(config, agent.on(choice), kind, env)
        if agent.tmux_post_create_hook:
            programs.setdefault(agent.tmux_post_create_hook, []).append(f"{role}'s tmux hook")
    for change in config.settings.changes:
        for name in change.items if change.rule and change.key in (KIND, USE) else ():
            if (
                kind := HarnessChoice().called(name, config.settings.harnesses).kind or ""
            ) in _PROGRAMS:
                kinds.setdefault(kind, []).append(f"rule {change.rule}")
    for name, server in config.settings.mcp_servers.items():
        programs.setdefault(server.command, []).append(f"the MCP server {name}")

    for kind, users in kinds.items():
        check = one(kind, ", ".join(dict.fromkeys(users)), env)
        if prove and check.status != "fail" and declaration(kind).gated:
            from pdx.doctor import proof

            yield replace(check, fix=None)
            yield proof.prove(kind, env)
        else:
            yield check
    if prove and not any(not kind or declaration(kind).gated for kind in kinds):
        yield Check("proof", "warn", "No role's harness has a gate, so there is nothing to prove.")
    for program, users in programs.items():
        yield _program(program, ", ".join(users), config, env)


def of_role(config: Config, agent: Agent, env: Env) -> list[HarnessChoice]:
    """Its harnesses. If it names none and none is installed, one that has no kind."""
    try:
        return choosing.listed(config, agent, env)
    except PdxError:
        return [agent.harness]


def setting_of(config: Config, agent: Agent) -> Setting:
    name, mode = agent.role.name, agent.role.mode
    return Setting(name, mode, config.section(Sandbox).confines(name, mode))


def obstacles(kind: str, setting: Setting, env: Env) -> Iterator[Check]:
    if why := obstacle(kind, setting, env):
        yield Check("harness", "fail", why, "Correct that, then run: pdx doctor")


def always_elsewhere(config: Config, name: str) -> bool:
    """Its harness is then looked for on its hosts."""
    role, hosts = config.rules.roles[name], config.section(Hosts).named.values()
    return not role.resident and any(host.takes(name, role.mode, None) for host in hosts)


def billing(env: Env) -> Check:
    if not (exported := [name for name in _API_KEYS if env.get(name)]):
        return Check("billing", "ok", "No API key is exported, so each harness uses its own login.")
    return Check(
        "billing",
        "warn",
        f"An API key is exported ({', '.join(exported)}). Runs may be billed to it instead of "
        "your subscription.",
        f"To use the subscription, run this before `pdx open`: unset {' '.join(exported)}",
    )


def _refused_flags(config: Config, agent: Agent, kind: str, env: Env) -> Iterator[Check]:
    paths, role = config.paths, agent.role
    trial = Assignment(paths, agent, role.mode, _GLOBAL, paths.data, role.claims[0], "run", "id")
    try:
        harness(kind).invocation(trial, env)
    except PdxError as error:
        yield Check("harness", "fail", error.message, "Correct that, then run: pdx doctor")


def one(kind: str, users: str, env: Env) -> Check:
    if not kind:
        detail = f"{none_found()} (for {users})."
        return Check("harness", "fail", detail, f"Run one: {', or '.join(INSTALL.values())}")
    declared = declaration(kind)
    program, install = declared.program or kind, f"Run: {declared.install}"
    path = shutil.which(program, path=env.get("PATH"))
    if path is None:
        return Check("harness", "fail", f"{program} is not on PATH (for {users}).", install)
    try:
        version = versions.ask(declared, path, env)
    except versions.Outdated as error:
        return Check("harness", "fail", f"{error.problem[:-1]} (for {users}).", error.cure)
    except PdxError as error:
        return Check("harness", "fail", f"{error.message.rstrip('.')} (for {users}).", install)
    found = f"{program} {dotted(version) if version else 'of unknown version'} at {path}"
    if not declared.tested_version or (version and version <= declared.tested_version):
        return Check("harness", "ok", f"{found} (for {users}).")
    tested = dotted(declared.tested_version)
    doubt = f"It is newer than {tested}, which the box was tested with."
    if not version:
        doubt = f"The box needs {dotted(declared.oldest_version)} or later."
    fix = "To see at no cost that the gate holds on it, run: pdx doctor --prove"
    return Check("harness", "warn", f"{found} (for {users}). {doubt}", fix)


def _program(program: str, users: str, config: Config, env: Env) -> Check:
    search = os.pathsep.join([str(config.paths.bin), env.get("PATH", os.defpath)])
    if "/" in program and not os.path.isabs(program):
        detail = f"{program} is looked for in the directory of each scope (for {users})."
        return Check("program", "warn", detail, "Give its whole path in agents.toml.")
    if found := shutil.which(program, path=search):
        return Check("program", "ok", f"{found} (for {users}).")
    return Check(
        "program",
        "fail",
        f"{program} is missing, or is not executable (for {users}).",
        f"Install it, make it executable, or correct {config.paths.user / 'agents.toml'}.",
    )
