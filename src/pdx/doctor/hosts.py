"""Whether each host under `[hosts]` can be reached, and has all that its work needs."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pdx.config.agents.agent import Agent
from pdx.config.harnesses import runs_any_program
from pdx.config.load import Config
from pdx.config.sections.landing import real
from pdx.config.sections.sandbox import Sandbox
from pdx.doctor import repos
from pdx.doctor.check import Check
from pdx.doctor.harnesses import of_role, setting_of
from pdx.domain.errors import PdxError
from pdx.domain.records import GLOBAL, Scope
from pdx.domain.roles import HOPE, Role
from pdx.domain.text import one_line
from pdx.harness import logs
from pdx.remote import carriers, dialling, places
from pdx.remote.dialling import Line
from pdx.remote.errors import Refused, Unfit
from pdx.remote.places import Place
from pdx.views.hosts import roles_of
from pdx.workspace import known_repos
from pdx.workspace.settings import settings_for

Env = Mapping[str, str]
_MOST_FINDINGS = 200
_WORDS = ("name", "detail", "fix")


def checks(config: Config, env: Env) -> Iterator[Check]:
    for place, found in examine(config, list(places.configured(config).values()), env):
        yield from (replace(check, name=f"{place.name}: {check.name}") for check in found)


def examine(
    config: Config,
    chosen: Sequence[Place],
    env: Env,
    waiting: Callable[[str, str], None] = lambda host, why: None,
) -> Iterator[tuple[Place, list[Check]]]:
    """All at once, since one that is switched off is slow to fail."""
    is_over = False

    def wait(place: Place, why: str) -> None:
        if is_over:
            raise Refused("The check was stopped.")
        waiting(place.name, why)

    def one(place: Place) -> tuple[Place, list[Check]]:
        return place, list(_host(config, place, env, partial(wait, place)))

    if len(chosen) == 1:
        yield one(chosen[0])
        return
    with ThreadPoolExecutor() as pool:
        try:
            yield from pool.map(one, chosen)
        finally:
            # After Ctrl-C, each thread must remove the pod that it waits for.
            is_over = True


def _host(
    config: Config, place: Place, env: Env, waiting: Callable[[str], None]
) -> Iterator[Check]:
    roles, site = roles_of(config, place.settings), f"check.{os.urandom(4).hex()}"
    yield from _settings(place, roles, env)
    needs, by_hand = _needs(config, place, roles, env), ""
    is_pod = place.settings.kind == "kubernetes"
    way, answers = ("start", "A pod started.") if is_pod else ("connection", "It lets the box in.")
    if not is_pod:
        answers = (
            f"{place.settings.target or place.name} has a known host key, and lets the box in."
        )
    again = f"Put that right, then run: pdx host check {place.name}"
    try:
        carrier = carriers.of(place, env)
        found, by_hand = carrier.examine(), carrier.by_hand(site)
        for each in found:
            yield Check(each.name, "ok" if each.ok else "fail", each.detail, each.fix or None)
        if not all(each.ok for each in found):
            return
        with dialling.visit(config.paths, place, site, env, waiting) as line:
            yield Check(way, "ok", answers)
            way = "survey"
            yield from _far_side(line, needs)
    except Unfit as why:
        yield Check(way, "ok", answers)
        yield Check("pdx", "fail", why.cause, why.fix or again)
    except PdxError as why:
        if isinstance(why, Refused) and why.fix:
            yield _fault(way, why)
        else:
            fix = again if is_pod or way == "survey" else f"See that this logs you in: {by_hand}"
            yield Check(way, "fail", why.message, fix)


def _fault(name: str, why: Refused) -> Check:
    return Check(name, "fail", why.cause, why.fix or None)


def _settings(place: Place, roles: Sequence[Role], env: Env) -> Iterator[Check]:
    table = f"[hosts.{place.name}] in supervisor.toml"
    if not roles:
        yield Check(
            "roles", "warn", "It takes no work.", f"Correct `roles` and `repos` in {table}."
        )
    if unset := [name for name in place.settings.variables if name not in env]:
        detail = f"`variables` names {', '.join(unset)}, which this shell has not set."
        yield Check(
            "variables", "warn", detail, f"Export it before `pdx open`, or correct {table}."
        )


def _far_side(line: Line, needs: Mapping[str, Any]) -> Iterator[Check]:
    try:
        line.require_same_version()
    except Refused as why:
        yield _fault("pdx", why)
        # Another version may not know the question.
        with suppress(PdxError):
            yield from _survey(line, needs)
    else:
        yield Check("pdx", "ok", f"pdx {line.version}, as in the box.")
        yield from _survey(line, needs)


def _survey(line: Line, needs: Mapping[str, Any]) -> Iterator[Check]:
    said = line.ask("survey.look", needs)
    for each in map(logs.table, said[:_MOST_FINDINGS] if isinstance(said, list) else [{}]):
        name, detail, fix = (one_line(logs.string(each.get(key)), 1000) for key in _WORDS)
        status: Any = each["status"] if each.get("status") in ("ok", "warn") else "fail"
        yield Check(name[:40] or "survey", status, detail or "It sent nonsense.", fix or None)


def _needs(config: Config, place: Place, roles: Sequence[Role], env: Env) -> dict[str, Any]:
    """Each harness and program, with who uses it. The box chooses the kind, as for a launch."""
    host = place.settings
    known = [*repos.directories(config), *filter(Path.is_dir, map(real, host.repos or ()))]
    taken = [
        repo
        for repo in known_repos.among(config, known)
        if any(host.takes(role.name, role.mode, repo) for role in roles)
    ]
    kinds: dict[str, list[str]] = {}
    programs: dict[str, list[str]] = {}
    uses: list[dict[str, Any]] = []
    browses = False
    for agent in _agents(config, place, roles, taken):
        role = agent.role.name
        for choice in of_role(config, agent, env):
            use = {"kind": choice.kind, "setting": vars(setting_of(config, agent))}
            if choice.kind and (use := use | {"env": dict(choice.env)}) not in uses:
                uses.append(use)
            if not runs_any_program(choice.kind):
                kinds.setdefault(choice.kind or "", []).append(role)
            # What lies with the box's config goes there with the launch.
            elif not Path(program := choice.argv[0]).is_relative_to(config.paths.user):
                programs.setdefault(program, []).append(role)
        browses |= agent.browser
        for name, server in agent.mcp_servers.items():
            programs.setdefault(server.command, []).append(f"the MCP server {name}")
    for repo in taken:
        settings = settings_for(config, repo)
        for job, words in (("set-up", settings.setup), ("check", settings.check)):
            if words:
                programs.setdefault(words[0], []).append(f"the {job} of {repo}")
    sandbox = config.section(Sandbox)
    is_confined = any(sandbox.confines(role.name, role.mode) for role in roles)
    return {
        "host": place.name,
        "kinds": {kind: _listed(users) for kind, users in kinds.items()},
        "uses": uses,
        "browser": browses,
        # A relative path is a file of the repo.
        "programs": {
            program: _listed(users)
            for program, users in programs.items()
            if "/" not in program or os.path.isabs(program)
        },
        "interactive": _listed([role.name for role in roles if role.mode == "hitl"]),
        "sandbox": is_confined or (sandbox.confines_checks and bool(roles)),
    }


def _agents(
    config: Config, place: Place, roles: Sequence[Role], taken: Sequence[Path]
) -> Iterator[Agent]:
    scopes = {repo: Scope(f"repo:{repo}", "repo", str(repo)) for repo in taken}
    if place.settings.repos is None or not scopes:
        scopes[config.paths.data] = Scope(GLOBAL, "global")
    for role in roles:
        for cwd, scope in scopes.items() if role.name != HOPE else ():
            # What is wrong with a role has a check of its own.
            with suppress(PdxError):
                yield config.agent(role.name, scope, cwd)


def _listed(users: Sequence[str]) -> str:
    return ", ".join(dict.fromkeys(users))
