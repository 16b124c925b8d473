"""Each local harness: what its server has, and whether the prompt of each of its roles fits."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from pdx.config.agents.agent import Agent, HarnessChoice
from pdx.config.agents.changes import KIND, USE
from pdx.config.load import Config
from pdx.config.sections.limits import Limits
from pdx.doctor.check import Check
from pdx.domain.errors import PdxError
from pdx.domain.records import GLOBAL, Scope
from pdx.domain.text import one_line
from pdx.harness import choosing, launch, prompt
from pdx.harness.local import fit
from pdx.harness.local.server import Served, Server
from pdx.harness.local.unready import Unready
from pdx.harness.protocol import Assignment

Env = Mapping[str, str]

_GLOBAL = Scope(GLOBAL, "global")


def checks(config: Config, env: Env, reference: Mapping[str, str]) -> Iterator[Check]:
    tables = config.settings.harnesses
    for name in (name for name, table in tables.items() if table.local):
        if not tables[name].server:
            detail = f"{name} has no `server`, so its context and tool support are not checked."
            fix = f"If llama.cpp serves its model, set `server` under [harnesses.{name}]."
            yield Check("local", "warn", detail, fix)
            continue
        users = list(_users(config, name, env))
        choice = users[0][0].harness if users else HarnessChoice().called(name, tables)
        try:
            yield from _one(config, choice, [agent for agent, _ in users], env, reference)
        except Unready as error:
            # A fallback that is switched off stops nothing yet.
            is_first = any(first for _, first in users) and error.cause != "loading"
            stops_work = is_first if error.passes else bool(users)
            yield Check("local", "fail" if stops_work else "warn", error.problem, error.fix)


def _users(config: Config, name: str, env: Env) -> Iterator[tuple[Agent, bool]]:
    """Each role on this harness, and whether that is its first choice everywhere."""
    settings = config.settings
    rules = [
        it for it in settings.changes if it.key in (KIND, USE) and it.rule and name in it.items
    ]
    for role in (role for role, brain in settings.brains.items() if not brain.module):
        # Another check reports whatever fails here.
        with suppress(PdxError):
            agent = config.agent(role, _GLOBAL, config.paths.data)
            listed = choosing.listed(config, agent, env)
            if own := [each for each in listed if each.name == name]:
                yield agent.on(own[0]), own[0] is listed[0]
            elif any(rule.role in (None, role) for rule in rules):
                yield agent.on(agent.harness.for_another().called(name, settings.harnesses)), False


def _one(
    config: Config,
    choice: HarnessChoice,
    agents: list[Agent],
    env: Env,
    reference: Mapping[str, str],
) -> Iterator[Check]:
    name, server = choice.name, Server(choice, env, config.section(Limits))
    if (served := server.describe()) is None:
        detail = (
            f"{name}: {choice.server} answers, but not as llama.cpp does, so its context and "
            "tool support are not checked."
        )
        yield Check("local", "warn", detail, f"Check `server` under [harnesses.{name}].")
        return
    slots = f"in each of {served.slots} slots" if served.slots > 1 else "in its one slot"
    has = (
        f"{name}: {one_line(served.model, 200)} at {choice.server} has a context of "
        f"{served.context:,} tokens {slots}"
    )
    if served.has_tools:
        yield Check("local", "ok", f"{has}, and can call tools.")
    else:
        detail = f"{has}. The server does not say whether it can call tools."
        yield Check("local", "warn", detail, "Upgrade llama.cpp.")
    for agent in agents:
        yield _prompt(config, server, served, agent, env, reference)


def _prompt(
    config: Config,
    server: Server,
    served: Served,
    agent: Agent,
    env: Env,
    reference: Mapping[str, str],
) -> Check:
    paths, role, name = config.paths, agent.role, agent.harness.name
    # No harness reads the instructions in the data dir, and this folder has none.
    trial = Assignment(paths, agent, role.mode, _GLOBAL, paths.runs, role.claims[0], "run", "id")
    trial = launch.fitted(trial, config, env)
    found = fit.measure(server, served, trial, prompt.render(trial, config, reference))
    if found.room < 0:
        return Check("prompt", "fail", f"{name}: {found.problem(role.name)}", found.fix)
    detail = (
        f"{name}: The prompt of {role.name} is about {found.prompt:,} tokens, "
        f"which leaves {found.room:,} for the work."
    )
    if found.room < fit.ROOM_TO_WORK:
        return Check("prompt", "warn", f"{detail} That is enough only for a small task.", found.fix)
    return Check("prompt", "ok", detail)
