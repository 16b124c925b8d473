"""Records what a run has spent, and says when it must stop."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from pdx.config.harnesses import gather
from pdx.config.load import effective
from pdx.config.sections.budgets import Budgets, Prices
from pdx.domain.errors import ConfigError
from pdx.domain.launches import Launch
from pdx.domain.records import Run
from pdx.harness import registry, sessions
from pdx.harness.hooks.waiter import NOTICE
from pdx.harness.protocol import Usage
from pdx.harness.usage.pricing import cost
from pdx.store.db import Store
from pdx.store.supervision import budgets, launches, pauses, spending
from pdx.store.transaction import Tx
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.config.load import Config

# Past the day's budget Pandora can still answer a person, but she cannot loop. Only a person
# renews these calls: were it each turn, she could wake herself for ever.
RESIDENT_CALLS = 20


def measure(paths: Paths, run: Run) -> Usage:
    usage = registry.harness(run.harness_kind).usage(run, paths.run_files(run.id))
    if run.is_local:
        # Whatever price its harness makes up.
        return replace(usage, cost_usd=0.0)
    if usage.cost_usd is None and usage.tokens is not None:
        with suppress(ConfigError):
            return replace(usage, cost_usd=cost(usage, effective(paths).section(Prices).by_model))
    return usage


def at_end(paths: Paths, launch: Launch) -> Usage:
    """If a resumed session never began, all of its transcript is an earlier run's."""
    if launch.resumes_run_id and not sessions.began(paths.run_files(launch.run.id)):
        return Usage(cost_usd=0.0 if launch.run.is_local else None)
    return measure(paths, launch.run)


def account(tx: Tx, config: "Config", launch: Launch, usage: Usage) -> budgets.BudgetStop | None:
    spending.record(tx, launch, asdict(usage), usage.model)
    return budgets.place_for(tx, config.section(Budgets), launch)


def check(store: Store, config: "Config", run: Run) -> str | None:
    """Before a tool call: why the run must stop instead, if it must."""
    usage = measure(config.paths, run)
    with store.write() as tx:
        if (launch := launches.get(tx, run.id)) is None:
            return None
        stop = account(tx, config, launch, usage)
        why = stop and stop.describe(config.section(Budgets))
        role = tx.rules.roles.get(run.agent)
        if role and role.resident:
            if not why or budgets.count_halted_call(tx, run.id) <= RESIDENT_CALLS:
                return None
            return f"{why}, so this turn ends here. A person can write again, or raise the budget."
        if not why and pauses.get(tx, pauses.BOX):
            why = "A person has paused the box"
        if not why:
            return None
        if run.mode == "afk":
            launches.terminating(tx, run.id, "budget")
        else:
            budgets.count_halted_call(tx, run.id)
    return f"{why}. Stop now. Your task is kept, and work resumes when a person says so."


def end_turn(store: Store, config: "Config", run: Run) -> None:
    usage = measure(config.paths, run)
    with store.write() as tx:
        if launch := launches.get(tx, run.id):
            account(tx, config, launch, usage)


def hear_prompt(tx: Tx, run: Run, prompt: str) -> None:
    """What a person types renews a resident's calls. A wake or a finished job does not."""
    role = tx.rules.roles.get(run.agent)
    marks = (NOTICE, *gather(lambda each: each.own_prompt_marks))
    typed = prompt and not any(mark in prompt for mark in marks)
    if typed and role and role.resident:
        budgets.forget_halted_calls(tx, run.id)
