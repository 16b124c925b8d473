"""Which of a role's harnesses a run gets. The plan, the launch and the views all ask here."""

from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING

from pdx.config.agents.agent import Agent, HarnessChoice
from pdx.domain.records import Run, Scope
from pdx.domain.roles import HOPE
from pdx.harness import registry
from pdx.harness.protocol import Setting
from pdx.store.records import local_work
from pdx.store.supervision import local_waits, pauses
from pdx.store.transaction import Tx
from pdx.workspace.verifying import second_opinion

if TYPE_CHECKING:
    from pdx.config.load import Config

Env = Mapping[str, str]


def listed(config: "Config", agent: Agent, env: Env) -> list[HarnessChoice]:
    """The role's own, in order. A role that names none has the first that is installed."""
    if agent.harness.name:
        # One list may serve every role, so an interactive one passes over what has no terminal.
        fit = [each for each in agent.harnesses if _fits(each, agent)]
        return fit or list(agent.harnesses)
    if agent.role.verifies:
        tables, setting = config.settings.harnesses, Setting(agent.role.name, agent.role.mode)
        # Nobody asked for one that is merely installed, so it must be ready as it is.
        if found := [
            each
            for each in second_opinion.at_hand(agent, tables, env)
            if each.name in tables or not registry.obstacle(each.kind or "", setting, env)
        ]:
            return found
    return [agent.harness.called(registry.choose(agent.harness, env), config.settings.harnesses)]


def _fits(choice: HarnessChoice, agent: Agent) -> bool:
    return agent.role.mode == "afk" or registry.declaration(choice.kind or "").interactive


def candidates(
    tx: Tx, config: "Config", agent: Agent, scope: Scope, task_id: str | None, env: Env
) -> list[HarnessChoice]:
    """Those that may take the task, the best first. With none, it raises a `Holdup`."""
    options = permitted(tx, agent, scope, task_id, listed(config, agent, env))
    return second_opinion.ordered(tx, agent, scope.id, options) if agent.role.verifies else options


def permitted(
    tx: Tx, agent: Agent, scope: Scope, task_id: str | None, options: list[HarnessChoice]
) -> list[HarnessChoice]:
    """Work that stays on local models gets only a local harness. Hope has no model."""
    role = agent.role.name
    stays = local_work.is_local_only(tx, scope) or (task_id and local_work.stays_local(tx, task_id))
    if role == HOPE or not stays:
        return options
    if local := [each for each in options if each.local]:
        return local
    raise local_waits.holdup(tx, role, task_id)


def is_paused(choice: HarnessChoice, active: Container[str]) -> bool:
    """`active` has the keys of the pauses in force."""
    return pauses.harness_key(choice.name) in active


def pick(options: Sequence[HarnessChoice], active: Container[str]) -> HarnessChoice:
    """The first that is not paused, or else the first."""
    return next((each for each in options if not is_paused(each, active)), options[0])


def has_no_other(tx: Tx, options: Sequence[HarnessChoice], name: str) -> bool:
    """Whether every option but the one of this name is paused."""
    active = {each.key for each in pauses.active(tx)}
    return all(each.name == name or is_paused(each, active) for each in options)


def for_launch(tx: Tx, options: Sequence[HarnessChoice]) -> HarnessChoice:
    return pick(options, {each.key for each in pauses.active(tx)})


def of_run(config: "Config", agent: Agent, run: Run) -> HarnessChoice:
    """The one that holds the run's conversation, even if the role no longer lists it."""
    tables = config.settings.harnesses
    for each in agent.harnesses:
        if (each.name, each.kind) == (run.harness, run.harness_kind):
            return each
    is_spelt_for_it = agent.harness.kind in (None, run.harness_kind)
    own = (
        agent.harness
        if is_spelt_for_it and agent.harness.name not in tables
        else agent.harness.for_another()
    )
    still_named = run.harness in tables and tables[run.harness].kind == run.harness_kind
    return own.called(run.harness if still_named else run.harness_kind, tables)
